//! Stored entries are only a cache: folding the frames anew gives the very same ones.

mod content;

use std::fs;

use atlas_protocol::{Entry, Frame, Seq, Stretch};
use atlas_testkit::*;
use atlas_transcript::{Checkpoint, Transcript};
use serde_json::json;

const STEPS: [&str; 8] = [
    "say **bold é 𝄞 \0",
    r"say \n\n- one\n  - two\n\n```rust\nlet a = 1;\n",
    "think Hm. ",
    "words 30",
    "big 9000",
    r"run printf '\033[31mred\033[0m <b>'",
    r#"update {"sessionUpdate":"plan","entries":[{"content":"Step","status":"pending"}]}"#,
    r#"update {"sessionUpdate":"tool_call_update","toolCallId":"late","status":"in_progress"}"#,
];

/// Page by page, from a server that has just started and so has nothing in memory.
async fn served(chat: &Conversation) -> Vec<Entry> {
    let (mut entries, mut before) = (Vec::new(), Seq(1 << 40));
    loop {
        let screen: Stretch = chat.call("entries", json!({"before": before})).await;
        entries.splice(..0, screen.entries);
        if !screen.older {
            return entries;
        }
        before = entries[0].id;
    }
}

fn is_stored(atlas: &Atlas, entry: &Entry) -> bool {
    if let Some(database) = &atlas.database {
        return database.query(&format!("SELECT COUNT(*) FROM entries WHERE id = {}", entry.id))
            == "1";
    }
    let read = |name| fs::read(atlas.path(name)).unwrap_or_default();
    let files = [read("data/atlas.db"), read("data/atlas.db-wal")].concat();
    String::from_utf8_lossy(&files).contains(&format!(r#" id="e{}""#, entry.id))
}

on_both_databases!(entries_rebuilt_from_the_frames_equal_the_stored_ones);
async fn entries_rebuilt_from_the_frames_equal_the_stored_ones(store: Store) {
    let mut atlas = Atlas::start(store).await;
    let (chat, mut rng) = (atlas.conversation().await, fastrand::Rng::with_seed(5));
    for round in 0..12 {
        let script: Vec<_> = (0..8).map(|_| rng.choice(STEPS).unwrap()).collect();
        let script = script.join("\n");
        match round % 4 {
            0 => drop(chat.fails(chat.prompt(&format!("{script}\nexit 1")).await).await),
            1 => {
                let turn = chat.prompt(&format!("{script}\nask")).await;
                chat.permission().await;
                atlas.restart(Signal::KILL).await;
                assert_eq!(chat.stop(turn).await, ABORTED);
            }
            _ => drop(chat.complete(&script).await),
        }
    }

    let mut transcript = Transcript::new(chat.id, &Checkpoint::default());
    for Logged { seq, turn, from, time, body } in chat.frames().await {
        transcript.fold(&Frame { seq: Seq(seq), turn, from, time: time.as_millis() as i64, body });
    }
    let rebuilt = transcript.entries_before(Seq(u64::MAX), usize::MAX, transcript.seq());
    assert!(rebuilt.len() > 40, "more than one screenful");
    until("the last entry to be stored", async || is_stored(&atlas, rebuilt.last().unwrap())).await;
    atlas.restart(Signal::KILL).await;
    assert_eq!(served(&chat).await, rebuilt);

    let (mut forwards, mut newer) = (Vec::<Entry>::new(), true);
    while newer {
        let after = forwards.last().map_or(Seq(0), |entry| entry.id);
        let stretch: Stretch = chat.call("entries", json!({"after": after})).await;
        forwards.extend(stretch.entries);
        newer = stretch.newer;
    }
    assert_eq!(forwards, rebuilt);
}
