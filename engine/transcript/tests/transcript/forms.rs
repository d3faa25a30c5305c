//! An agent's questions.

use atlas_protocol::{Note, Patch, Seq, Source, TurnState};
use serde_json::{Value, json};

use crate::{
    export::exported,
    log::{Log, page_of, transcript},
};

pub fn form() -> Value {
    let properties = json!({
        "name": {"type": "string", "title": "<Name>", "description": "In full", "default": "\"Al\""},
        "size": {"type": "string", "default": "l", "oneOf": [
            {"const": "s", "title": "Small"}, {"const": "l", "title": "Large"},
        ]},
        "count": {"type": "integer", "minimum": 1, "maximum": 9, "default": 3},
        "urgent": {"type": "boolean", "default": true},
        "colours": {"type": "array", "items": {"enum": ["red", "blue"]}, "default": ["blue"]},
        "shape": {"type": "hologram"},
    });
    let schema = json!({"properties": properties, "required": ["name", "urgent", "colours"]});
    json!({"mode": "form", "message": "<Tell> me", "requestedSchema": schema})
}

pub fn visit(url: &str) -> Value {
    json!({"mode": "url", "message": "Log in", "url": url, "elicitationId": "v"})
}

fn asked(params: Value) -> Log {
    let mut log = Log::in_turn();
    log.request(Source::Agent, 1, "elicitation/create", params);
    log
}

#[test]
fn a_form_has_a_control_for_each_field_with_its_default() {
    let page = asked(form()).page();
    let values =
        |words| page.find(words).iter().map(|it| it.attribute("value")).collect::<Vec<_>>();
    assert_eq!(values("checked"), ["l", "true", "blue"]);
    assert_eq!(values(r#"required="""#), ["&quot;Al&quot;"], "a box may be left unticked");
    assert_eq!(values(r#"min="1" max="9""#), ["3"]);
    assert_eq!(
        page.texts("small"),
        ["In full", "From 1 to 9.", "Atlas cannot show a field of this kind."]
    );
}

#[test]
fn an_open_form_gets_no_patch_and_a_closed_one_says_what_was_answered() {
    let mut log = asked(form());
    let patches = log.say("More").announce("a", json!({})).folded().patches_since(Seq(2));
    assert_eq!(patches.len(), 2);
    assert!(patches.iter().all(|patch| matches!(patch, Patch::Put(entry) if entry.id > Seq(2))));
    let content = json!({"name": "<i>", "size": "s", "urgent": false, "colours": ["red", "blue"]});
    let page = log.reply(Source::Client, 1, json!({"action": "accept", "content": content})).page();
    assert_eq!(page.texts("dd"), ["<i>", "Small", "No", "red, blue"]);
    assert_eq!(
        (page.texts("verdict"), page.find("form").len()),
        (vec!["<i> · Small · No · red, blue".into()], 0)
    );
    for (result, words) in [
        (json!({"action": "decline"}), "Declined"),
        (json!({"action": "cancel"}), "Cancelled"),
        (Value::Null, "Request withdrawn"),
    ] {
        assert_eq!(asked(form()).reply(Source::Client, 1, result).page().texts("verdict"), [words]);
    }
}

#[test]
fn an_address_shows_whole_with_its_true_host_and_only_the_web_is_linked() {
    let mut log = asked(visit("https://bank.example@bаnk.example/a?b=<c>"));
    let page = log.page();
    assert_eq!(page.texts("address"), ["https://bank.example@b%D0%B0nk.example/a?b=<c>"]);
    assert_eq!(page.find("address")[0].find("strong")[0].text(), "b%D0%B0nk.example");
    assert_eq!(page.texts(r#"href="https"#), ["Open the link"]);
    log.reply(Source::Client, 1, json!({"action": "accept"}));
    assert_eq!(log.page().texts("verdict"), ["Opened"]);
    log.json(
        Source::Agent,
        json!({"method": "elicitation/complete", "params": {"elicitationId": "v"}}),
    );
    assert_eq!(log.page().texts("verdict"), ["Completed"]);
    assert_eq!(asked(visit("javascript:alert(1)")).page().find("_blank").len(), 0);
}

#[test]
fn an_option_shows_its_preview() {
    let meta = json!({"_claude/askUserQuestionOption": {"preview": "+--+\n|<a>|"}});
    let field =
        json!({"type": "string", "oneOf": [{"const": "Grid", "_meta": meta}, {"const": "List"}]});
    let schema = json!({"properties": {"question_0": field}});
    let page = asked(json!({"mode": "form", "requestedSchema": schema})).page();
    assert_eq!(page.texts("preview"), ["+--+\n|<a>|"]);
}

#[test]
fn a_form_that_outlives_turns_stays_open_and_pinned_from_any_checkpoint() {
    let mut log = Log::in_version_2();
    log.request(Source::Agent, 1, "elicitation/create", form());
    let request = Seq(log.0.len() as u64);
    for _ in 0..2 {
        let stored = log.end(TurnState::Completed).folded().take_final().unwrap().checkpoint;
        log.note(Note::StillAsking { request });
        let (mut resumed, note) = (transcript(&stored), log.0.last().unwrap());
        resumed.fold(note);
        assert_eq!(resumed.pins().request, Some(note.seq));
        for page in [log.page(), page_of(&mut resumed)] {
            assert_eq!(page.find(&format!(r#"form data-request="{request}""#)).len(), 1);
            assert_eq!(page.find("verdict").len(), 0);
        }
        log.start("More");
    }
    log.reply(Source::Client, 1, json!({"action": "accept", "content": {"size": "l"}}));
    assert_eq!(log.page().texts("verdict"), ["Large"]);
    assert_eq!(log.folded().pins().request, None);
    let text = exported(&log);
    assert!(text.contains("- size: Large") && !text.contains("withdrawn"), "{text}");
}

#[test]
fn a_form_that_outlived_its_turn_is_withdrawn_with_its_run() {
    let mut log = Log::in_version_2();
    log.request(Source::Agent, 1, "elicitation/create", form());
    let request = Seq(log.0.len() as u64);
    log.end(TurnState::Completed).note(Note::StillAsking { request }).restart();
    assert_eq!(log.page().texts("verdict"), ["Request withdrawn"]);
}

#[test]
fn omps_plan_is_rendered_once_and_whole_in_its_form_and_after_it() {
    let message = "Approve plan \"a\" and start implementation?\n\n# Steps\n…";
    let schema = json!({"properties": {"value": {"type": "string", "enum": ["Approve"]}}});
    let mut log = Log::in_turn();
    log.update("plan_update", json!({"plan": {"planId": "p", "content": "# Steps\n\n*Last*"}}));
    log.request(
        Source::Agent,
        1,
        "elicitation/create",
        json!({"message": message, "requestedSchema": schema}),
    );
    assert_eq!(log.page().texts("legend"), ["Your answer"]);
    assert!(log.page().texts("form")[0].contains("StepsLast"));
    assert_eq!(log.page().entries().concat().matches("Steps").count(), 1);
    let page = log.reply(Source::Client, 1, json!({"action": "accept"})).page();
    assert_eq!(page.texts("entry plan"), ["Plan StepsLast"]);
    assert_eq!(page.entries().concat().matches("Steps").count(), 1);
}
