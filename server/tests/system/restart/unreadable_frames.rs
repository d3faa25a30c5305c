//! A frame that crashes the server, or is damaged, harms only its own conversation.

use std::{fs, time::Duration};

use atlas_protocol::{Found, TurnState};
use atlas_testkit::*;
use serde_json::json;
use tokio::time::{sleep, timeout};

on_both_databases!(
    a_damaged_row_costs_only_its_own_frames,
    damaged_state_stops_no_start_and_no_other_turn
);

/// A conversation whose agent stands at a gate, before a frame that takes a while to read.
async fn before_a_slow_frame(atlas: &Atlas) -> (Conversation, atlas_protocol::TurnId) {
    let chat = atlas.conversation().await;
    let call = format!(r#""title":"Marmot","rawOutput":[{}0]"#, "0,".repeat(3_000_000));
    fs::write(chat.folder.join("call"), format!(r#"{{"sessionUpdate":"tool_call",{call}}}"#))
        .unwrap();
    // "Zebra" is not spelled out, so only a reader that gets past the slow frame sees it.
    let (turn, _) = chat.hold("say Walrus", "play call\nsay \\x5aebra").await;
    (chat, turn)
}

/// Kills the server while this reader is at a single frame, as the kernel does for lack of memory.
async fn crash_in(atlas: &mut Atlas, reader: &str, crashes: u64) {
    let is_reading = || {
        fs::read_dir(atlas.path("data/reading")).unwrap().flatten().any(|file| {
            let name = file.file_name().into_string().unwrap();
            matches!(name.split('.').collect::<Vec<_>>()[..], [_, first, last, by] if first == last && by == reader)
                && file.metadata().is_ok_and(|file| file.len() == crashes)
        })
    };
    // The pauses of `until` grow, and a fast machine could read the whole frame within one.
    let watch = async {
        while !is_reading() {
            sleep(Duration::from_millis(1)).await;
        }
    };
    timeout(PATIENCE, watch).await.expect("the reader to be at the frame");
    atlas.restart(Signal::KILL).await;
}

async fn others_are_unharmed(atlas: &Atlas) {
    let other = atlas.conversation().await;
    assert_eq!(other.complete("say Okapi").await, "Okapi");
    let found: Found = atlas.client.call("search", json!({"query": "Okapi"})).await;
    assert!(!found.indexing && !found.hits.is_empty());
}

#[tokio::test]
async fn a_frame_that_has_crashed_the_indexer_twice_is_passed_over() {
    let mut atlas = Atlas::start(Store::Sqlite).await;
    let (chat, _) = before_a_slow_frame(&atlas).await;
    chat.open("go");
    for crashes in 1..=2 {
        crash_in(&mut atlas, "search", crashes).await;
    }
    others_are_unharmed(&atlas).await;
    until("the words after the frame", async || chat.is_found_by("Zebra").await).await;
    assert!(!chat.is_found_by("Marmot").await);
    assert_has(&atlas.log(), &["a frame is passed over"]);
    assert_has(&chat.get("frames").await, &["Marmot"]);
}

#[tokio::test]
async fn a_frame_that_has_crashed_the_renderer_twice_shows_as_a_warning() {
    let mut atlas = Atlas::start(Store::Sqlite).await;
    let (chat, _) = before_a_slow_frame(&atlas).await;
    chat.open("go");
    for crashes in 1..=2 {
        let cursor = atlas_protocol::Cursor { conversation: Some(chat.id), ..Default::default() };
        let _feed = open_feed(&atlas.client, cursor).await;
        crash_in(&mut atlas, "transcript", crashes).await;
    }
    let mut viewer = chat.watch().await;
    viewer.shows("Zebra").await;
    assert_has(&viewer.html(), &["Walrus", "is left out, because Atlas failed"]);
    assert!(!viewer.html().contains("Marmot"));
}

#[tokio::test]
async fn a_line_that_keeps_crashing_the_server_before_it_is_stored_fails_its_turn() {
    let mut atlas = Atlas::start(Store::Sqlite).await;
    let (chat, turn) = before_a_slow_frame(&atlas).await;
    chat.open("go");
    for crashes in 1..=3 {
        crash_in(&mut atlas, "supervisor", crashes).await;
    }
    assert_has(&chat.fails(turn).await, &["crashed"]);
    others_are_unharmed(&atlas).await;
    assert_eq!(chat.complete("say Again").await, "Again");
}

async fn a_damaged_row_costs_only_its_own_frames(store: Store) {
    let mut atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let (turn, _) = chat.hold("say Walrus", "").await;
    chat.says(turn, "Walrus").await;
    atlas.end(Signal::KILL).await;
    let last = "(SELECT MAX(last_seq) FROM frames)";
    let cut = format!("UPDATE frames SET packed = substr(packed, 1, 3) WHERE last_seq = {last}");
    atlas.sql(&cut).await;
    atlas.start_again().await;
    chat.open("go");
    chat.ends(turn, TurnState::Completed).await;
    assert_eq!(chat.complete("say Zebra").await, "Zebra");
    assert_has(&chat.watch().await.html(), &["damaged", "Zebra"]);
    assert_has(&chat.markdown().await, &["damaged", "Zebra"]);
    others_are_unharmed(&atlas).await;
    assert!(chat.is_found_by("Zebra").await);
}

async fn damaged_state_stops_no_start_and_no_other_turn(store: Store) {
    let mut atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let turn = chat.prompt("ask").await;
    chat.permission().await;
    atlas.end(Signal::KILL).await;
    atlas.sql("UPDATE conversations SET activity = '{'").await;
    atlas.sql("UPDATE controls SET offered = '{'").await;
    atlas.sql("UPDATE permissions SET answer = '{'").await;
    atlas.start_again().await;
    others_are_unharmed(&atlas).await;
    assert_has(&atlas.log(), &["a damaged value"]);
    assert_eq!(chat.stop(turn).await, ABORTED);
    assert_eq!(chat.complete("say Again").await, "Again");
}

#[tokio::test]
async fn a_log_whose_merging_has_crashed_the_server_three_times_stays_as_it_is() {
    let mut atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    let (turn, _) = chat.hold("say Walrus", "").await;
    atlas.end(Signal::KILL).await;
    fs::write(atlas.path(&format!("data/reading/{}.0.0.compactor", chat.id)), [0; 3]).unwrap();
    atlas.start_again().await;
    chat.open("go");
    chat.ends(turn, TurnState::Completed).await;
    others_are_unharmed(&atlas).await;
    until("the refusal", async || atlas.log().contains("stays uncompressed")).await;
    let merged = format!("SELECT COUNT(*) FROM compaction WHERE conversation_id <> '{}'", chat.id);
    until("the other log to be merged", async || atlas.sql(&merged).await == 1).await;
    assert_has(&chat.markdown().await, &["Walrus"]);
}
