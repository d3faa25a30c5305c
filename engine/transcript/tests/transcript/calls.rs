//! Tool calls, as each agent sends them.

use atlas_protocol::{Note, TurnState};
use serde_json::{Value, json};

use crate::log::{Log, content};

/// Sends more output, given what is new and all so far.
type Way = for<'a> fn(&'a mut Log, &str, &str) -> &'a mut Log;

pub fn echo() -> Value {
    json!({"toolCallId": "a", "title": "$ echo hi", "kind": "execute", "rawInput": {"command": "echo hi"}})
}

#[test]
fn each_agents_way_of_sending_output_shows_it_once() {
    for mut update in [
        json!({"content": content(&["$ echo hi", "hi\n", "hi"]), "rawOutput": {"content": [{"text": "hi\n"}]}}),
        json!({"content": content(&["```console\nhi\n```"]), "rawOutput": "hi"}),
        json!({"content": [{"type": "terminal"}], "_meta": {"terminal_output_delta": {"data": "hi\n"}}}),
        json!({"rawOutput": {"output": "hi\n", "metadata": {"exit": 0}}}),
    ] {
        update["status"] = "completed".into();
        let page = Log::in_turn().announce("a", echo()).amend("a", update).page();
        assert_eq!(page.texts("summary"), ["echo hi"]);
        assert_eq!(page.texts("pre"), ["echo hi", "hi"]);
        assert_eq!(page.find(r#"data-status="completed""#).len(), 1);
    }
}

#[test]
fn colours_are_drawn_and_other_escapes_dropped() {
    let delta = |data| json!({"_meta": {"terminal_output_delta": {"data": data}, "terminal_exit": {"exit_code": 2}}});
    let mut log = Log::in_turn();
    log.amend("a", delta("1%\r99%\r\n\x1b]0;title\x07\x1b[1;3"));
    let page =
        log.amend("a", delta("1m<b>\x1b[0;38;5;21m!\x1b[48;2;0;200;0m?\x1b[m\x1b[2J\0")).page();
    assert_eq!(page.texts("pre"), ["99%\n<b>!?\u{fffd}"]);
    assert_eq!([page.texts("fg1 bold"), page.texts("fg4 bg2")], [["<b>"], ["?"]]);
    assert_eq!(page.texts("aside"), ["Exit 2"]);
}

#[test]
fn long_output_keeps_its_ends_and_the_rest_can_be_loaded_however_it_came() {
    let lines: Vec<_> =
        (0..40).map(|part| format!("é <{part}> {}\n", " line".repeat(9)).repeat(200)).collect();
    let all = lines.concat();
    let ways: [Way; 5] = [
        |log, _, so_far| log.amend("a", json!({"content": content(&[so_far])})),
        |log, new, _| log.amend("a", json!({"_meta": {"terminal_output_delta": {"data": new}}})),
        |log, new, _| log.print(new),
        |log, new, _| log.output("s", "t", new.replace('\n', "\r\n")),
        |log, _, so_far| log.snapshot("t", so_far),
    ];
    for send in ways {
        let mut log = Log::in_turn();
        log.announce("a", json!({"content": [{"type": "terminal", "terminalId": "t"}]}));
        for count in 1..=lines.len() {
            send(&mut log, &lines[count - 1], &lines[..count].concat());
            log.amend("b", json!({"title": "Another", "rawOutput": "its own"}));
        }
        // The same id in a later turn is another call.
        log.end(TurnState::Completed)
            .start("Again")
            .announce("a", json!({"content": content(&["new"])}));
        let page = log.page();
        let shown = page.find("pre")[0];
        assert!(shown.text().contains("<39>") && shown.text().len() < 19_000);
        assert!(log.unfolded(shown) == all.trim_end());
        assert!(log.whole(shown.find("data-from")[0]).plain().unwrap() == all.trim_end());
    }
}

#[test]
fn a_terminal_shows_in_its_call_with_what_it_printed_before_and_how_it_ended() {
    let mut log = Log::in_turn();
    let terminal = json!([{"type": "terminal", "terminalId": "t"}]);
    log.print("early\n")
        .announce("a", json!({"rawInput": {"command": "make"}, "content": terminal}));
    log.print("late\n").wait(2500);
    log.note(Note::TerminalExited { terminal: "t".into(), code: Some(2), signal: None });
    let page =
        log.amend("a", json!({"status": "completed", "content": content(&["early\nlate"])})).page();
    assert_eq!(page.texts("pre"), ["make", "early\nlate"]);
    assert_eq!(page.texts("summary"), ["make Exit 2 2.5 s"]);
    assert_eq!(page.find(r#"data-status="failed""#).len(), 1);
}

#[test]
fn a_line_names_its_kind_and_its_file() {
    let at = json!([{"path": "/p/src/deep/a.rs", "line": 7}, {"path": "/p/b.rs"}]);
    for (title, words) in [
        ("/p/src/deep/a.rs", "Read deep/a.rs"),
        ("Read `a.rs` (7 - 9)", "Read a.rs (7 - 9)"),
        ("Look", "Look deep/a.rs"),
    ] {
        let call = json!({"title": title, "kind": "read", "status": "completed", "locations": at});
        let page = Log::in_turn().announce("a", call).page();
        assert_eq!(page.texts("summary"), [words]);
        assert_eq!(page.find(r#"data-kind="read""#).len(), 1);
        assert_eq!(page.find(r#"data-path="/p/src/deep/a.rs" data-line="7""#).len(), 2);
        assert_eq!(page.texts(r#"data-path="/p/b.rs""#), ["/p/b.rs"]);
    }
}

#[test]
fn a_call_has_one_entry_and_no_spinner_outlives_its_turn() {
    let running = json!({"title": "sleep", "status": "in_progress"});
    let mut log = Log::in_turn();
    log.amend("a", running.clone()).announce("a", running.clone()).notice("Retrying", "k", true);
    log.update("plan", json!({"entries": [{"content": "Wait", "status": "in_progress"}]}));
    assert_eq!(log.page().find("in_progress").len(), 3);
    log.end(TurnState::Completed).amend("a", running.clone()).announce("a", running.clone());
    log.amend("between turns", running.clone()).start("Again").amend("a", running.clone());
    let page = log.page();
    assert_eq!((page.find("entry tool").len(), page.find("in_progress").len()), (2, 0));
    assert_eq!(
        log.announce("a", running).page().find("entry tool").len(),
        3,
        "an id that is used anew"
    );
}

#[test]
fn a_line_that_is_printed_five_times_shows_five_times() {
    for key in ["terminal_output", "terminal_output_delta"] {
        let mut log = Log::in_turn();
        for _ in 0..5 {
            log.amend("a", json!({"_meta": {key: {"data": "PASS\n"}}}));
        }
        assert_eq!(log.page().texts("pre"), [["PASS"; 5].join("\n")]);
    }
}
