//! A model's retries and failures, and work that a Stop has ended.

use atlas_protocol::{Ending, Note, Process, TurnState};
use serde_json::json;

use crate::{export::exported, log::Log};

/// Codex's report of its status, in which it repeats its latest retry.
pub fn report<'a>(log: &'a mut Log, status: &str, attempt: Option<u8>) -> &'a mut Log {
    let error = attempt.map(|attempt| {
        json!({
            "message": format!("Reconnecting... {attempt}/5"), "additionalDetails": "High demand.",
            "turnId": "t", "willRetry": true,
        })
    });
    let codex = json!({"threadStatus": {"type": status}, "error": error});
    log.update("session_info_update", json!({"_meta": {"codex": codex}}))
}

fn retrying() -> Log {
    let mut log = Log::in_version_2();
    report(&mut log, "active", None);
    report(report(&mut log, "active", Some(1)), "active", Some(2));
    log
}

#[test]
fn a_retry_is_pending_until_the_model_answers_and_its_repeats_are_no_news() {
    let (mut log, words) = (retrying(), "The model failed. Reconnecting... 2/5: High demand.");
    assert_eq!(log.page().entries(), ["Go", words]);
    assert_eq!(log.page().find("in_progress").len(), 1);
    assert_eq!(report(log.say("Hi"), "idle", Some(2)).page().find("in_progress").len(), 0);
    let next = log.end(TurnState::Completed).0.len();
    report(log.start("More"), "active", Some(2));
    assert_eq!(log.page().entries(), ["Go", words, "Hi", "More"]);
    assert_eq!(Log(log.0.split_off(next), 0).told().1, [""; 0]);
}

#[test]
fn the_cause_of_a_failure_is_said_once() {
    let mut log = retrying();
    report(&mut log, "systemError", Some(2)).say_in("s", "m", "High demand.\n\n");
    log.fail("Codex reported an error: High demand.");
    let said = "Codex reported an error: High demand.";
    assert_eq!(log.page().entries(), ["Go".into(), format!("Failed {said}Took 0.1 s")]);
    assert_eq!(exported(&log), format!("## User\n\nGo\n\n## Agent\n\n**Failed** {said}\n\n"));
    let (answer, lines) = log.told();
    assert_eq!((&*answer, lines.last()), ("", Some(&format!("Failed: {said}"))));
}

#[test]
fn an_apis_error_that_is_passed_on_whole_is_said_once_in_words() {
    let mut log = Log::in_turn();
    log.say(&format!("{}\n\n", json!({"type": "error", "error": {"message": "No such model."}})));
    log.fail("No such model.");
    assert_eq!(log.page().entries(), ["Go", "Failed No such model.Took 0.1 s"]);
}

#[test]
fn a_last_message_stays_unless_the_ending_has_all_of_it() {
    let mut other = Log::in_turn();
    other.say("Half of an answer").fail("High demand.");
    let mut completed = Log::in_turn();
    report(&mut completed, "systemError", None).say("Half of an answer").end(TurnState::Completed);
    for log in [other, completed] {
        let (answer, lines) = log.told();
        for text in [log.page().entries().concat(), exported(&log), answer + &lines.concat()] {
            assert!(text.contains("Half of an answer"), "{text}");
        }
    }
}

#[test]
fn a_command_that_a_stop_has_ended_is_stopped_and_one_that_failed_before_has_failed() {
    let mut log = Log::in_version_2();
    log.run("s", "a", "a").exit("s", "a", 1).run("s", "b", "b").run("s", "c", "c");
    log.amend("d", json!({"title": "d"})).cancel().exit("s", "b", 130);
    let page = log.amend("d", json!({"status": "failed"})).end(TurnState::Stopped).page();
    assert_eq!(page.texts("summary"), ["a Exit 1", "b Stopped", "c Stopped", "d Stopped"]);
    assert_eq!(page.find(r#"data-status="failed""#).len(), 1);
    assert_eq!(exported(&log).matches("(Stopped)").count(), 3);
    log.start("Again").run("s", "e", "e").exit("s", "e", 1);
    assert_eq!(log.page().texts("summary")[4], "e Exit 1");
}

#[test]
fn a_failure_lists_what_was_killed_only_once_the_agent_has_run_something() {
    let killed = vec![Process { pid: 7, command: "node".into() }];
    let ending = Note::TurnEnded(Ending { killed, ..Ending::new(TurnState::Failed, None) });
    assert_eq!(Log::in_turn().note(ending.clone()).page().texts("dd"), [""; 0]);
    assert_eq!(Log::in_turn().run("s", "a", "node").note(ending).page().texts("dd"), ["node (7)"]);
}
