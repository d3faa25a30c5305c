//! The built-in demo agent.

use std::{fs, os::unix::fs::symlink};

use atlas_protocol::{AgentInfo, Note, StopOutcome, TurnId, TurnState};
use atlas_testkit::{Atlas, Conversation, Setup, Signal, Store, assert_has, binary};

use crate::config::{offer, start_with};

/// An empty `[agents]` keeps out whatever this machine has installed.
async fn demo() -> (Atlas, Conversation) {
    let atlas = start_with("[agents]").await;
    let conversation = atlas.conversation_with("demo").await;
    fs::write(conversation.folder.join("notes.txt"), "").unwrap();
    (atlas, conversation)
}

async fn play(conversation: &Conversation, choice: &str) -> TurnId {
    let turn = conversation.prompt("Hello").await;
    let request = conversation.permission().await;
    let option = request.options.iter().find(|option| option.kind == choice).unwrap();
    assert!(conversation.answer(request.id, &option.id).await);
    conversation.ends(turn, TurnState::Completed).await;
    turn
}

#[tokio::test]
async fn the_demo_is_offered_only_where_no_real_agent_is_found_or_configured() {
    let agent = |name: &str, demo| [AgentInfo { name: name.into(), demo }];
    assert_eq!(offer(&Atlas::start(Store::Sqlite).await).await.agents, agent("scripted", false));

    let setup = Setup::new(Store::Sqlite);
    fs::write(setup.path("config.toml"), "").unwrap();
    let bin = setup.path("project");
    let mut atlas = setup.env("PATH", &bin).start().await;
    assert_eq!(offer(&atlas).await.agents, agent("demo", true));

    symlink(binary("scripted-agent"), bin.join("omp")).unwrap();
    atlas.restart(Signal::INT).await;
    assert_eq!(offer(&atlas).await.agents, agent("omp", false));
}

#[tokio::test]
async fn the_demo_lists_the_folder_only_when_allowed() {
    let (_atlas, conversation) = demo().await;
    let turn = play(&conversation, "reject_once").await;
    assert_has(&conversation.said(turn).await, &["**demo agent**", "did not look", "```toml"]);
    let log = conversation.get("frames").await;
    assert!(log.contains("agent_thought_chunk") && !log.contains("notes.txt"), "{log}");

    play(&conversation, "allow_once").await;
    conversation.watch().await.shows("notes.txt").await;
}

#[tokio::test]
async fn the_demo_honours_a_cancel_and_resumes_its_session() {
    let (mut atlas, conversation) = demo().await;
    let turn = conversation.prompt("Hello").await;
    conversation.permission().await;
    assert_eq!(conversation.stop(turn).await.outcome, StopOutcome::Aborted);
    let frames = conversation.frames().await;
    assert!(frames.iter().any(|frame| frame.json()["result"]["stopReason"] == "cancelled"));
    let session = conversation.report().await.acp_session_id;

    atlas.restart(Signal::INT).await;
    play(&conversation, "allow_once").await;
    assert_eq!(conversation.report().await.acp_session_id, session);
    let notes = conversation.notes().await;
    assert_eq!(notes.iter().filter(|note| matches!(note, Note::RunStarted { .. })).count(), 2);
}
