//! Opening, resuming and losing a session.

use atlas_model::timing::REPLAY_QUIET;

use super::*;

fn options(model: &str, effort: &str) -> Value {
    json!([{"id": "model", "currentValue": model}, {"id": "effort", "currentValue": effort}])
}

#[test]
fn a_new_run_restores_what_the_agent_changed_itself_before_the_prompt() {
    let mut rig = Rig::new();
    let defaults = json!({"sessionId": "s", "modes": {"currentModeId": "ask"}, "configOptions": options("small", "low")});
    rig.start(json!({}));
    rig.answer("session/new", defaults.clone());
    rig.prompt();
    rig.update(json!({"sessionUpdate": "current_mode_update", "currentModeId": "plan"}));
    rig.update(
        json!({"sessionUpdate": "config_option_update", "configOptions": options("large", "low")}),
    );
    rig.complete(Vec::new());
    rig.exit(Cause::Exited(0));
    rig.restart();

    rig.received.clear();
    rig.prompt();
    rig.start(json!({"loadSession": true}));
    rig.update(json!({"sessionUpdate": "current_mode_update", "currentModeId": "ask"}));
    rig.answer("session/load", defaults);
    rig.wait(REPLAY_QUIET);
    // The model brings its own default effort.
    rig.answer("session/set_config_option", json!({"configOptions": options("large", "high")}));
    rig.answer("session/set_config_option", json!({"configOptions": options("large", "low")}));
    assert!(rig.sent("session/prompt").is_empty());
    rig.answer("session/set_mode", json!({}));
    let values: Vec<_> =
        rig.sent("session/set_config_option").iter().map(|set| &set["params"]["value"]).collect();
    assert_eq!(values, ["large", "low"]);
    assert_eq!(rig.sent("session/set_mode")[0]["params"]["modeId"], "plan");
    assert_eq!(rig.sent("session/prompt").len(), 1);
}

#[test]
fn a_session_that_was_never_prompted_is_replaced_without_a_word() {
    let mut rig = Rig::ready();
    rig.exit(Cause::Exited(0));
    rig.prompt();
    rig.start(json!({"sessionCapabilities": {"resume": {}}}));
    rig.respond("session/resume", "error", json!({"code": -32002, "message": "no such session"}));
    rig.answer("session/new", json!({"sessionId": "second"}));
    assert_eq!(rig.sent("session/prompt")[0]["params"]["sessionId"], "second");
    assert!(!rig.machine.saved().activity.context_lost);
}

#[test]
fn lost_context_fails_the_turn_and_only_a_person_starts_afresh() {
    let (mut rig, _) = Rig::working();
    assert!(rig.machine.fresh_start("earlier".into()).is_err());
    rig.complete(Vec::new());
    rig.exit(Cause::Exited(0));
    rig.prompt();
    rig.start(json!({}));
    rig.exit(Cause::Asked);
    assert!(rig.end().problem.unwrap().message.contains("lost its context"));
    assert!(rig.machine.saved().activity.context_lost);
    assert_eq!(rig.sent("session/new").len(), 1);

    rig.machine.fresh_start("earlier".into()).unwrap();
    rig.start(json!({}));
    assert_eq!(rig.sent("session/new").len(), 2);
}

#[test]
fn a_briefing_that_overfills_the_context_is_shorter_the_next_time() {
    let (mut rig, _) = Rig::working();
    for kept in [4000, 1000, 250] {
        let error = json!({"code": -32603, "message": "Prompt is too long"});
        rig.respond("session/prompt", "error", error);
        rig.end();
        assert!(rig.machine.saved().activity.context_full);
        rig.machine.fresh_start("é".repeat(4000)).unwrap();
        rig.exit(Cause::Asked);
        assert!(!rig.machine.saved().activity.context_full);
        rig.prompt();
        rig.start(json!({}));
        rig.answer("session/new", json!({"sessionId": format!("s{kept}")}));
        let sent = rig.sent("session/prompt").pop().unwrap().to_string();
        assert_eq!(sent.matches('é').count(), kept);
    }
}

#[test]
fn only_a_cursor_after_all_of_a_completed_turn_is_its_fork_point() {
    let cursor = |position| {
        json!({
            "sessionUpdate": "cursor_update", "cursorId": "c", "capabilities": {"fork": {}},
            "anchor": {"type": "agent_message", "messageId": "m", "position": position},
        })
    };
    let word =
        json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "a"}});
    for (updates, reason, has_point) in [
        ([&word, &cursor("after")], "end_turn", true),
        ([&word, &cursor("after")], "error", false),
        ([&cursor("after"), &word], "end_turn", false),
        ([&cursor("after"), &cursor("before")], "end_turn", false),
    ] {
        let mut rig = Rig::version_2("claude");
        rig.machine.state.session.forkable = true;
        rig.begin("Go");
        updates.into_iter().for_each(|update| rig.update(update.clone()));
        rig.restart();
        rig.idle(reason);
        assert_eq!(rig.end().fork_point.is_some(), has_point, "{updates:?} {reason}");
    }
}

#[test]
fn a_resume_that_ends_badly_loses_the_context_only_if_the_agent_is_at_fault() {
    for (silence, cause, lost) in [
        (Duration::ZERO, Cause::Exited(1), true),
        (MINUTE * 2, Cause::Asked, true),
        (Duration::ZERO, Cause::Deadline, false),
        (Duration::ZERO, Cause::Broken("No space left on device".into()), false),
    ] {
        let (mut rig, _) = Rig::working();
        rig.complete(Vec::new());
        rig.exit(Cause::Exited(0));
        rig.prompt();
        rig.start(json!({"loadSession": true}));
        rig.wait(silence);
        rig.exit(cause.clone());
        assert!(rig.end().state.went_wrong(), "{cause:?}");
        assert_eq!(rig.machine.saved().activity.context_lost, lost, "{cause:?}");
    }
}

