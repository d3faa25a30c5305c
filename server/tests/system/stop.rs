//! What Stop kills and what it spares, by the time that it says `aborted`.

use atlas_protocol::{StopOutcome, Stopped, TurnState::*};
use atlas_testkit::*;
use futures::future::join_all;
use serde_json::json;

on_both_databases!(
    stop_ends_the_turn_and_keeps_its_words_and_its_agent,
    no_process_of_the_turn_is_left_however_it_was_started,
    an_agent_that_ignores_the_cancel_is_killed_and_the_next_prompt_resumes,
    any_answer_to_the_cancel_means_stopped_and_shows_no_error,
    stop_spares_an_earlier_turns_dev_server_and_its_new_workers,
    stop_harms_no_other_conversation_and_no_bystander,
    stop_reaches_an_agent_that_floods,
    with_nothing_to_stop_it_says_not_found,
);

async fn stop_ends_the_turn_and_keeps_its_words_and_its_agent(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let (turn, agent) = chat.hold("words 5", "words 5").await;
    assert_eq!(chat.stop(turn).await, ABORTED);
    assert_eq!(chat.state(turn).await, Stopped);
    assert_words(&chat.markdown().await, 5);

    assert_eq!(chat.complete("next").await, "echo: next");
    assert!(agent.is_alive());
    assert_eq!(atlas.calls("session/cancel").len(), 1);
}

async fn no_process_of_the_turn_is_left_however_it_was_started(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let script = [
        format!("background {}", sleeper("child")),
        format!("detach {}", sleeper("session")),
        format!("daemon {}", sleeper("daemon")),
        format!("daemon env -i HOME=$HOME /bin/sh -c '{}'", sleeper("bare")),
        "daemon echo $$ > forker; while :; do (sleep 600 &); sleep 0.02; done".into(),
        format!("run {}", sleeper("tool")),
    ];
    chat.complete("touch agent").await;
    let before = atlas.processes();
    let turn = chat.prompt(&script.join("\n")).await;
    let files = ["child", "session", "daemon", "bare", "forker", "tool"];
    let started = join_all(files.map(|file| chat.process(file))).await;

    assert_eq!(chat.stop(None).await, ABORTED);
    assert_eq!(atlas.processes(), before);
    let killed = chat.ending(turn).await.killed;
    assert!(killed.iter().any(|process| process.pid == started[0].pid), "{killed:?}");
    chat.watch().await.shows(&started[0].pid.to_string()).await;
    until("no zombie", async || started.iter().all(|process| !process.exists())).await;
}

async fn an_agent_that_ignores_the_cancel_is_killed_and_the_next_prompt_resumes(store: Store) {
    let atlas = Setup::new(store).set("timeouts.cancel", "1s").start().await;
    let chat = atlas.conversation().await;
    chat.complete(&format!("say first\ndaemon {}", sleeper("server"))).await;
    let server = chat.process("server").await;
    let (turn, agent) = chat.hold("on-cancel ignore", "").await;

    assert_eq!(chat.stop(turn).await, ABORTED);
    assert!(!agent.is_alive() && !server.is_alive());
    assert_eq!(chat.state(turn).await, Stopped);
    assert_eq!(chat.complete("recall").await, "recall: [say first | on-cancel ignore]");
}

async fn any_answer_to_the_cancel_means_stopped_and_shows_no_error(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    for answer in ["error", "end_turn", "cancelled"] {
        let (turn, agent) = chat.hold(&format!("on-cancel {answer}"), "").await;
        assert_eq!(chat.stop(turn).await, ABORTED);
        let ending = chat.ending(turn).await;
        assert_eq!((ending.state, ending.problem), (Stopped, None));
        assert!(agent.is_alive());
    }
    assert!(!chat.watch().await.html().contains("Request cancelled"));
}

async fn stop_spares_an_earlier_turns_dev_server_and_its_new_workers(store: Store) {
    let helper = format!("background {}", sleeper("helper"));
    let setup = Setup::new(store).agent("scripted", &["--before", "session/new", &helper]);
    let atlas = setup.start().await;
    let chat = atlas.conversation().await;
    let worker = format!("setsid --fork sh -c '{}'", sleeper("worker"));
    let wait = "until [ -e reload ]; do sleep 0.02; done";
    chat.complete(&format!("daemon {wait}; {worker}; {}", sleeper("server"))).await;

    let turn = chat.prompt(&format!("run touch reload; {}", sleeper("tool"))).await;
    let [tool, spared @ ..] =
        &join_all(["tool", "helper", "server", "worker"].map(|f| chat.process(f))).await[..]
    else {
        unreachable!()
    };
    assert_eq!(chat.stop(turn).await, ABORTED);
    assert!(!tool.is_alive());
    assert!(spared.iter().all(|process| process.is_alive()));
}

