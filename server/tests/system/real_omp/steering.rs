//! Messages that go into a turn of omp's. omp puts a notice before each, hence their `NEXT`.

use atlas_protocol::{Attachment, Prompted, TurnId, TurnState};
use atlas_testkit::{ABORTED, new_turn, until};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::real_agents::Real;

/// A PNG of one pixel, since omp decodes the images that it is given.
const PIXEL: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

/// Steers, and waits until the message has gone to omp.
async fn steer(real: &Real, text: &str, files: &[Attachment]) -> TurnId {
    let files: Vec<_> = files.iter().map(|file| file.id).collect();
    let body =
        json!({"turn": new_turn(), "text": text, "attachments": files, "when_busy": "steer"});
    let Prompted { turn, .. } = real.conversation.call("prompt", body).await;
    until("the request", async || {
        let frames = real.conversation.frames().await;
        frames.iter().map(|frame| frame.json()).any(|line| {
            line["method"] == "_session/steering" && line["params"]["prompt"][0]["text"] == text
        })
    })
    .await;
    turn
}

#[tokio::test]
async fn a_message_and_its_image_reach_omp_once_and_its_command_goes_on() {
    let real = Real::start("omp", |setup| setup).await;
    let conversation = &real.conversation;
    let exists = async |file| conversation.folder.join(file).exists();
    let command = "touch begun; until [ -e gate ]; do sleep 0.05; done; echo NEXT RECALL";
    let turn = real.begin(&format!("RUN {command}")).await;
    until("the command", async || exists("begun").await).await;
    let image = conversation.upload("dot.png", &BASE64_STANDARD.decode(PIXEL).unwrap()).await;
    let message = steer(&real, "NEXT IMAGES", &[image]).await;
    conversation.ends(turn, TurnState::Completed).await;
    assert!(conversation.said(turn).await.starts_with("images: [image/"));
    assert_eq!(conversation.state(message).await, TurnState::Steered);

    // omp has moved the command to the background, and takes up its output.
    conversation.open("gate");
    conversation.shows("recall: ").await;
    until("omp's own turn to end", async || {
        conversation.report().await.turns.iter().all(|turn| turn.state != TurnState::Running)
    })
    .await;
    let shown = conversation.markdown().await;
    let (_, recalled) = shown.split_once("recall: ").unwrap();
    assert_eq!(recalled.matches("NEXT IMAGES").count(), 1, "{recalled}");
}

#[tokio::test]
async fn omps_own_turn_is_steered_and_a_stop_leaves_no_message_behind() {
    let real = Real::start("omp", |setup| setup).await;
    let conversation = &real.conversation;
    // omp reads a message only once the model's answer is whole.
    let turn = conversation.prompt("STREAM 9999 20").await;
    conversation.says(turn, "w1 ").await;
    steer(&real, "Unread", &[]).await;
    assert_eq!(conversation.stop(turn).await, ABORTED);
    assert_eq!(conversation.complete("RECALL").await, "recall: [STREAM 9999 20]");

    let turn = real.wakes_to("RUN true").await;
    conversation.permission().await;
    let message = steer(&real, "NEXT MODEL", &[]).await;
    real.allow().await;
    conversation.shows("model: primary").await;
    conversation.ends(turn, TurnState::Completed).await;
    assert_eq!(conversation.state(message).await, TurnState::Steered);
}
