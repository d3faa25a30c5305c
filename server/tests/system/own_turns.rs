//! The turns that an agent begins by itself, and whose processes a Stop of one kills.

use atlas_protocol::{TurnId, TurnState::*};
use atlas_testkit::*;

use crate::{list::line, notifications::subscribed};

const RUNNING: &str = r#"update {"sessionUpdate": "state_update", "state": "running"}"#;
const IDLE: &str =
    r#"update {"sessionUpdate": "state_update", "state": "idle", "stopReason": "end_turn"}"#;

fn version_2() -> Setup {
    let setup = Setup::new(Store::Sqlite).agent("scripted", &["--offers", "version-2"]);
    setup.set("timeouts.cancel", "50s")
}

/// Waits for the running turn that follows `first`, and has a command whose line holds `word`.
async fn turn_with(chat: &Conversation, first: TurnId, word: &str) -> TurnId {
    let find = async || {
        let mut frames = chat.frames().await.into_iter();
        frames.rfind(|it| it.turn != Some(first) && it.json().to_string().contains(word))?.turn
    };
    eventually("a turn that the agent begins", find).await
}

#[tokio::test]
async fn it_is_running_in_the_list_and_its_end_is_unread_and_pushed() {
    let (service, atlas) = subscribed(version_2()).await;
    let chat = atlas.conversation().await;
    let first = chat.prompt(&format!("{IDLE}\ngate go\n{RUNNING}\nsay mine\ngate on")).await;
    chat.ends(first, Completed).await;
    service.until_about("own", &chat, 1).await;
    chat.call::<()>("mark_read", serde_json::json!({"turn": first})).await;

    chat.open("go");
    assert!(!line(&chat, |row| row.state == Some(Running)).await.unread);
    chat.open("on");
    assert!(line(&chat, |row| row.state == Some(Completed)).await.unread);
    assert_eq!(service.until_about("own", &chat, 2).await[1]["event"], "completed");
}

#[tokio::test]
async fn stop_kills_the_command_of_one_that_began_behind_another_while_the_server_was_away() {
    let mut atlas = version_2().start().await;
    let chat = atlas.conversation().await;
    // Each gate lets the keeper take the lines before it as a batch of their own.
    let steps = [IDLE, RUNNING, IDLE, RUNNING].iter().enumerate();
    let steps: String =
        steps.map(|(n, step)| format!("{step}\ntouch at{n}\ngate go{n}\n")).collect();
    let (first, _) = chat.hold("", &format!("{steps}run {}", sleeper("tool"))).await;
    atlas.end(Signal::KILL).await;
    chat.open("go");
    for step in 0..4 {
        chat.process(&format!("at{step}")).await;
        chat.open(&format!("go{step}"));
    }
    let tool = chat.process("tool").await;

    atlas.start_again().await;
    assert_eq!(chat.stop(turn_with(&chat, first, "sleep 600").await).await, ABORTED);
    assert!(!tool.is_alive());
}

#[tokio::test]
async fn stop_spares_what_ran_before_the_server_started() {
    let mut atlas = version_2().start().await;
    let chat = atlas.conversation().await;
    let (server, tool) = (sleeper("server"), sleeper("tool"));
    let script = format!("{IDLE}\ngate go\nbackground {server}\ngate on\n{RUNNING}\nrun {tool}");
    let first = chat.prompt(&script).await;
    chat.ends(first, Completed).await;
    // The keeper knows it as it would a command of a turn whose end it was never told.
    atlas.end(Signal::KILL).await;
    chat.open("go");
    let server = chat.process("server").await;
    atlas.start_again().await;
    chat.status(|status| !status.activity.background.is_empty()).await;

    chat.open("on");
    let tool = chat.process("tool").await;
    assert_eq!(chat.stop(turn_with(&chat, first, "> tool").await).await, ABORTED);
    assert_eq!([server.is_alive(), tool.is_alive()], [true, false]);
}
