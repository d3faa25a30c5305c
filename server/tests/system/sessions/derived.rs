//! Conversations that come from another: forks and hand-overs.

use std::fs;

use atlas_protocol::{Error, ErrorKind, HANDED_OVER_BYTES, Prompted, TurnState};
use atlas_testkit::{Atlas, Conversation, Repository, Setup, Store, new_turn, on_both_databases};
use serde_json::json;

use super::{able, created, refused, titles};

on_both_databases!(
    a_fork_has_the_history_and_a_session_of_its_own,
    another_agent_is_told_the_transcript_once_though_the_first_cannot_start,
);

pub async fn fork(chat: &Conversation) -> Result<Conversation, Error> {
    created(&chat.client, "fork", json!({"conversation": chat.id})).await
}

pub async fn hand_over(chat: &Conversation, agent: &str) -> Result<Conversation, Error> {
    created(&chat.client, "hand_over", json!({"conversation": chat.id, "agent": agent})).await
}

/// What the last prompt carried besides its text.
pub fn briefing(atlas: &Atlas) -> Option<String> {
    atlas.calls("session/prompt").pop()?["prompt"][1]["text"].as_str().map(Into::into)
}

async fn a_fork_has_the_history_and_a_session_of_its_own(store: Store) {
    let atlas = able(Setup::new(store)).start().await;
    let chat = atlas.conversation().await;
    refused(fork(&chat).await, ErrorKind::Conflict, "has not been prompted");
    let file = chat.upload("notes", b"Attached").await;
    let prompt = json!({"turn": new_turn(), "text": "Aardvark", "attachments": [file.id]});
    chat.call::<Prompted>("prompt", prompt).await;
    let (turn, _) = chat.hold("", "").await;
    chat.configure("model", "large").await.unwrap();
    refused(fork(&chat).await, ErrorKind::Conflict, "A turn is running");
    refused(hand_over(&chat, "plain").await, ErrorKind::Conflict, "A turn is running");
    chat.open("go");
    chat.ends(turn, TurnState::Completed).await;

    let (log, history) = (chat.frames().await, chat.markdown().await);
    let forked = fork(&chat).await.unwrap();
    assert_eq!(titles(&chat.client).await, ["Aardvark (fork)", "Aardvark"]);
    let link = format!(
        "**Forked** This goes on from [the original conversation]({}/c/{})\n\n",
        chat.client.url(),
        chat.id
    );
    assert_eq!(forked.markdown().await, history + &link);
    assert!(forked.is_found_by("aardvark").await);
    assert_eq!(forked.complete("settings").await, "mode: default, model: large");
    let session = forked.report().await.acp_session_id.unwrap();
    assert_ne!(Some(&session), chat.report().await.acp_session_id.as_ref());
    assert_eq!(atlas.calls("session/prompt").pop().unwrap()["sessionId"], session);
    assert_eq!(chat.frames().await, log);

    chat.call::<()>("delete", json!({})).await;
    assert_eq!(chat.client.get(&file.path(forked.id)).await, "Attached");
    forked.call::<()>("delete", json!({})).await;
    assert_eq!(atlas.calls("session/delete")[1]["sessionId"], session);

    let plain = atlas.conversation_with("plain").await;
    plain.complete("Hello").await;
    assert!(!plain.status(|_| true).await.activity.forks);
    refused(fork(&plain).await, ErrorKind::Conflict, "plain cannot fork");
}

async fn another_agent_is_told_the_transcript_once_though_the_first_cannot_start(store: Store) {
    let setup = able(Setup::new(store));
    let link = setup.path("spent");
    std::os::unix::fs::symlink(atlas_testkit::binary("scripted-agent"), &link).unwrap();
    let atlas = setup.agent("spent", &[]).set("agents.spent.command", json!(link)).start().await;
    let chat = atlas.conversation_with("spent").await;
    refused(hand_over(&chat, "plain").await, ErrorKind::Conflict, "nothing to hand over");
    for prompt in ["The task", "Middle", &"long ".repeat(HANDED_OVER_BYTES / 4), "The latest"] {
        chat.complete(prompt).await;
    }
    fs::remove_file(link).unwrap();
    chat.fails(chat.prompt("exit 1").await).await;
    assert!(chat.fails(chat.prompt("Again").await).await.contains("not found"));
    refused(hand_over(&chat, "nobody").await, ErrorKind::BadRequest, "unknown");

    let handed_over = hand_over(&chat, "plain").await.unwrap();
    assert_eq!((&handed_over.folder, &*handed_over.report().await.agent), (&chat.folder, "plain"));
    chat.watch().await.shows(&format!("/c/{}", handed_over.id)).await;
    handed_over.watch().await.shows(&format!("/c/{}", chat.id)).await;
    handed_over.complete("/compact").await;
    assert_eq!(briefing(&atlas), None);
    handed_over.complete("Go on").await;
    let told = briefing(&atlas).unwrap();
    assert!(["The task", "left out", "echo: The latest"].iter().all(|part| told.contains(part)));
    assert!(!told.contains("Middle") && told.len() < HANDED_OVER_BYTES + 1000);
    handed_over.complete("Further").await;
    assert_eq!(briefing(&atlas), None);

    hand_over(&handed_over, "scripted").await.unwrap().complete("And on").await;
    let told = briefing(&atlas).unwrap();
    assert!(told.contains("The task") && told.contains("echo: Further"));
}

#[tokio::test]
async fn a_shared_worktree_goes_with_its_last_conversation() {
    let atlas = able(Setup::new(Store::Sqlite)).start().await;
    let repository = Repository::of(&atlas, "touch a");
    let body = json!({"agent": "scripted", "cwd": repository.0, "worktree": true});
    let chat = created(&atlas.client, "create_conversation", body).await.unwrap();
    chat.work("touch b").await;
    chat.watch().await.shows("data-undo").await;
    let forked = fork(&chat).await.unwrap();
    assert_eq!(forked.folder, chat.folder);
    let mut viewer = forked.watch().await;
    viewer.shows("Forked").await;
    assert!(viewer.html().contains("Changed 1 file") && !viewer.html().contains("data-undo"));
    forked.work("rm b").await;
    assert_eq!(forked.changed(json!({})).await, ["deleted b"]);
    chat.call::<()>("delete", json!({})).await;
    assert!(forked.folder.exists());
    forked.call::<()>("delete", json!({})).await;
    assert!(!forked.folder.exists());
}
