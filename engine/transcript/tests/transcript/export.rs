//! The transcript as a Markdown file.

use atlas_protocol::{Source, TurnState};
use atlas_transcript::MarkdownExport;
use serde_json::json;

use crate::log::{Log, content};

pub fn exported(log: &Log) -> String {
    let (mut export, mut text) = (MarkdownExport::default(), String::new());
    log.0.iter().for_each(|frame| export.fold(frame, &mut text));
    export.finish(&mut text);
    text
}

#[test]
fn the_export_has_messages_as_written_and_each_call_once() {
    let call = json!({"toolCallId": "a", "rawInput": {"command": "cat `f`"}});
    let mut log = Log::in_turn();
    log.json(Source::Client, json!({"id": 1, "method": "session/load"})).say("replayed");
    log.json(Source::Agent, json!({"id": 1, "result": {}}));
    log.json(Source::Client, json!({"id": 2, "method": "session/prompt"})).think("Hm.");
    log.ask(json!(0), call.clone()).announce("a", call).say("<b>One").choose(json!(0), "yes");
    log.amend("a", json!({"status": "completed", "content": content(&["a\n```\n\x1b[1mb"])}));
    log.say(" *two*").announce("b", json!({"title": "Wait"})).end(TurnState::Stopped);
    log.amend("b", json!({"status": "completed"})).say("Late");

    let blocks = [
        "## User\n\nGo\n\n## Agent",
        "<details><summary>Thinking</summary>\n\nHm.\n\n</details>",
        "**Permission requested:** `` cat `f` ``",
        "<b>One *two*",
        "**Permission: Allow once** `` cat `f` ``",
        "**Tool:** `` cat `f` `` (Done)\n\n````\na\n```\nb\n````",
        "**Tool:** `Wait` (Stopped)",
        "**Stopped**",
        "Late\n\n",
    ];
    assert_eq!(exported(&log), blocks.join("\n\n"));
}

#[test]
fn the_export_has_terminals_forms_and_plans() {
    let mut log = Log::in_turn();
    let terminal = json!([{"type": "terminal", "terminalId": "t"}]);
    log.announce("a", json!({"title": "make", "content": terminal})).print("built\n");
    log.amend("a", json!({"status": "completed"}));
    log.request(Source::Agent, 1, "elicitation/create", crate::forms::form());
    log.reply(Source::Client, 1, json!({"action": "accept", "content": {"size": "l"}}));
    log.update("plan_update", json!({"plan": {"planId": "p", "content": "1. Test"}}));
    let blocks = [
        "## User\n\nGo\n\n## Agent",
        "**Tool:** `make` (Done)\n\n```\nbuilt\n```",
        "**The agent asks:** <Tell> me",
        "**Answered**\n- size: Large",
        "**Plan**\n\n1. Test\n\n",
    ];
    assert_eq!(exported(&log), blocks.join("\n\n"));
}

#[test]
fn a_block_that_a_text_leaves_open_is_closed_after_it() {
    let long =
        format!("1. a\n   ```\n{}   ```\n\n~~~~\n{}", "   b\n".repeat(2000), "c\n".repeat(4000));
    for (text, closers) in [
        ("```rust\nlet a", "\n```"),
        ("````\n```\n", "````"),
        ("$$\na", "\n$$"),
        ("<!-- a", "\n-->"),
        ("<details>\n\n```\na", "\n```\n\n</details>"),
        (&long, "~~~~"),
        ("```\na\n```", ""),
        ("> ```\n> a", ""),
    ] {
        let mut log = Log::default();
        log.start(text).say(&text[..2]).say(&text[2..]).end(TurnState::Stopped);
        let closed = [text, closers].concat();
        let expected = format!("## User\n\n{closed}\n\n## Agent\n\n{closed}\n\n**Stopped**\n\n");
        assert_eq!(exported(&log), expected);
    }
}