async fn stop_harms_no_other_conversation_and_no_bystander(store: Store) {
    let atlas = Setup::new(store).set("timeouts.cancel", "1s").start().await;
    let (chat, other) = (atlas.conversation().await, atlas.conversation().await);
    let (turn, _) = chat.hold(&format!("on-cancel ignore\ndaemon {}", sleeper("own")), "").await;
    let (other_turn, _) = other.hold(&format!("daemon {}", sleeper("tool")), "").await;
    let mut bystander = tokio::process::Command::new("sleep");
    let bystander = bystander.arg("600").current_dir(&chat.folder).kill_on_drop(true);
    let mut bystander = bystander.spawn().unwrap();
    let (own, others) = (chat.process("own").await, other.process("tool").await);

    assert_eq!(chat.stop(turn).await, ABORTED);
    assert!(!own.is_alive() && others.is_alive());
    assert_eq!(bystander.try_wait().unwrap(), None);
    other.open("go");
    other.ends(other_turn, Completed).await;
}

async fn stop_reaches_an_agent_that_floods(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    // The stream has no end, so the Stop meets it however late that comes.
    let turn = chat.prompt("words 2000\ntouch flooding\nwords 10000\nwords 1000000000 500").await;
    chat.process("flooding").await;
    assert_eq!(chat.stop(turn).await.outcome, StopOutcome::Aborted);
    chat.ends(turn, Stopped).await;
    assert_eq!(chat.complete("next").await, "echo: next");
}

async fn with_nothing_to_stop_it_says_not_found(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    assert_eq!(chat.stop(None).await, NOT_FOUND);
    let turn = chat.prompt("hello").await;
    chat.ends(turn, Completed).await;
    assert_eq!([chat.stop(turn).await, chat.stop(None).await], [NOT_FOUND; 2]);
    assert_eq!(chat.state(turn).await, Completed);

    let nowhere = json!({"conversation": new_turn()});
    assert_eq!(atlas.client.call::<Stopped>("stop", nowhere).await, NOT_FOUND);
}

#[tokio::test]
async fn a_frozen_keeper_does_not_keep_a_tool_alive() {
    let atlas = Setup::new(Store::Sqlite).set("timeouts.cancel", "1s").start().await;
    let chat = atlas.conversation().await;
    let (turn, agent) = chat.hold(&format!("daemon {}", sleeper("tool")), "").await;
    let tool = chat.process("tool").await;
    agent.parent().unwrap().freeze().await;

    let aborted = async || chat.stop(turn).await.outcome == StopOutcome::Aborted;
    until("a Stop to be confirmed", aborted).await;
    assert!(!tool.is_alive() && !agent.is_alive());
}

#[tokio::test]
async fn a_shell_that_the_agent_keeps_open_is_killed_only_by_a_turn_that_typed_into_it() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    chat.complete("in-shell sleep 600 & echo $! > server; echo $$ > shell").await;
    let (server, shell) = (chat.process("server").await, chat.process("shell").await);
    let untouched = chat.prompt("touch started\ngate never").await;
    chat.process("started").await;
    assert_eq!(chat.stop(untouched).await, ABORTED);
    assert!(shell.is_alive());

    let turn =
        chat.prompt("in-shell sleep 600 & echo $! > tool; wait $!; sleep 600\ngate never").await;
    let tool = chat.process("tool").await;
    assert_eq!(chat.stop(turn).await, ABORTED);
    assert_eq!([shell, tool, server].map(Process::is_alive), [false, false, true]);
}

#[tokio::test]
async fn a_command_that_waits_in_a_busy_shell_dies_with_its_turn() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    chat.complete(&format!("in-shell echo $$ > shell; sh -c '{}'", sleeper("server"))).await;
    let (server, shell) = (chat.process("server").await, chat.process("shell").await);
    let (turn, _) = chat.hold("in-shell touch too-late", "").await;
    assert_eq!(chat.stop(turn).await, ABORTED);
    assert_eq!([shell, server].map(Process::is_alive), [false, true]);
}

#[tokio::test]
async fn ending_background_commands_is_refused_during_a_turn() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    chat.complete(&format!("daemon {}", sleeper("server"))).await;
    chat.hold("", "").await;
    let refusal =
        chat.try_call::<atlas_protocol::Stopped>("end_background", serde_json::json!({})).await;
    assert!(format!("{:?}", refusal.unwrap_err()).contains("A turn is running"));
    assert!(chat.process("server").await.is_alive());
}
