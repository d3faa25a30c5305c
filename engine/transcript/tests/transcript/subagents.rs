//! Subagents, whose work stays apart from the main answer.

use atlas_protocol::{Seq, Source, TurnState};
use serde_json::json;

use crate::{
    export::exported,
    log::{Log, blocks, content, page_of, transcript},
};

/// Gives a subagent a task, which both sessions report.
pub fn assign<'a>(log: &'a mut Log, child: &str, task: &str) -> &'a mut Log {
    let message = json!({
        "messageId": task, "senderSessionId": "s", "recipientSessionId": child, "content": blocks(task),
    });
    log.update("session_message", message.clone()).update_in(child, "session_message", message)
}

#[test]
fn each_subagent_is_one_entry_with_its_task_its_calls_and_its_text() {
    let mut log = Log::in_version_2();
    let entry = Seq(log.subagent("a", Some("Count"), None).0.len() as u64);
    assign(assign(&mut log, "a", "Count the files").subagent("b", None, None), "b", "Test it");
    log.say("Wait").run("a", "1", "ls").run("b", "1", "make").output("a", "1", "x.rs");
    log.exit("a", "1", 0).say_in("a", "m", "**Just** ").say("ing.").say_in("a", "m", "one");
    log.subagent("a", None, Some("end_turn"));
    let reply =
        json!({"senderSessionId": "a", "recipientSessionId": "s", "content": blocks("Just one")});
    log.update("session_message", reply).end(TurnState::Stopped);
    assert_eq!(
        log.page().entries()[1..4],
        [
            "Subagent CountTaskCount the fileslslsx.rsJust one",
            "Subagent Test it StoppedTaskTest itmake Stoppedmake",
            "Waiting."
        ]
    );
    assert_eq!([log.found("x.rs"), log.found("one")], [[entry], [entry]]);
    let (answer, lines) = log.told();
    assert_eq!(answer, "Waiting.");
    assert!(lines.contains(&"Subagent Count: Tool: ls".into()), "{lines:?}");
    let (text, quoted) = (exported(&log), "> *Task:* Count the files\n> \n> **Tool:** `ls` (Done)");
    assert!(
        text.contains(&format!("Waiting.\n\n**Subagent:** `Count` (Done)\n\n{quoted}")),
        "{text}"
    );
    assert!(text.contains("**Subagent:** `Test it` (Stopped)"), "{text}");
}

#[test]
fn another_session_stays_apart_in_version_1_too_and_changes_no_setting() {
    let mut log = Log::in_turn();
    log.request(Source::Client, 1, "session/prompt", json!({"sessionId": "s"}));
    log.update("current_mode_update", json!({"currentModeId": "ask"}));
    log.update_in("other", "current_mode_update", json!({"currentModeId": "plan"}));
    log.say("Mine").say_in("other", "m", "Theirs");
    assert_eq!(log.page().entries(), ["Go", "Mine", "Subagent Theirs"]);
    assert_eq!(log.told().0, "Mine");
    let page = log.restart().say_in("new", "m", "A new session").page();
    assert_eq!(page.texts("answer"), ["Mine", "A new session"]);
}

#[test]
fn a_subagent_without_a_session_takes_the_place_of_its_call() {
    let meta = json!({"claudeCode": {"parentToolUseId": "task"}});
    let mut log = Log::in_turn();
    log.announce("task", json!({"title": "Count", "content": content(&["Count them"])}));
    log.announce("a", json!({"title": "ls", "_meta": meta}));
    log.ask(json!(0), json!({"toolCallId": "a", "_meta": meta}));
    assert_eq!(log.page().texts("asker"), ["Asked by the subagent Count"]);
    log.choose(json!(0), "yes").amend("a", json!({"status": "completed"}));
    let page = log.amend("task", json!({"status": "failed"})).page();
    assert_eq!(page.entries().len(), 2);
    assert_eq!(page.texts("summary"), ["Subagent Count Failed", "Count Failed", "ls Allow once"]);
}

#[test]
fn a_subagent_stands_under_the_call_that_began_it() {
    let mut log = Log::in_version_2();
    log.amend("task", json!({"content": [{"type": "session", "sessionId": "a"}]}))
        .subagent("a", None, None);
    log.update("subagent_update", json!({"sessionId": "b", "_meta": {"parentToolCallId": "task"}}));
    log.subagent("c", None, None)
        .amend("wait", json!({"content": [{"type": "session", "sessionId": "c"}]}));
    assert_eq!(log.page().find("called").len(), 2);
}

#[test]
fn a_request_names_its_subagent_and_a_failure_its_cause() {
    let mut request = crate::version2::request(
        "ls",
        json!({"type": "tool_call", "toolCall": {"toolCallId": "1"}}),
    );
    request["sessionId"] = "a".into();
    let mut log = Log::in_version_2();
    log.subagent("a", Some("<Count>"), None).run("a", "1", "ls");
    log.request(Source::Agent, 0, "session/request_permission", request);
    assert_eq!(log.page().texts("asker"), ["Asked by the subagent <Count>"]);
    let state = json!({"state": "idle", "stopReason": "error", "error": {"message": "No quota"}});
    let page = log.choose(json!(0), "yes").update_in("a", "state_update", state).page();
    assert_eq!(page.texts("summary"), ["Subagent <Count> Failed No quota", "ls Yes"]);
}

#[test]
fn a_subagent_of_an_earlier_turn_shows_again_only_for_more_work() {
    let mut log = Log::in_version_2();
    log.subagent("a", Some("Count"), None).end(TurnState::Completed);
    let mut resumed = transcript(&log.folded().take_final().unwrap().checkpoint);
    let from = log.0.len();
    log.subagent("a", None, Some("end_turn")).start("More").say_in("a", "m", "Two");
    log.0[from..].iter().for_each(|frame| resumed.fold(frame));
    assert_eq!(page_of(&mut resumed).entries(), ["More", "Subagent CountTwo"]);
}

#[test]
fn long_work_goes_on_in_another_entry_and_a_cut_output_can_be_loaded() {
    let (mut log, output) = (Log::in_version_2(), "line\n".repeat(9000));
    log.subagent("a", Some("Count"), None);
    for call in 0..250 {
        log.update_in("a", "tool_call_update", json!({"toolCallId": call, "title": "Read"}));
    }
    log.run("a", "t", "ls").output("a", "t", &output).output("s", "t", "another's");
    let page = log.output("a", "t", "end").page();
    let steps = page.find("steps").into_iter().map(|steps| steps.children().len());
    assert_eq!(Vec::from_iter(steps), [200, 51]);
    assert!(log.unfolded(page.find("output terminal")[0]) == output + "end");
}
