//! Damaged frames, Markdown and escapes: every viewer still gets the same page, and an inert one.

use atlas_fuzz::{Rng, fuzz, mutate, pick};
use atlas_protocol::{Seq, Source, TurnState};
use atlas_transcript::{FullText, TextRef};
use serde_json::json;

use crate::{
    documents::{chunks, noise, ordinary},
    dom::{Dom, parse},
    log::{Log, content},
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
    log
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
