//! The ways on, with real agents.

use std::fs;

use atlas_protocol::TurnState;
use serde_json::json;

use super::Real;
use crate::{permissions::reject, sessions::earlier_forks::fork_after};

async fn hears_the_reason_for_a_rejection_once(agent: &str) {
    let real = Real::start(agent, |setup| setup).await;
    let chat = &real.conversation;
    chat.prompt("RUN touch made").await;
    assert!(reject(chat, &chat.permission().await, "Use pnpm").await);
    let recalled = chat.complete("RECALL").await;
    assert_eq!(recalled.matches("Use pnpm").count(), 1, "{recalled}");
    assert!(!chat.folder.join("made").exists());
}

/// The last request that the agent made to its model with tools.
fn last_asked(real: &Real, agent: &str) -> String {
    let log = fs::read_to_string(real.atlas.path(agent).join("model.ndjson")).unwrap();
    log.lines().rfind(|line| line.contains(r#""tools":[{"#)).unwrap().into()
}

async fn goes_on_after_a_full_context_a_move_and_an_expired_login(agent: &str) {
    let real = Real::start(agent, |setup| setup).await;
    let chat = &real.conversation;
    chat.complete("aardvark").await;
    // opencode compacts its context, and goes on by itself.
    if agent != "opencode" {
        chat.fails(chat.prompt("REFUSE CONTEXT").await).await;
        chat.status(|status| status.activity.context_full).await;
    }
    chat.call::<()>("fresh_start", json!({})).await;
    chat.complete("badger").await;
    let asked = last_asked(&real, agent);
    assert!(asked.contains("earlier_transcript") && asked.contains("echo: aardvark"));

    let (session, moved) = (chat.report().await.acp_session_id, real.atlas.path("project/moved"));
    fs::rename(&chat.folder, &moved).unwrap();
    chat.fails(chat.prompt("never").await).await;
    chat.call::<()>("change_folder", json!({"cwd": moved})).await;
    chat.complete("camel").await;
    assert!(last_asked(&real, agent).contains("badger"));
    let has_resumed = chat.report().await.acp_session_id == session;
    assert_eq!(has_resumed, matches!(agent, "claude" | "codex"));
    real.finish("RUN touch here").await;
    assert!(moved.join("here").exists());

    let turn = chat.prompt("REFUSE 401").await;
    let cause = chat.fails(turn).await;
    // opencode passes on only the model's words.
    let has_remedy = cause.contains("in a terminal on its host and log in");
    assert!(has_remedy || agent == "opencode" && cause.contains("the model fails"), "{cause}");
    assert_eq!(chat.ending(turn).await.killed, []);
    let recalled = chat.complete("RECALL").await;
    assert!(recalled.contains("badger") && recalled.contains("RUN touch here"), "{recalled}");
}

/// Since that turn the session has been compacted and moved, and it is at work.
async fn forks_at_an_earlier_turn(agent: &str) {
    let real = Real::start(agent, |setup| setup).await;
    let chat = &real.conversation;
    chat.complete("aardvark").await;
    let turn = chat.prompt("badger").await;
    chat.complete("zebra").await;
    chat.complete("/compact").await;
    let moved = real.atlas.path("project/moved");
    fs::rename(&chat.folder, &moved).unwrap();
    chat.call::<()>("change_folder", json!({"cwd": moved})).await;
    // The model answers a prompt's last block, which in this one tells of the move.
    assert!(chat.complete("camel").await.contains("The working folder is now"));
    let running = chat.prompt("RUN touch made").await;
    chat.permission().await;

    let fork = fork_after(chat, turn).await.unwrap();
    assert!(!fork.markdown().await.contains("zebra"));
    assert_eq!(fork.complete("RECALL").await, "recall: [aardvark | badger]");
    real.allow().await;
    chat.ends(running, TurnState::Completed).await;
}

/// Makes a module that runs a test with each of these agents.
macro_rules! with_agents {
    ($test:ident: $($agent:ident)+) => {
        mod $test {$(
            #[tokio::test]
            async fn $agent() {
                super::$test(stringify!($agent)).await;
            }
        )+}
    };
}

with_agents!(hears_the_reason_for_a_rejection_once: claude codex omp opencode gemini qwen);
with_agents!(goes_on_after_a_full_context_a_move_and_an_expired_login: claude codex omp opencode gemini qwen);
with_agents!(forks_at_an_earlier_turn: claude codex);
