//! The latest output of background work.

use atlas_protocol::TurnState;
use atlas_transcript::TaskOutput;
use serde_json::json;

use crate::{
    dom::parse,
    log::{Log, content},
};

/// The text of the task that begins at the log's first frame.
pub fn latest(log: &Log) -> String {
    let mut output = TaskOutput::default();
    log.0.iter().all(|frame| output.fold(frame));
    parse(&output.html()).iter().map(|node| node.text()).collect()
}

#[test]
fn a_terminal_gives_its_last_lines_across_turns_until_its_run_ends() {
    let mut log = Log::default();
    assert_eq!(latest(log.run("s", "a", "serve")), "");
    log.snapshot("a", "Started").end(TurnState::Completed).snapshot("a", "<one>\r\n");
    log.output("s", "b", "another").output("child", "a", "another").output("s", "a", "two");
    assert_eq!(latest(&log), "<one>\ntwo");
    for line in 0..200 {
        log.output("s", "a", format!("{}{line}\r\n", "é".repeat(200)));
    }
    let text = latest(log.restart().output("s", "a", "later"));
    assert!(text.starts_with("…\né") && text.ends_with("é199") && text.len() < 33 << 10);
}

#[test]
fn a_subagent_gives_its_words_and_its_calls_and_a_tool_its_content() {
    let mut log = Log::default();
    log.subagent("a", None, None).say("Mine").say_in("a", "m", "Let me ").say_in("a", "m", "see.");
    log.update_in("a", "tool_call_update", json!({"toolCallId": "1", "title": "Terminal"}));
    assert_eq!(
        latest(log.run("a", "1", "ls").say_in("a", "n", "One")),
        "Let me see.\nTool: ls\nOne"
    );
    let mut log = Log::default();
    log.amend("a", json!({})).end(TurnState::Completed);
    assert_eq!(latest(log.amend("a", json!({"content": content(&["Step 2"])}))), "Step 2");
}
