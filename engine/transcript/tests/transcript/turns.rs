//! Prompts, endings and notices, and frames that are out of place or malformed.

use atlas_protocol::{Ending, Note, Problem, Process, Source, TurnId, TurnState};
use serde_json::json;

use crate::log::{Log, page_of, transcript};

#[test]
fn a_prompt_is_plain_text_and_shown_once() {
    let mut log = Log::default();
    let prompt = json!({"prompt": [{"type": "text", "text": "**<b>**"}]});
    log.start("**<b>**")
        .json(Source::Client, json!({"id": 1, "method": "session/prompt", "params": prompt}));
    log.update("user_message_chunk", json!({"content": prompt["prompt"][0]}));
    let page = log
        .end(TurnState::Completed)
        .note(Note::TurnStarted { prompt: None, attachments: Vec::new() })
        .page();
    assert_eq!(page.entries(), ["**<b>**", "Started by the agent"]);
}

#[test]
fn an_ending_says_what_happened() {
    let process = |pid, command: &str| vec![Process { pid, command: command.to_owned() }];
    let problem = Problem { message: "It exited.".into(), detail: "\x1b[31m<oops>".into() };
    let ending = |state| Ending::new(state, None);
    for (ending, words) in [
        (
            Ending {
                killed: process(7, "make"),
                survivors: process(8, "sudo"),
                ..ending(TurnState::Stopped)
            },
            "Stopped Killedmake (7)Still running, and could not be killedsudo (8)",
        ),
        (Ending::new(TurnState::Failed, Some(problem)), "Failed It exited.<oops>"),
        (ending(TurnState::Interrupted), "Interrupted "),
        (ending(TurnState::Stalled), "Stalled "),
        (Ending { stop_reason: Some("odd".into()), ..ending(TurnState::Completed) }, "Ended odd"),
    ] {
        let state = format!(r#"data-state="{}""#, ending.state.name());
        assert_eq!(
            Log::in_turn().note(Note::TurnEnded(ending)).page().texts(&state),
            [format!("{words}Took 0.1 s")]
        );
    }
}

#[test]
fn updates_outside_a_turn_are_shown_in_order() {
    let mut log = Log::default();
    log.say("early").start("Go").think("hm").say("during").end(TurnState::Completed).say("late");
    assert_eq!(log.page().entries(), ["early", "Go", "Thinkinghm", "during", "late"]);
}

#[test]
fn a_new_message_id_begins_a_new_message() {
    let mut log = Log::default();
    for (id, text) in [("m", "a"), ("m", "b"), ("n", "c")] {
        log.update("agent_message_chunk", json!({"messageId": id, "content": {"text": text}}));
    }
    assert_eq!(log.page().entries(), ["ab", "c"]);
}

#[test]
fn replayed_history_is_not_shown_even_across_a_checkpoint() {
    let mut log = Log::in_turn();
    log.json(Source::Client, json!({"id": 2, "method": "session/load"})).say("old");
    log.json(Source::Agent, json!({"id": 2, "method": "fs/read_text_file"}));
    let settled = log.end(TurnState::Completed).folded().take_final().unwrap();
    log.announce("a", json!({})).json(Source::Agent, json!({"id": 2, "result": null})).say("late");
    log.json(Source::Client, json!({"id": 9, "method": "session/prompt"})).say("new");
    log.json(Source::Client, json!({"id": 3, "method": "session/load"})).restart().say("newer");
    assert_eq!(log.page().entries(), ["Go", "new", "newer"]);

    let mut resumed = transcript(&settled.checkpoint);
    log.0[5..].iter().for_each(|frame| resumed.fold(frame));
    assert_eq!(page_of(&mut resumed).entries(), ["new", "newer"]);
}

#[test]
fn flawed_lines_show_what_can_be_read() {
    let chunk = |text: &[u8], extra: &str| {
        let start = r#"{"method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","#;
        [start.as_bytes(), extra.as_bytes(), br#""content":{"text":""#, text, b"\"}}}}\r"].concat()
    };
    let deep =
        format!(r#""size":null,"big":1e999,"deep":{}{},"#, "[".repeat(9999), "]".repeat(9999));
    let mut log = Log::default();
    for line in [&b"Welcome!"[..], b"", b"[1]", b"null", b"\xff\0{", br#"{"method":7,"params":[]}"#]
    {
        for source in [Source::Agent, Source::Client, Source::Extension, Source::Atlas] {
            log.bytes(source, line);
        }
    }
    log.bytes(Source::Agent, chunk(br"a\ud83db\u0000", "")).update("from_the_future", json!({}));
    log.bytes(Source::Agent, chunk(b"c\xffd\0", "")).bytes(Source::Agent, chunk(b"e", &deep));
    log.announce(
        "a",
        json!({"title": "t", "status": 7, "kind": null, "locations": [{"line": null}]}),
    );
    assert_eq!(log.page().entries(), ["a�b�c�d�e", "t Not finished"]);
}

#[test]
fn a_huge_chunk_is_cut_short_with_a_link_to_its_frame() {
    let page = Log::in_turn().say(&"word ".repeat(250_000)).say("after").page();
    let entries = page.entries();
    assert!(entries[1].starts_with("word word") && entries[1].len() < 20_000);
    assert_eq!(entries[2], "after");
    let href = r#"href="/api/conversations/00000000-0000-0000-0000-000000000000/frames/2""#;
    assert_eq!(page.find(href).len(), 1);
}

#[test]
fn a_turn_has_its_times_and_its_id_and_every_stop_reason_has_words() {
    let mut log = Log(Vec::new(), 5000);
    log.start("Go").say("a").wait(62_000).end(TurnState::Completed);
    log.0.iter_mut().for_each(|frame| frame.turn = Some(TurnId(Default::default())));
    let page = log.page();
    let times: Vec<_> = page.find("data-at").iter().map(|it| it.attribute("data-at")).collect();
    assert_eq!((times, page.texts("took")), (vec!["5000", "67000"], vec!["Took 1 min 2 s".into()]));
    assert_eq!((page.find("data-turn").len(), page.find(r#"0000#e1""#).len()), (3, 1));
    for reason in ["max_tokens", "max_turn_requests", "refusal", "cancelled"] {
        let ending = Ending::new(TurnState::Completed, None);
        let ending = Ending { stop_reason: Some(reason.into()), ..ending };
        let words = Log::in_turn().note(Note::TurnEnded(ending)).page().texts("remark").concat();
        assert!(words.contains(" The ") && !words.contains(reason), "{words}");
    }
}

#[test]
fn a_plan_and_a_keyed_notice_are_replaced_within_their_turn_only() {
    let plan = |status| json!({"entries": [{"content": "Test", "status": status}]});
    let mut log = Log::in_turn();
    log.update("plan", plan("pending")).notice("Retrying", "k", true);
    let update = json!({"sessionUpdate": "agent_message_chunk", "content": {"text": "*a*"}});
    log.json(Source::Extension, json!({"event": "update", "update": update}));
    log.notice("Recovered", "k", false).update("plan", plan("completed")).say("b");
    assert_eq!(log.page().find("in_progress").len(), 0);
    log.end(TurnState::Completed).start("More").notice("Again", "k", false);
    assert_eq!(
        log.page().entries(),
        ["Go", "Plan 1 of 1 doneTest", "Recovered", "ab", "More", "Again"]
    );
}
