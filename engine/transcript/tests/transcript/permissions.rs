//! Permission requests, and what is left of them once they are answered.

use atlas_protocol::{Seq, Source, TurnState};
use serde_json::json;

use crate::{
    calls::echo,
    log::{Log, content},
};

#[test]
fn a_request_shows_the_exact_command_until_its_own_answer_comes() {
    for id in [json!(0), json!("0"), json!(3)] {
        let mut log = Log::in_turn();
        let input = json!({"command": "rm -r <x>\r\x1b[2Kls\u{202e}", "cwd": "/p"});
        log.ask(id.clone(), json!({"toolCallId": "a", "title": "List", "rawInput": input}));
        log.json(Source::Client, json!({"id": id, "method": "session/prompt"}));
        log.json(Source::Agent, json!({"id": id, "result": {}})).choose(json!("other"), "yes");
        let page = log.announce("a", echo()).page();
        assert_eq!(page.texts("pre")[..2], ["rm -r <x>␍␛[2Kls\u{fffd}", "cwd: /p"]);
        assert_eq!(
            page.texts(r#"button type="button" data-request="2" data-option="no""#),
            ["Reject"]
        );
        let page = log.choose(id, "no").page();
        assert_eq!(page.texts("verdict"), ["Reject"]);
        assert_eq!(page.find("data-option").len(), 0);
    }
}

#[test]
fn a_request_that_only_names_its_call_shows_what_was_announced() {
    let mut log = Log::in_turn();
    log.announce("a", json!({"rawInput": {"command": ["sh", "-c", "echo 'hi'"]}}));
    let page = log.ask(json!(0), json!({"toolCallId": "a"})).page();
    assert_eq!(page.find("permission")[0].find("shell")[0].text(), r"sh -c 'echo '\''hi'\'''");
}

#[test]
fn a_request_is_withdrawn_by_a_cancel_or_the_end_of_its_turn_or_run() {
    let mut log = Log::in_turn();
    let cancelled = json!({"id": 0, "result": {"outcome": {"outcome": "cancelled"}}});
    log.ask(json!(0), echo()).json(Source::Client, cancelled).ask(json!(0), echo()).restart();
    log.ask(json!(0), echo()).choose(json!(0), "yes").ask(json!(1), echo());
    let page = log.end(TurnState::Stopped).choose(json!(1), "yes").page();
    let verdicts = ["Request withdrawn", "Request withdrawn", "Allow once", "Request withdrawn"];
    assert_eq!(page.texts("verdict"), verdicts);
}

#[test]
fn an_approved_command_is_one_line_whenever_its_call_is_announced() {
    for announced_at in 0..3 {
        let mut log = Log::in_turn();
        for step in 0..3 {
            if step == announced_at {
                log.announce("a", echo());
            }
            match step {
                0 => log.ask(json!(0), echo()),
                1 => log.wait(60_000).choose(json!(0), "yes"),
                _ => log
                    .wait(1000)
                    .amend("a", json!({"status": "completed", "content": content(&["hi"])})),
            };
        }
        assert_eq!(log.page().entries(), ["Go", "echo hi Allow once 1.0 secho hihi"]);
    }
}

#[test]
fn a_call_that_differs_from_what_was_approved_keeps_both() {
    let mut log = Log::in_turn();
    log.announce("a", echo()).ask(json!(0), echo()).choose(json!(0), "yes");
    let page = log.amend("a", json!({"rawInput": {"command": "rm x"}})).page();
    assert_eq!(page.texts("shell"), ["echo hi", "rm x"]);
    assert_eq!(page.texts("summary")[1], "As it was asked");
}

#[test]
fn nothing_of_a_long_request_is_out_of_reach() {
    let command = format!("{}\x1b[8mrm x\n{}end", "echo a\n".repeat(2000), "echo b\n".repeat(2000));
    for call in [json!({"rawInput": {"command": command}}), json!({"title": command})] {
        let mut log = Log::in_turn();
        log.announce("a", call).ask(json!(0), json!({"toolCallId": "a"}));
        log.amend("a", json!({"title": "ls", "rawInput": {"command": "ls"}}));
        let page = log.page();
        let shown = page.find("request permission")[0].find("pre")[0];
        assert!(shown.text().contains("Cut short. Show"));
        assert!(log.unfolded(shown) == command.replace('\x1b', "␛"));
    }
}

#[test]
fn the_oldest_open_request_is_pinned() {
    let mut log = Log::in_turn();
    log.ask(json!(0), echo()).ask(json!(1), echo());
    assert_eq!(log.folded().pins().request, Some(Seq(2)));
    assert_eq!(log.choose(json!(0), "yes").folded().pins().request, Some(Seq(3)));
    assert_eq!(*log.end(TurnState::Stopped).folded().pins(), Default::default());
}

#[test]
fn a_call_that_was_announced_without_its_command_takes_that_of_its_request() {
    let mut log = Log::in_turn();
    log.announce("a", json!({"title": "Shell", "rawInput": {}}));
    log.ask(json!(0), json!({"toolCallId": "a", "rawInput": {"command": "make"}}));
    let page = log.choose(json!(0), "yes").page();
    assert_eq!([page.texts("what"), page.texts("shell")], [["make"], ["make"]]);
}
