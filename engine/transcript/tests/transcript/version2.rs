//! Version 2 of ACP, in the shapes that Claude and Codex send.

use atlas_protocol::{Source, TurnState};
use atlas_transcript::frame_summary;
use serde_json::{Value, json};

use crate::{
    export::exported,
    log::{Log, blocks, content},
};

pub fn patch() -> Value {
    let text = "diff --git /p/a.rs /p/a.rs\n--- /p/a.rs\n+++ /p/a.rs\n@@ -7,2 +9,2 @@\n one\n--- two\n+2\n\
                @@ -20 +22 @@\n-a\n+b\n\\ No newline at end of file\n\
                diff --git /p/new /p/new\nnew file mode 100644\n--- /dev/null\n+++ /p/new\n@@ -0,0 +1 @@\n+é\r\n";
    let changes = json!([
        {"operation": "move", "oldPath": "/p/b", "path": "/p/c"},
        {"operation": "add", "path": "/p/new"},
        {"operation": "modify", "path": "/p/a.rs"},
    ]);
    json!({"type": "diff", "changes": changes, "patch": {"format": "git_patch", "text": text}})
}

pub fn request(title: &str, subject: Value) -> Value {
    let options = json!([{"optionId": "yes", "name": "Yes", "kind": "allow_once"}]);
    json!({"sessionId": "s", "title": title, "subject": subject, "options": options})
}

fn ask(log: &mut Log, request: Value) -> &mut Log {
    log.request(Source::Agent, 0, "session/request_permission", request)
}

#[test]
fn a_terminals_bytes_are_joined_however_they_are_split() {
    let bytes = "é 🦀\r\n1%\r99%\r\nend".as_bytes();
    for size in 1..5 {
        let mut log = Log::in_version_2();
        log.run("s", "a", "make").snapshot("a", "replaced\r\n").snapshot("a", "");
        bytes.chunks(size).fold(&mut log, |log, chunk| log.output("s", "a", chunk));
        let page = log.exit("s", "a", 3).page();
        assert_eq!(page.texts("pre"), ["make", "é 🦀\n99%\nend"]);
        assert_eq!(page.texts("summary"), ["make Exit 3"]);
        assert!(exported(&log).contains("(Exit 3)\n\n```\né 🦀\n99%\nend\n```"));
        assert_eq!(log.found("é 🦀").len(), 1);
    }
}

#[test]
fn a_command_says_that_it_went_to_the_background_until_it_ends() {
    let listed =
        json!({"state": "running", "background": [{"type": "terminal", "terminalId": "a"}]});
    // Claude completes the call, and Codex leaves it running.
    for status in ["completed", "in_progress"] {
        let mut log = Log::in_version_2();
        log.run("s", "a", "serve").amend("a", json!({"status": status}));
        log.update("state_update", listed.clone());
        assert_eq!(log.page().texts("summary"), ["serve In the background"]);
        let mut outlives = Log(log.0.clone(), 0);
        outlives.end(TurnState::Completed).output("s", "a", "late").exit("s", "a", 0);
        assert_eq!(outlives.page().texts("summary"), ["serve Went to the background"]);
        assert!(exported(&outlives).contains("`serve` (Went to the background)"));
        assert_eq!(log.exit("s", "a", 0).page().texts("summary"), ["serve"]);
    }
}

