//! Qwen Code, which has ways of its own to be steered, to ask, and to tell of its work.

use std::fs;

use atlas_protocol::TurnState;
use atlas_testkit::{ABORTED, assert_has, until};
use serde_json::json;

use super::{Real, appending, own_work::is_steered};
use crate::real_schema::assert_valid;

#[tokio::test]
async fn qwen_fails_asks_and_is_steered() {
    let real = Real::start("qwen", |setup| setup).await;
    let conversation = &real.conversation;
    let turn = conversation.prompt("REFUSE 400").await;
    assert_has(&conversation.fails(turn).await, &["as it was told to"]);
    is_steered(&real).await;

    let options = ["Red", "Blue"].map(|label| json!({"label": label, "description": "A colour"}));
    let question =
        json!({"question": "Which?", "header": "Colours", "options": options, "multiSelect": true});
    let call = format!("CALL ask_user_question {}", json!({"questions": [question]}));
    let turn = conversation.prompt(&call).await;
    let (request, fields) = (conversation.permission().await, [("0", "Blue"), ("0-other", "Teal")]);
    assert_eq!(conversation.answer_form(request.id, "accept", &fields).await, Ok(true));
    conversation.ends(turn, TurnState::Completed).await;
    assert_has(&conversation.said(turn).await, &["**Colours**: Blue, Teal"]);
    assert_valid(conversation).await;
}

#[tokio::test]
async fn stop_ends_qwens_subagents_its_follow_up_and_its_goal() {
    let real = Real::start("qwen", |setup| setup).await;
    let conversation = &real.conversation;
    real.start_dev_server().await;
    let delegating = |file: &str, is_background: bool| {
        let prompt = format!("RUN {}", appending(file));
        let task =
            json!({"description": "Append", "prompt": prompt, "run_in_background": is_background});
        format!("CALL agent {task}")
    };
    let turn = real.begin(&delegating("front", false)).await;
    real.allow_subagent("Append").await;
    real.stop_ends_the_growth_of("front", turn).await;

    // In the background, a subagent cannot ask.
    conversation.configure("mode", "yolo").await.unwrap();
    fs::write(conversation.folder.join("append"), appending("follow-up")).unwrap();
    let command = r"until [ -e gate ]; do sleep 0.05; done; printf '.\nNEXT RUN sh append\n.'";
    let job = json!({"command": command, "is_background": true});
    let turn = conversation.prompt(&format!("CALL run_shell_command {job}")).await;
    conversation.ends(turn, TurnState::Completed).await;
    conversation.open("gate");
    real.stop_ends_the_growth_of("follow-up", real.turn_after(turn).await).await;

    let turn = conversation.prompt("/goal make files").await;
    conversation.says(turn, "Continue working").await;
    assert_eq!(conversation.stop(turn).await, ABORTED);
    assert_eq!(conversation.complete("Hello").await, "echo: Hello");

    let turn = conversation.prompt(&delegating("back", true)).await;
    until("the prompt's answer", async || {
        let mut frames = conversation.frames().await.into_iter();
        frames.any(|it| it.turn == Some(turn) && it.json()["result"]["stopReason"] == "end_turn")
    })
    .await;
    real.stop_ends_the_growth_of("back", turn).await;
    assert_eq!((real.runs().await, conversation.report().await.turns.len()), (1, 7));
    assert_valid(conversation).await;
}
