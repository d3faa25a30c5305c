//! A short run of the fault test that `docs/soak.md` describes.

use atlas_testkit::soak::{self, Plan};
use atlas_testkit::*;

on_both_databases!(every_promise_holds_under_faults);

async fn every_promise_holds_under_faults(store: Store) {
    let verdict = soak::run(Plan { store, seed: 1, turns: 20, faults: 5, conversations: 6 }).await;
    assert!(verdict.is_clean(), "{verdict}");
}
