//! Costs that can be counted, and so are the same on every machine. Times are for `make bench`.

use atlas_protocol::Update;
use atlas_testkit::{Atlas, Conversation, Signal, Store, eventually, on_both_databases};
use futures::future::join_all;

const STATEMENTS: &str = "atlas_database_statements_total";

async fn opening_a_conversation_takes_a_few_queries_however_long_it_is(store: Store) {
    let mut atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    for turns in [1, 60] {
        for _ in 0..turns {
            chat.complete("words 20").await;
        }

        // The server's own housekeeping can only add to a count, so one low count proves the bound.
        let mut counts = Vec::new();
        while counts.last().is_none_or(|&count| count > 10.0) {
            assert!(counts.len() < 8, "{turns} more turns: {counts:?}");
            atlas.end(Signal::TERM).await;
            atlas.start_again().await;
            let before = at_rest(&atlas).await;
            let page = atlas.client.get(&format!("/c/{}", chat.id)).await;
            counts.push(atlas.metric(STATEMENTS).await - before);
            assert!(page.contains("w20") && counts.last() > Some(&0.0));
        }
    }
}
on_both_databases!(opening_a_conversation_takes_a_few_queries_however_long_it_is);

/// The count of statements, once it stands still.
async fn at_rest(atlas: &Atlas) -> f64 {
    let mut last = 0.0;
    eventually("a pause in the queries", async || {
        let count = atlas.metric(STATEMENTS).await;
        (std::mem::replace(&mut last, count) == count).then_some(count)
    })
    .await
}

#[tokio::test]
async fn idle_viewers_make_no_queries() {
    const VIEWERS: u8 = 50;
    let atlas = Atlas::start(Store::Sqlite).await;
    // All are made first, because each new one has the earlier viewers read their lists again.
    let chats = join_all((0..VIEWERS).map(|_| atlas.conversation())).await;
    let mut viewers = join_all(chats.iter().map(Conversation::watch)).await;
    let mut heartbeat = async || {
        while viewers[0].next().await != Update::default() {}
        atlas.metric(STATEMENTS).await
    };
    // What is left is the lease's renewals, and one check of the login that they share.
    let before = heartbeat().await;
    assert!(before > VIEWERS.into(), "statements are not counted");
    let made = heartbeat().await - before;
    assert!(made < VIEWERS.into(), "{made} statements between two heartbeats");
}

#[tokio::test]
async fn a_chunk_late_in_a_long_answer_takes_no_more_of_the_wire_than_an_early_one() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    let mut viewer = chat.watch().await;
    let script =
        "words 9\ngate early\nsay soon\ngate bulk\nsay \\n\\n\nwords 30000\ngate late\nsay last";
    chat.prompt(&format!("{script}\ngate end")).await;
    for (before, gate, word) in [("w9<", "early", "soon"), ("w30009<", "late", "last")] {
        viewer.shows(before).await;
        chat.open(gate);
        let mut update = viewer.next().await;
        while update.patches.is_empty() {
            update = viewer.next().await;
        }
        // These may come along, but not for the chunk's sake.
        let sent = serde_json::to_string(&Update { list: None, status: None, ..update }).unwrap();
        assert!(sent.contains(word) && sent.len() < 150, "{sent}");
        chat.open("bulk");
    }
}
