//! The real agents' failures, the work that they begin by themselves, steering and subagents.

use std::fs;

use atlas_protocol::{Note, Prompted, TurnId, TurnState};
use atlas_testkit::{ABORTED, Repository, assert_has, until};
use serde_json::json;
use uuid::Uuid;

use super::{Real, appending};
use crate::real_schema::assert_valid;

async fn a_refusal_fails_the_turn_and_pauses_the_queue(agent: &str, refusals: &[&str]) {
    let real = Real::start(agent, |setup| setup).await;
    let conversation = &real.conversation;
    let turn = conversation.prompt("RUN touch file THEN REFUSE 400").await;
    let queued = conversation.prompt("Next").await;
    real.allow().await;
    assert_has(&conversation.fails(turn).await, &["as it was told to"]);
    assert!(conversation.report().await.paused);
    assert!(conversation.accepts("withdraw", json!({"turn": queued})).await);
    for refusal in refusals {
        conversation.fails(conversation.prompt(&format!("REFUSE {refusal}")).await).await;
    }
}

#[tokio::test]
async fn claudes_refusal_is_a_failure() {
    a_refusal_fails_the_turn_and_pauses_the_queue("claude", &["529"]).await;
}

#[tokio::test]
async fn codexs_refusal_is_a_failure() {
    a_refusal_fails_the_turn_and_pauses_the_queue("codex", &["429", "500", "CONTEXT"]).await;
}

#[tokio::test]
async fn opencodes_refusal_is_a_failure() {
    a_refusal_fails_the_turn_and_pauses_the_queue("opencode", &[]).await;
}

#[tokio::test]
async fn claudes_follow_up_is_a_turn_that_can_be_stopped_and_reviewed() {
    let real = Real::start("claude", |setup| setup).await;
    let conversation = &real.conversation;
    let repository = Repository(conversation.folder.clone());
    repository.sh("git init -q; printf 'server\\ngate\\n' > .gitignore");
    real.start_dev_server().await;
    let job =
        json!({"command": "until [ -e gate ]; do sleep 0.05; done", "run_in_background": true});
    real.finish(&format!("CALL Bash {job}")).await;
    // The model takes this script up again, at its second step, when it hears of the job's end.
    let script =
        conversation.prompt(&format!("RUN touch never THEN RUN {}", appending("made"))).await;
    conversation.permission().await;
    assert_eq!(conversation.stop(script).await, ABORTED);

    conversation.ends(script, TurnState::Stopped).await;
    assert_eq!(conversation.ending(script).await.killed, []);
    conversation.open("gate");
    let follow_up = real.turn_after(script).await;
    // The snapshot is taken beside the agent's work, which here waits for its permission.
    until("the turn's first snapshot", async || {
        conversation
            .try_call::<serde_json::Value>("changes", json!({"turn": follow_up}))
            .await
            .is_ok()
    })
    .await;
    real.allow().await;
    real.stop_ends_the_growth_of("made", follow_up).await;
    assert_eq!(conversation.changed(json!({"turn": follow_up})).await, ["added made"]);
    assert_eq!(real.runs().await, 1);
    assert_valid(conversation).await;
}

#[tokio::test]
async fn a_goal_of_codexs_is_one_turn_that_one_stop_ends_for_good() {
    let real = Real::start("codex", |setup| setup.set("timeouts.idle", "1s")).await;
    let conversation = &real.conversation;
    let turn = conversation.prompt("/goal make files").await;
    until("four steps", async || conversation.said(turn).await.matches("echo: ").count() >= 4)
        .await;
    assert_eq!(conversation.stop(None).await, ABORTED);
    conversation.ends(turn, TurnState::Stopped).await;
    for _ in 0..2 {
        conversation.falls_asleep().await;
        assert!(conversation.complete("Hello").await.starts_with("echo: "));
    }
    conversation.falls_asleep().await;
    assert_eq!(conversation.report().await.turns.len(), 3);
    assert_valid(conversation).await;
}

