//! Tells a pane when the open conversation's files may have changed, on any device's behalf.

use std::time::Duration;

use atlas_protocol::{Summary, Turn, TurnState};
use leptos::prelude::*;

use crate::{browser, page::Page};

/// The rest between two looks at a folder in which a turn is at work.
const PACE: Duration = Duration::from_secs(2);

/// All that the feed says of the work on a folder.
#[derive(PartialEq)]
struct FolderState {
    cwd: String,
    version: u64,
    latest: Option<Turn>,
    /// The latest turns of the other conversations there: when each was sent, and its state.
    others: Vec<(i64, TurnState)>,
}

/// The folder's state, or none while there is no use in looking at it.
fn state(page: Page) -> Option<FolderState> {
    let open = page.conversation().filter(|_| page.screen.visible.get() && page.is_reachable())?;
    let (status, list) = (page.status.read(), page.listing.read());
    let status = status.as_ref()?;
    let shares =
        |row: &&Summary| row.id != open && row.host == status.host && row.cwd == status.cwd;
    let others = list.conversations.iter().filter(shares);
    Some(FolderState {
        cwd: status.cwd.clone(),
        version: status.folder_version,
        latest: status.latest,
        others: others.filter_map(|row| Some((row.active_at, row.state?))).collect(),
    })
}

/// Gives a trigger for the calling view, which sets `loading` while it looks at the folder.
pub fn watch(page: Page, loading: RwSignal<bool>) -> Trigger {
    let (stale, state) = (Trigger::new(), Memo::new(move |_| state(page)));
    Effect::new(move |earlier: Option<()>| {
        if state.read().is_some() && earlier.is_some() {
            stale.notify();
        }
    });

    // A turn changes files as it goes, and says so only by its transcript.
    let has_worked = RwSignal::new(false);
    Effect::new(move |earlier: Option<()>| {
        page.transcript.patched.track();
        has_worked
            .set(earlier.is_some() && untrack(|| page.with_status(|it| it.running().is_some())));
    });
    Effect::new(move || {
        if loading.get() {
            has_worked.set(false);
        }
    });
    let is_due = Memo::new(move |_| has_worked.get() && !loading.get() && state.read().is_some());
    Effect::new(move || {
        let timer = is_due.get().then(|| set_timeout_with_handle(move || stale.notify(), PACE));
        if let Some(timer) = timer.and_then(browser::report) {
            on_cleanup(move || timer.clear());
        }
    });
    stale
}
