//! Messages that go into a running turn, and the agent's echoes of what it was sent.

use atlas_protocol::{Seq, TurnState};
use serde_json::json;

use crate::{
    export::exported,
    log::{Log, blocks},
};

fn echo<'a>(log: &'a mut Log, message: &str, text: &str) -> &'a mut Log {
    log.update("user_message_chunk", json!({"messageId": message, "content": blocks(text)[0]}))
}

#[test]
fn a_steered_message_shows_once_where_it_was_sent_however_late_its_echo() {
    let mut log = Log::in_version_2();
    let first = Seq(log.say("a").steer("Left").0.len() as u64);
    echo(log.steer("Right").say("b"), "1", "Left");
    echo(echo(&mut log, "1", "an attachment").say("c"), "2", "Right");
    echo(&mut log, "3", "From elsewhere");
    let [left, right] = ["Left", "Right"].map(|it| format!("{it}Sent into the running turn"));
    assert_eq!(log.page().entries(), ["Go", "a", &left, &right, "bc", "From elsewhere"]);
    assert_eq!(log.found("Left"), [first]);
    let text = exported(&log);
    assert!(
        text.contains("## User\n\n*Sent into the running turn:*\n\nLeft\n\n## Agent"),
        "{text}"
    );
    assert_eq!(text.matches("Left").count(), 1);
    assert_eq!(log.told().1, ["Sent into the turn: Left", "Sent into the turn: Right"]);
}

#[test]
fn a_long_steered_message_can_be_loaded() {
    let (mut log, text) = (Log::in_version_2(), "word ".repeat(9000));
    let page = log.steer(&text).page();
    assert!(log.unfolded(page.find("bubble")[1]) == text);
}

#[test]
fn a_prompts_echo_is_hidden_after_work_that_the_agent_finishes_first() {
    let mut log = Log::in_version_2();
    log.end(TurnState::Completed).start("Next").say_in("s", "m", "The build is done.");
    log.update("user_message", json!({"messageId": "next", "content": blocks("Next")}));
    assert_eq!(log.page().entries(), ["Go", "Next", "The build is done."]);
}