#[test]
fn a_missing_login_is_not_lost_context_and_names_the_methods() {
    let (mut rig, _) = Rig::working();
    rig.complete(Vec::new());
    rig.exit(Cause::Exited(0));
    rig.prompt();
    rig.machine.launched(RunId(Uuid::new_v4()));
    let methods = json!([{"id": "key", "name": "API key", "description": "Set KEY"}]);
    rig.answer("initialize", json!({"protocolVersion": 1, "agentCapabilities": {"loadSession": true}, "authMethods": methods}));
    rig.respond(
        "session/load",
        "error",
        json!({"code": -32000, "message": "Authentication required"}),
    );
    rig.exit(Cause::Asked);
    let problem = rig.end().problem.unwrap();
    assert!(
        problem.message.contains("needs a login") && problem.detail.contains("API key: Set KEY")
    );
    assert!(!rig.machine.saved().activity.context_lost);
}

#[test]
fn a_first_prompt_that_was_refused_for_a_login_leaves_no_context_to_lose() {
    let (mut rig, _) = Rig::working();
    rig.respond("session/prompt", "error", json!({"code": -32000, "message": "Log in"}));
    rig.exit(Cause::Asked);
    assert_eq!(rig.end().state, TurnState::Failed);
    rig.prompt();
    rig.start(json!({}));
    assert_eq!(rig.sent("session/new").len(), 2);
}

#[test]
fn a_starting_agent_is_not_timed_out_while_it_waits_for_a_person() {
    let mut rig = Rig::new();
    rig.start(json!({}));
    rig.ask(json!(1));
    rig.wait(60 * MINUTE);
    assert!(!rig.machine.is_leaving());
    rig.wait(Timing::default().longest_wait());
    assert!(rig.machine.is_leaving());
}

#[test]
fn a_description_that_was_cut_inside_a_character_costs_no_command() {
    let mut rig = Rig::ready();
    let line = r#"{"method":"session/update","params":{"update":{"sessionUpdate":"available_commands_update",
        "availableCommands":[{"name":"a","description":"\\ud83d \ud83d\ude00 \ud83d"},{"name":null}]}}}"#;
    rig.machine.on_line(Source::Agent, line.as_bytes());
    let [command] = &rig.machine.config.commands[..] else { panic!("not one command") };
    assert_eq!(command.description, "\\ud83d 😀 \u{fffd}");
}

/// A sleeping Gemini with a history, which has been prompted and asked to load its session.
fn waking_gemini() -> Rig {
    let (mut rig, _) = Rig::working();
    rig.machine.setup.agent.preset = Preset::named("gemini");
    rig.complete(Vec::new());
    rig.exit(Cause::Exited(0));
    rig.received.clear();
    rig.prompt();
    rig.start(json!({"loadSession": true}));
    rig
}

#[test]
fn a_prompt_waits_for_the_end_of_a_replay_that_outlasts_its_answer() {
    let mut rig = waking_gemini();
    rig.answer("session/load", json!({}));
    rig.wait(REPLAY_QUIET * 4);
    rig.restart();
    rig.update(json!({"sessionUpdate": "available_commands_update", "availableCommands": []}));
    for _ in 0..20 {
        rig.wait(REPLAY_QUIET / 2);
        rig.update(json!({"sessionUpdate": "agent_message_chunk", "content": {"text": "old"}}));
    }
    assert!(rig.sent("session/prompt").is_empty());
    rig.wait(REPLAY_QUIET);
    assert_eq!(rig.sent("session/prompt")[0]["params"]["sessionId"], " s");
}

#[test]
fn a_session_that_is_not_found_by_its_padded_id_is_loaded_by_its_own() {
    let mut rig = waking_gemini();
    rig.respond("session/load", "error", json!({"code": -32603, "message": "No such session"}));
    rig.answer("session/load", json!({}));
    rig.wait(MINUTE);
    assert_eq!(rig.sent("session/prompt")[0]["params"]["sessionId"], "s");
}

#[test]
fn a_login_is_asked_for_once_the_key_has_been_tried() {
    let mut rig = waking_gemini();
    let refusal = json!({"code": -32000, "message": "Authentication required"});
    rig.respond("session/load", "error", refusal.clone());
    rig.exit(Cause::Asked);
    assert!(rig.machine.awaits_run() && rig.machine.setup.agent.loads_with_key);
    rig.start(json!({"loadSession": true}));
    rig.respond("session/load", "error", refusal);
    rig.exit(Cause::Asked);
    assert!(rig.end().problem.unwrap().message.contains("needs a login"));
}

#[test]
fn an_answer_can_name_only_a_mode_that_grants_nothing() {
    let (mut rig, _) = Rig::working();
    rig.machine.setup.agent.preset = Preset::named("gemini");
    for mode in ["plan", "yolo"] {
        let content = json!({"type": "text", "text": format!("[MODE_UPDATE] {mode}")});
        rig.update(json!({"sessionUpdate": "agent_message_chunk", "content": content}));
        assert_eq!(rig.machine.state.session.choices.mode.as_deref(), Some("plan"));
    }
}