#[test]
fn a_patch_is_a_numbered_diff_for_each_file() {
    let mut log = Log::in_version_2();
    let page =
        log.amend("a", json!({"title": "Edit", "kind": "edit", "content": [patch()]})).page();
    assert_eq!(page.texts(r#"class="file""#), ["/p/a.rs", "/p/newNew file", "/p/cMoved from /p/b"]);
    let first = " one\n--- two\n+2\n⋯\n-a\n+b\n\\ No line break at the end\n";
    assert_eq!(page.texts("pre"), [first, "+é\n"]);
    assert_eq!(page.texts(r#"data-old="8""#), ["--- two\n"]);
    assert_eq!(page.texts(r#"data-line="22""#), ["+b\n"]);
    assert_eq!(page.texts("aside"), ["+3 −2"]);
}

#[test]
fn the_rest_of_a_long_patch_can_be_loaded() {
    let lines: String = (0..3500).map(|line| format!("+{line}\n")).collect();
    let mut diff = patch();
    diff["patch"]["text"] = format!("diff --git /p/new /p/new\n@@ -0,0 +1,3500 @@\n{lines}").into();
    let mut log = Log::in_version_2();
    let page = log.amend("a", json!({"content": [diff]})).page();
    assert!(page.texts("pre")[0].len() < lines.len());
    assert!(log.unfolded(page.find("pre")[0]) == lines);
}

#[test]
fn a_request_shows_its_title_its_reason_and_any_kind_of_subject() {
    let call = json!({"toolCallId": "a", "title": "rm x", "rawInput": {"command": "rm x"}});
    for (title, subject, words) in [
        ("Run it?", json!({"type": "tool_call", "toolCall": call}), "Run it?Whyrm x"),
        ("rm x", json!({"type": "tool_call", "toolCall": call}), "Run a commandWhyrm x"),
        ("Go?", json!({"type": "command", "command": "ls", "cwd": "/p"}), "lscwd: /p"),
        ("Go?", json!({"type": "_network", "host": "a.example"}), "host: a.example"),
        ("Go on?", Value::Null, "Permission needed Go on?Why"),
    ] {
        let (mut log, mut request) = (Log::in_version_2(), request(title, subject));
        request["description"] = "*Why*".into();
        let shown = ask(&mut log, request).page().texts("request permission").concat();
        assert!(shown.contains(words) && shown.contains(title), "{shown}");
        assert_ne!(frame_summary(log.0.last().unwrap()), "");
    }
}

#[test]
fn an_approved_command_is_one_line() {
    let mut log = Log::in_version_2();
    let subject = json!({"type": "tool_call", "toolCall": {"toolCallId": "a"}});
    ask(log.run("s", "a", "ls"), request("Run it?", subject)).choose(json!(0), "yes");
    assert_eq!(log.output("s", "a", "x").exit("s", "a", 0).page().entries(), ["Go", "ls Yeslsx"]);
}

#[test]
fn a_whole_message_adds_to_its_chunks_or_replaces_them() {
    let whole = |text| json!({"messageId": "m", "content": blocks(text)});
    let mut log = Log::in_version_2();
    log.update("agent_thought", json!({"messageId": "t", "content": blocks("Hm")}));
    log.say_in("s", "m", "One").update("agent_message", whole("One two")).say_in("s", "m", ".");
    log.amend("a", json!({"title": "Read"})).update("agent_message", whole("One two."));
    log.update("agent_message", json!({"messageId": "m"}));
    assert_eq!(log.page().entries(), ["Go", "ThinkingHm", "One two.", "Read"]);
    assert_eq!(log.told().0, "One two.");
    log.update("agent_message", whole("Three")).say_in("s", "m", "!");
    assert_eq!(log.page().entries()[2..], ["Read", "Three!"]);
    assert_eq!([log.found("One").len(), log.found("Three!").len()], [0, 1]);
    log.update("agent_message", json!({"messageId": "m", "content": null}));
    assert_eq!(log.page().entries()[2..], ["Read"]);
}

#[test]
fn content_comes_in_chunks_and_a_call_can_pause_and_be_cancelled() {
    let mut log = Log::in_version_2();
    for text in ["one ", "one ", "two"] {
        log.update(
            "tool_call_content_chunk",
            json!({"toolCallId": "a", "content": content(&[text])[0]}),
        );
    }
    let page = log.amend("a", json!({"title": "Work", "status": "paused"})).page();
    assert_eq!(page.entries()[1..], ["Work Pausedone one two"]);
    let page = log.amend("a", json!({"status": "cancelled", "content": content(&["no"])})).page();
    assert_eq!(page.entries()[1..], ["Work Stoppedno"]);
}

#[test]
fn an_id_that_a_later_turn_uses_anew_is_another_call() {
    let mut log = Log::in_version_2();
    log.run("s", "a", "one").end(TurnState::Completed).start("Again").exit("s", "a", 0);
    assert_eq!(log.run("s", "a", "two").page().texts("what"), ["one", "two"]);
}

#[test]
fn a_plan_is_rendered_once_and_whole_while_it_is_asked_about_and_after() {
    let plan = format!("# Steps\n\n{}*Last*", "A step.\n\n".repeat(3000));
    let update = json!({"plan": {"planId": "p", "type": "markdown", "content": plan}});
    let assert_once = |log: &Log, class: &str| {
        let page = log.page();
        // The line of a call is hidden while its request stands for it.
        let shown = page.0.values().filter(|entry| entry.find("asking").is_empty());
        let text: String = shown.map(|entry| entry.text()).collect();
        assert_eq!((text.matches("Last").count(), text.matches('*').count()), (1, 0));
        assert!(page.texts(class).concat().contains("Last"));
    };
    let subject = |input: Value| {
        let call =
            json!({"toolCallId": "a", "kind": "switch_mode", "rawInput": input, "content": []});
        request("Ready?", json!({"type": "tool_call", "toolCall": call}))
    };
    let mut claude = Log::in_version_2();
    claude.amend("a", json!({"title": "Approve Plan", "kind": "switch_mode"}));
    claude.amend("a", json!({"rawInput": {"plan": plan}, "content": content(&[&plan])}));
    assert_once(ask(&mut claude, subject(json!({}))), "request permission");
    claude.choose(json!(0), "yes").amend("a", json!({"status": "completed"}));
    assert_once(claude.update("plan_update", update.clone()), "entry plan");
    assert_eq!(exported(&claude).matches("Last").count(), 1);

    let mut codex = Log::in_version_2();
    codex.update("plan_update", update);
    assert_once(ask(&mut codex, subject(json!({"plan": plan}))), "request permission");
    assert_once(codex.choose(json!(0), "yes"), "entry plan");
}
