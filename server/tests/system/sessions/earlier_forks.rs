//! Forks that leave their original after an earlier turn.

use atlas_protocol::{Attachment, Error, ErrorKind, Prompted, TurnId, TurnState, stable_hash};
use atlas_testkit::{Conversation, Setup, Signal, Store, new_turn, on_both_databases};
use reqwest::{Method, StatusCode};
use serde_json::json;

use super::{created, refused};

on_both_databases!(a_fork_has_the_log_the_attachments_and_the_memory_up_to_its_turn);

pub async fn fork_after(chat: &Conversation, turn: TurnId) -> Result<Conversation, Error> {
    created(&chat.client, "fork", json!({"conversation": chat.id, "turn": turn})).await
}

async fn complete_with_file(chat: &Conversation, text: &str) -> (TurnId, Attachment) {
    let file = chat.upload("notes", text.as_bytes()).await;
    let prompt = json!({"turn": new_turn(), "text": text, "attachments": [file.id]});
    let Prompted { turn, .. } = chat.call("prompt", prompt).await;
    chat.ends(turn, TurnState::Completed).await;
    (turn, file)
}

async fn a_fork_has_the_log_the_attachments_and_the_memory_up_to_its_turn(store: Store) {
    let flags = ["--offers", "fork,cursors", "--resume", "load"];
    let mut atlas = Setup::new(store).agent("scripted", &flags).start().await;
    let chat = atlas.conversation().await;
    let (first, early) = complete_with_file(&chat, "Aardvark").await;
    assert!(atlas.calls("initialize")[0]["clientCapabilities"]["session"]["cursors"].is_object());
    // A replay ends a piece of the log, so that the second turn's fork has whole pieces too.
    atlas.restart(Signal::INT).await;
    let (second, _) = complete_with_file(&chat, "Badger").await;
    let history = chat.markdown().await;
    let (_, late) = complete_with_file(&chat, "Zebra\nusage 90 100").await;
    let failed = chat.prompt("fail -32603 Broken").await;
    chat.fails(failed).await;
    for turn in [failed, new_turn()] {
        refused(fork_after(&chat, turn).await, ErrorKind::Conflict, "no place to fork");
    }

    let (running, _) = chat.hold("", "").await;
    let fork = fork_after(&chat, second).await.unwrap();
    let original = format!("{}/c/{}", chat.client.url(), chat.id);
    let link = format!("**Forked** This goes on from [the original conversation]({original})");
    assert_eq!(fork.markdown().await, format!("{history}{link}\n\n"));
    assert_eq!(fork.status(|_| true).await.activity.usage, None);
    assert!(fork.complete("recall").await.ends_with("recall: [Aardvark | Badger]"));
    assert_eq!(chat.client.get(&early.path(fork.id)).await, "Aardvark");
    let fetched = chat.client.request(Method::GET, &late.path(fork.id)).send().await.unwrap();
    assert_eq!(fetched.status(), StatusCode::NOT_FOUND);
    assert!(!fork.is_found_by("zebra").await && fork.is_found_by("badger").await);
    let shortest = fork_after(&chat, first).await.unwrap();
    assert!(shortest.complete("recall").await.ends_with("recall: [Aardvark]"));

    chat.open("go");
    chat.ends(running, TurnState::Completed).await;
    let session = stable_hash(&chat.report().await.acp_session_id.unwrap());
    assert_eq!(chat.status(|_| true).await.activity.forkable_session, Some(session));
    chat.call::<()>("fresh_start", json!({})).await;
    refused(fork_after(&chat, first).await, ErrorKind::Conflict, "before a fresh start");
}
