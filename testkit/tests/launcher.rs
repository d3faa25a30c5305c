//! The launcher and the stand-in model serve real agents.

use std::fs;
use std::process::Command;

use atlas_protocol::TurnState;
use atlas_testkit::{Process, Setup, Store, assert_words};

async fn runs_a_tool_streams_and_recalls(name: &str) {
    let setup = Setup::new(Store::Sqlite).real_agent(name);
    let setup = setup.env("OPENCODE_SERVER_PASSWORD", "kept").env("SOMEONES_API_KEY", "dropped");
    let atlas = setup.start().await;
    let chat = atlas.conversation_with(name).await;

    let turn = chat.prompt("RUN echo hello > greeting").await;
    let permission = chat.permission().await;
    let allow = permission.options.iter().find(|option| option.kind == "allow_once").unwrap();
    assert!(chat.answer(permission.id, &allow.id).await);
    chat.ends(turn, TurnState::Completed).await;
    assert_eq!(fs::read_to_string(chat.folder.join("greeting")).unwrap(), "hello\n");
    assert_words(&chat.complete("STREAM 3 100").await, 3);
    let recalled = chat.complete("RECALL").await;
    assert!(recalled.contains("[RUN echo hello > greeting | STREAM 3 100]"), "{recalled}");

    let is_keeper = |process: Process| process.command().starts_with("atlas keeper");
    let agent = atlas.processes().into_iter().find(|p| p.parent().is_some_and(is_keeper)).unwrap();
    let environment = fs::read_to_string(format!("/proc/{}/environ", agent.pid)).unwrap();
    assert!(environment.contains("OPENCODE_SERVER_PASSWORD=kept\0"));
    assert!(!environment.contains("SOMEONES_API_KEY"));

    let probe = "PATH=$PATH:/usr/sbin:/sbin unshare --map-root-user --net ip link set lo up";
    let can_isolate = Command::new("sh").args(["-c", probe]).output().unwrap().status.success();
    let network = |pid: &str| fs::read_link(format!("/proc/{pid}/ns/net")).unwrap();
    assert_eq!(network(&agent.pid.to_string()) != network("self"), can_isolate);
}

#[tokio::test]
async fn omp_runs_a_tool_streams_and_recalls() {
    runs_a_tool_streams_and_recalls("omp").await;
}

#[tokio::test]
async fn opencode_runs_a_tool_streams_and_recalls() {
    runs_a_tool_streams_and_recalls("opencode").await;
}

#[tokio::test]
async fn claude_runs_a_tool_streams_and_recalls() {
    runs_a_tool_streams_and_recalls("claude").await;
}

#[tokio::test]
async fn codex_runs_a_tool_streams_and_recalls() {
    runs_a_tool_streams_and_recalls("codex").await;
}
