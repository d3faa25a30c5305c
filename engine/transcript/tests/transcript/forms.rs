//! An agent's questions.

use atlas_protocol::{Patch, Seq, Source};
use serde_json::{Value, json};

use crate::log::Log;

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
    assert_eq!((page.texts("verdict"), page.find("form").len()), (vec!["Answered".into()], 0));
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
