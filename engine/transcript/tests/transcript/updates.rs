//! Plans, notices, compaction, and changes of mode and model.

use atlas_protocol::{Seq, Source};
use serde_json::{Value, json};

use crate::log::Log;

fn text(words: &str) -> Value {
    json!({"content": {"type": "text", "text": words}})
}

#[test]
fn plans_are_replaced_and_removed_by_their_ids_and_the_latest_is_pinned() {
    let steps = json!([{"content": "Build", "status": "completed"}, {"content": "Test", "status": "in_progress"}]);
    let mut log = Log::in_turn();
    log.update(
        "plan_update",
        json!({"plan": {"planId": "a", "type": "markdown", "content": "**Why**"}}),
    );
    log.update("plan_update", json!({"plan": {"planId": "b", "entries": [{"content": "Build"}]}}));
    log.update("plan_update", json!({"plan": {"planId": "b", "entries": steps}}));
    assert_eq!(log.page().entries(), ["Go", "Plan Why", "Plan 1 of 2 doneBuildTest"]);
    assert_eq!(log.folded().pins().plan, Some((Seq(3), "Plan · 1 of 2 done · Test".into())));
    log.update("plan_removed", json!({"planId": "b"}));
    assert_eq!(log.page().entries(), ["Go", "Plan Why"]);
    assert_eq!(log.folded().pins().plan, None);
}

#[test]
fn a_notice_has_its_severity_and_a_later_word_of_the_user_is_no_echo() {
    let mut log = Log::in_turn();
    log.update(
        "notice",
        json!({"severity": "error", "title": "<Quota>", "description": "Used up"}),
    );
    log.update("user_message_chunk", text("Go"))
        .say("a")
        .update("user_message_chunk", text("Stop"));
    let page = log.page();
    assert_eq!(page.texts(r#"data-level="error""#), ["<Quota> Used up"]);
    assert_eq!(page.texts("interjection"), ["Stop"]);
}

#[test]
fn a_compaction_is_one_line_that_opens_on_its_summary() {
    let mut log = Log::in_turn();
    log.update(
        "compaction_summary_chunk",
        json!({"compactionId": "c", "content": {"text": "So "}}),
    );
    log.update(
        "compaction_summary_chunk",
        json!({"compactionId": "c", "content": {"text": "far"}}),
    );
    assert_eq!(log.page().entries()[1], "Compacting the contextSo far");
    let done = json!({"compactionId": "c", "status": "completed", "summary": [{"text": "*All*"}]});
    assert_eq!(
        log.update("compaction_update", done).page().entries()[1..],
        ["Compacted the contextAll"]
    );
}

#[test]
fn a_change_of_mode_or_model_gets_one_line_and_putting_it_back_after_a_resume_none() {
    let models = |current| {
        let options = json!([{"group": "g", "options": [{"value": "l", "name": "Large"}]}]);
        json!({"configOptions": [{"id": "m", "category": "model", "currentValue": current, "options": options}]})
    };
    let mut opened = models("s");
    opened["modes"] =
        json!({"currentModeId": "d", "availableModes": [{"id": "p", "name": "Plan"}]});
    let mut log = Log::default();
    for _ in 0..2 {
        log.restart().reply(Source::Agent, 1, opened.clone());
        log.request(Source::Client, 2, "session/set_mode", json!({"modeId": "p"}));
        log.update("config_option_update", models("s")).reply(Source::Agent, 2, json!({}));
        log.update("current_mode_update", json!({"currentModeId": "p"}));
        log.request(Source::Client, 3, "session/set_config_option", json!({"configId": "m"}));
        log.update("config_option_update", models("l")).reply(Source::Agent, 3, models("l"));
    }
    assert_eq!(log.page().entries(), ["Mode changed to Plan", "Model changed to Large"]);
}
