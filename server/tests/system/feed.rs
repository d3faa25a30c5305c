//! Every viewer comes to the same transcript, whenever it joins and from whatever cursor.

use atlas_protocol::{Cursor, Screen, TurnState::*, Update};
use atlas_testkit::*;
use serde_json::json;

on_both_databases!(
    viewers_agree_whenever_they_join_or_reconnect,
    a_cursor_from_before_a_restart_catches_up,
    a_long_conversation_opens_at_its_end_and_pages_back_to_its_start,
    the_list_and_the_long_poll_follow_too,
);

const MIXED: &str = "think hmm\nwords 40 400\nsay \\n\\n```rust\\nlet a = 1;\\n\nwords 20 400\n\
                     gate joined\nsay \\n```\\n\\n- \nwords 20 400\nrun echo output\nwords 40 400";

/// Follows until the viewer has the whole log, and gives its transcript.
async fn caught_up(viewer: &mut Viewer, chat: &Conversation) -> String {
    let end = chat.frames().await.len() as u64;
    viewer.until(|viewer| viewer.cursor.seq.is_some_and(|seq| seq.0 >= end)).await;
    viewer.html()
}

async fn viewers_agree_whenever_they_join_or_reconnect(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let (mut stalled, mut flaky) = (chat.watch().await, chat.watch().await);
    let turn = chat.prompt(MIXED).await;
    let mut joiners = Vec::new();
    while matches!(chat.state(turn).await, Queued | Running) {
        flaky.reconnect(&atlas.client).await;
        let joiner = chat.watch().await;
        // The turn waits inside its block of code until a viewer has joined there.
        if joiner.html().contains("w60") {
            chat.open("joined");
        }
        joiners.push(joiner);
    }

    let whole = caught_up(&mut chat.watch().await, &chat).await;
    assert_words(&whole, 120);
    assert_eq!(caught_up(&mut stalled, &chat).await, whole);
    assert_eq!(caught_up(&mut flaky, &chat).await, whole);
    for mut joiner in joiners {
        joiner.reconnect(&atlas.client).await;
        assert_eq!(caught_up(&mut joiner, &chat).await, whole);
    }
}

async fn a_cursor_from_before_a_restart_catches_up(store: Store) {
    let mut atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let mut viewer = chat.watch().await;
    chat.hold("words 10", "words 10").await;
    viewer.shows("w10").await;
    atlas.restart(Signal::KILL).await;
    chat.open("go");
    chat.complete("say later").await;

    viewer.reconnect(&atlas.client).await;
    let html = caught_up(&mut viewer, &chat).await;
    assert_words(&html, 20);
    assert_eq!(html, caught_up(&mut chat.watch().await, &chat).await);
}

async fn a_long_conversation_opens_at_its_end_and_pages_back_to_its_start(store: Store) {
    let mut atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    for turn in 0..10 {
        let pair = |n| format!("think hmm\nsay \\x77{}\n", turn * 30 + n);
        chat.complete(&(1..=30).map(pair).collect::<String>()).await;
    }
    atlas.restart(Signal::KILL).await;

    let mut viewer = chat.watch().await;
    let html = caught_up(&mut viewer, &chat).await;
    assert!(html.contains("w300") && !html.contains("w1<"));
    loop {
        let before = viewer.entries.keys().next();
        let screen: Screen = chat.call("entries", json!({"before": before})).await;
        viewer
            .entries
            .extend(screen.entries.into_iter().map(|entry| (entry.id, entry.html.into_string())));
        if !screen.older {
            break;
        }
    }
    assert_words(&viewer.html(), 300);
}

async fn the_list_and_the_long_poll_follow_too(store: Store) {
    let atlas = Atlas::start(store).await;
    let mut viewer = Viewer::connect(&atlas.client, Cursor::default()).await;
    let (old, new) = (atlas.conversation().await, atlas.conversation().await);
    viewer.until(|viewer| viewer.list.conversations.len() == 2).await;

    let mut cursor = Cursor { conversation: Some(old.id), ..Cursor::default() };
    let poll = |cursor| atlas.client.call::<Update>("poll", json!({"cursor": cursor}));
    cursor.advance(&poll(cursor).await);
    let (update, _) = tokio::join!(poll(cursor), old.complete("A title\nand more"));
    assert_ne!(update, Update::default());

    viewer.until(|viewer| viewer.list.conversations[0].state == Some(Completed)).await;
    let lines: Vec<_> = viewer.list.conversations.iter().map(|c| (c.id, &*c.title)).collect();
    assert_eq!(lines, [(old.id, "A title"), (new.id, "")]);
}
