//! Damaged frames, Markdown and escapes: every viewer still gets the same page, and an inert one.

use atlas_fuzz::{Rng, fuzz, mutate, pick};
use atlas_protocol::{Note, Seq, Source, TurnState};
use atlas_transcript::{FullText, TextRef};
use serde_json::json;

use crate::{
    documents::{chunks, noise, ordinary},
    dom::{Dom, parse},
    log::{Log, blocks, content},
    markdown::{assert_inert, has_safe_scheme, streamed},
};

const ESCAPES: &str = "a\x1b[1;31mb\x1b[38;5;200mé\x1b[48;2;1;2;3m<c>\x1b[38:2::1:2:3m\r\n\
                       \x1b]8;;http://a\x07d\x1b]0;t\x1b\\\x1bPq\x1b\\\x1b[2K\re\x08\x1b[0m";

fn damaged(rng: &mut Rng, text: &str) -> String {
    String::from_utf8_lossy(&mutate(rng, text)).into()
}

/// One of each frame that the transcript reads.
fn samples() -> Log {
    let diff = json!({"type": "diff", "path": "/a.rs", "oldText": "a\nb\n", "newText": "a\né"});
    let link = json!({"type": "resource_link", "uri": "https://example.com/a", "name": "a"});
    let call = json!({
        "title": "Edit", "kind": "edit", "status": "pending", "rawInput": {"command": "ls"},
        "locations": [{"path": "/a.rs", "line": 1}],
        "content": [diff, {"type": "content", "content": link}],
    });
    let mut log = Log::in_turn();
    log.think("Hm.").say("**One** [a](http://a)").announce("a", call);
    log.ask(json!("p"), json!({"toolCallId": "a", "title": "Edit"})).choose(json!("p"), "yes");
    log.amend("a", json!({"status": "completed", "content": content(&[ESCAPES])}));
    log.amend("b", json!({"status": "failed", "rawOutput": {"output": "no"}}));
    log.update("agent_message_chunk", json!({"content": link})).notice("Retrying", "key", true);
    log.update("plan", json!({"entries": [{"content": "Step", "status": "pending"}]}));
    let image =
        json!({"type": "image", "mimeType": "image/png", "data": "AAAA", "uri": "http://a"});
    log.update("agent_message_chunk", json!({"content": image})).print(ESCAPES);
    log.amend("b", json!({"content": [{"type": "terminal", "terminalId": "t"}]}));
    log.request(Source::Agent, 7, "elicitation/create", crate::forms::form());
    log.request(Source::Agent, 8, "elicitation/create", crate::forms::visit("https://a.example/é"));
    log.reply(Source::Client, 7, json!({"action": "accept", "content": {"name": "a"}}));
    log.update("compaction_update", json!({"status": "completed", "summary": [{"text": "*a*"}]}));
    log.update("plan_update", json!({"plan": {"planId": "p", "content": "# A", "path": "/a"}}));
    log.end(TurnState::Stopped).restart();
    log.json(Source::Client, json!({"id": 1, "method": "session/load"})).say("replayed");
    log.json(Source::Agent, json!({"id": 1, "result": {}})).say("Late");
    add_version_2(&mut log);
    log
}

fn add_version_2(log: &mut Log) {
    log.start("Go").request(Source::Client, 2, "session/prompt", json!({"sessionId": "s"}));
    log.run("s", "c", "ls").output("s", "c", ESCAPES).snapshot("c", ESCAPES).steer("Left");
    log.update(
        "state_update",
        json!({"state": "running", "background": [{"type": "terminal", "terminalId": "c"}]}),
    );
    log.update("user_message", json!({"messageId": "u", "content": blocks("Go")}));
    log.update(
        "tool_call_content_chunk",
        json!({"toolCallId": "d", "content": crate::version2::patch()}),
    );
    let request = crate::version2::request("Run?", json!({"type": "command", "command": "ls"}));
    log.request(Source::Agent, 3, "session/request_permission", request);
    crate::subagents::assign(log.subagent("a", Some("Count"), None), "a", "Count *them*");
    log.run("a", "c", "ls").exit("a", "c", 1).say_in("a", "m", "**One** [a](http://a)");
    log.subagent("a", None, Some("end_turn")).say_in("s", "m", "One");
    log.update("agent_message", json!({"messageId": "m", "content": blocks("Two")}));
    log.request(Source::Agent, 4, "elicitation/create", crate::forms::form());
    let request = Seq(log.0.len() as u64);
    log.end(TurnState::Completed).note(Note::StillAsking { request }).start("Again");
    crate::failures::report(crate::failures::report(log, "active", None), "systemError", Some(1));
    log.cancel().say("High demand.").fail("High demand.");
}

fn assert_nothing_runs(page: &Dom) {
    for element in page.find("") {
        let active = "script style iframe object embed link meta base";
        assert!(active.split(' ').all(|name| name != element.name()), "{}", element.tag());
        let pieces: Vec<_> = element.tag().split('"').collect();
        for pair in pieces.chunks(2) {
            assert!(!pair[0].contains(" on") && !pair[0].contains(" action"), "{}", element.tag());
            let is_own =
                || pair[1].starts_with("/api/conversations/") || pair[1].starts_with("/c/");
            assert!(!pair[0].ends_with("src=") || is_own(), "{}", element.tag());
            let is_safe = || is_own() || has_safe_scheme(pair[1]);
            assert!(!pair[0].ends_with("href=") || is_safe(), "{}", element.tag());
        }
    }
}

#[test]
fn fuzz_frames() {
    fuzz(200, |rng| {
        let mut log = samples();
        for _ in 0..rng.usize(..4) {
            let [a, b] = [(); 2].map(|()| rng.usize(..log.0.len()));
            (log.0[a].from, log.0[a].body) = (log.0[b].from, log.0[b].body.clone());
        }
        for frame in &mut log.0 {
            if rng.bool() {
                frame.body = mutate(rng, &frame.body);
            }
        }
        assert_nothing_runs(&log.page());
        let (first, piece) = (rng.usize(..log.0.len()), rng.usize(..8));
        let mut whole = FullText::new(TextRef { first: log.0[first].seq, last: Seq(0), piece });
        log.0[first..].iter().all(|frame| whole.fold(frame));
        whole.html(rng.usize(..9), rng.usize(..99)).inspect(|html| drop(parse(html)));
        crate::export::exported(&log);
        log.told();
        log.found("");
        crate::task_output::latest(&Log(log.0.split_off(first), 0));
    });
}

#[test]
fn fuzz_markdown() {
    fuzz(60, |rng| {
        let source: fn(&mut Rng) -> String = *pick(rng, &[ordinary, noise]);
        let text = source(rng);
        let text = (0..rng.usize(1..8)).fold(text, |text, _| damaged(rng, &text));
        let page = streamed(&[&text]);
        assert_eq!(streamed(&chunks(rng, &text)), page, "{text:?}");
        page.0.values().for_each(|entry| assert_inert(entry, &[]));
    });
}

#[test]
fn fuzz_escapes_in_a_message_and_in_growing_output() {
    fuzz(200, |rng| {
        let text = damaged(rng, ESCAPES);
        let pieces = chunks(rng, &text);
        assert_eq!(streamed(&pieces), streamed(&[&text]), "{text:?}");
        let mut log = Log::in_turn();
        for count in 1..=pieces.len() {
            log.amend("a", json!({"content": content(&[&pieces[..count].concat()])}));
        }
        let page = log.end(TurnState::Completed).page();
        assert_nothing_runs(&page);
        assert!(!page.entries().concat().contains('\x1b'), "{text:?}");
    });
}