/// Steers a turn, whose command goes on.
pub async fn is_steered(real: &Real) {
    let conversation = &real.conversation;
    let turn =
        real.begin("RUN touch begun; until [ -e gate ]; do sleep 0.05; done; touch over").await;
    until("the command", async || conversation.folder.join("begun").exists()).await;
    let id = TurnId(Uuid::new_v4());
    let body = json!({"turn": id, "text": "Turn left", "when_busy": "steer"});
    conversation.call::<Prompted>("prompt", body).await;
    let is_sent = |note: &Note| matches!(note, Note::Steered { .. });
    until("the steering", async || conversation.notes().await.iter().any(is_sent)).await;
    conversation.open("gate");
    conversation.ends(turn, TurnState::Completed).await;
    until("the command's end", async || fs::exists(conversation.folder.join("over")).unwrap())
        .await;
    assert_eq!(conversation.said(turn).await.matches("Turn left").count(), 1);
    assert_eq!(conversation.state(id).await, TurnState::Steered);
    assert_valid(conversation).await;
}

#[tokio::test]
async fn claude_is_steered() {
    is_steered(&Real::start("claude", |setup| setup).await).await;
}

#[tokio::test]
async fn codex_is_steered_and_stop_ends_its_subagent() {
    let real = Real::start("codex", |setup| setup).await;
    is_steered(&real).await;
    real.start_dev_server().await;
    let task = json!({"message": format!("RUN {}", appending("child"))});
    let turn = real.conversation.prompt(&format!("CALL multi_agent_v1.spawn_agent {task}")).await;
    real.allow_subagent("").await;
    real.stop_ends_the_growth_of("child", turn).await;
    assert_eq!(real.runs().await, 1);
}

#[tokio::test]
async fn opencode_is_steered_and_its_subagent_asks_and_is_stopped() {
    let real = Real::start("opencode", |setup| setup).await;
    let conversation = &real.conversation;
    is_steered(&real).await;
    real.start_dev_server().await;
    let prompt = format!("RUN {}", appending("child"));
    let task = json!({"description": "Append", "prompt": prompt, "subagent_type": "general"});
    let turn = conversation.prompt(&format!("CALL task {task}")).await;
    real.allow_subagent("Append").await;
    real.stop_ends_the_growth_of("child", turn).await;
    assert_eq!((real.runs().await, conversation.report().await.turns.len()), (1, 4));

    let todo = json!({"content": "Test it", "status": "pending", "priority": "low"});
    let turn = conversation.prompt(&format!("CALL todowrite {}", json!({"todos": [todo]}))).await;
    conversation.ends(turn, TurnState::Completed).await;
    assert_has(&conversation.watch().await.html(), &["0 of 1 done"]);
    conversation.complete("FALTER").await;
    shows_retry(&real, "Retry 1: the model fails").await;
    assert_valid(conversation).await;
}

async fn shows_retry(real: &Real, words: &str) {
    let words = format!("The model failed. {words}");
    until("the retry", async || real.conversation.watch().await.html().contains(&words)).await;
}

#[tokio::test]
async fn claudes_retry_shows_in_version_1() {
    let real = Real::start("claude", |setup| setup.env("CLAUDE_AGENT_ACP_PROTOCOL", "v1")).await;
    real.conversation.complete("FALTER").await;
    shows_retry(&real, "Retry 1 of 1: overloaded (HTTP 529)").await;
    assert_valid(&real.conversation).await;
}

#[tokio::test]
async fn stop_ends_a_subagent_of_claudes_that_outlasts_the_answer() {
    let real = Real::start("claude", |setup| setup).await;
    let conversation = &real.conversation;
    real.start_dev_server().await;
    let task = json!({"description": "Append", "prompt": format!("RUN {}", appending("child"))});
    let turn = real.begin(&format!("CALL Agent {task}")).await;
    conversation.says(turn, "done: ").await;
    conversation.status(|it| it.activity.tasks.iter().any(|task| task.label == "Append")).await;
    real.stop_ends_the_growth_of("child", turn).await;
    assert_eq!(real.runs().await, 1);
    assert_valid(conversation).await;
}
