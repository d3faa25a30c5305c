//! omp's subagents, which ACP does not show.

use atlas_protocol::{Source, TurnId, TurnState};
use serde_json::{Value, json};

use crate::real_agents::{Real, appending};

/// A prompt that starts a subagent with this name, and gives it this script.
fn delegating(name: &str, script: &str) -> String {
    let task = json!({"name": name, "task": format!("Work.\nNEXT {script}\n")});
    let call = format!("CALL task {}", json!({"context": "A test", "tasks": [task]}));
    // The escape keeps the model from taking the script's steps for the prompt's own.
    call.replace(" THEN ", r" \u0054HEN ")
}

/// The updates that the extension reported in a turn, for a subagent or for the main session.
async fn updates(real: &Real, turn: TurnId, session: Option<&str>) -> Vec<Value> {
    let frames = real.conversation.frames().await.into_iter();
    let lines = frames.filter(|frame| frame.turn == Some(turn) && frame.from == Source::Extension);
    lines
        .map(|frame| frame.json())
        .filter(|line| line["event"] == "update" && line["session"].as_str() == session)
        .map(|mut line| line["update"].take())
        .collect()
}

/// Each state of a session's subagents, by its stop reason if it has one.
async fn states(real: &Real, turn: TurnId, session: Option<&str>) -> Vec<String> {
    let describe = |update: &Value| {
        let state = update["state"].get("stopReason").unwrap_or(&update["state"]["state"]);
        Some(format!("{} {}", update["sessionId"].as_str()?, state.as_str()?))
    };
    updates(real, turn, session).await.iter().filter_map(describe).collect()
}

#[tokio::test]
async fn a_turn_lasts_through_its_subagent_which_has_its_own_task_and_calls() {
    let real = Real::start("omp", |setup| setup).await;
    let conversation = &real.conversation;
    let script = r#"RUN until [ -e gate ]; do sleep 0.05; done THEN CALL yield {"data": "ready"}"#;
    let turn = conversation.prompt(&delegating("Waiter", script)).await;
    conversation.says(turn, "done: Spawned").await;
    conversation.open("gate");
    conversation.ends(turn, TurnState::Completed).await;
    assert!(conversation.said(turn).await.contains("task-result"));
    assert_eq!(states(&real, turn, None).await, ["Waiter running", "Waiter end_turn"]);
    let child = updates(&real, turn, Some("Waiter")).await;
    assert_eq!(child[0]["content"][0]["text"], format!("Work.\nNEXT {script}"));
    assert_eq!(child[1]["title"], "$ until [ -e gate ]; do sleep 0.05; done");

    let turn = conversation.prompt(&delegating("Refused", "REFUSE 400")).await;
    conversation.ends(turn, TurnState::Completed).await;
    assert_eq!(states(&real, turn, None).await, ["Refused running", "Refused error"]);
    let frames = conversation.frames().await;
    assert_eq!(frames.iter().filter(|frame| frame.json()["event"] == "ready").count(), 1);
    assert_eq!(real.turns().await.len(), 2);
}

#[tokio::test]
async fn stop_ends_a_subagent_and_the_one_that_it_began() {
    let real = Real::start("omp", |setup| setup).await;
    real.start_dev_server().await;
    let inner = delegating("Inner", &format!("RUN {}", appending("inner")));
    let outer = delegating("Outer", &format!("{inner} THEN STREAM 9999 20"));
    let turn = real.conversation.prompt(&outer).await;
    real.stop_ends_the_growth_of("inner", turn).await;
    assert_eq!(states(&real, turn, None).await, ["Outer running", "Outer cancelled"]);
    let nested = states(&real, turn, Some("Outer")).await;
    assert_eq!(nested, ["Outer.Inner running", "Outer.Inner cancelled"]);
    assert_eq!(real.conversation.complete("Hello").await, "echo: Hello");
    assert_eq!((real.turns().await.len(), real.runs().await), (3, 1));
}
