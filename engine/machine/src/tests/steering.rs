//! Prompts that go into a running turn.

use atlas_model::commit::Change;

use super::*;

/// Steers, and gives the prompt's id.
fn steer(rig: &mut Rig, turn: TurnId) -> TurnId {
    let id = TurnId(Uuid::new_v4());
    rig.machine.steer(turn, id, ready("this way"));
    rig.commit();
    id
}

fn is_taken(rig: &Rig, id: TurnId) -> Option<bool> {
    rig.machine.effects.changes.iter().rev().find_map(|change| match change {
        Change::Steered { prompt, is_taken } if *prompt == id => Some(*is_taken),
        _ => None,
    })
}

#[test]
fn a_prompt_that_meets_the_agents_rest_is_worked_on_in_the_same_turn() {
    let mut rig = Rig::version_2("claude");
    let turn = rig.begin("work");
    let id = steer(&mut rig, turn);
    rig.idle("end_turn");
    rig.wait(MINUTE);
    rig.answer("session/prompt", json!({"messageId": "n"}));
    assert_eq!(rig.state(), None);
    rig.running();
    rig.idle("end_turn");
    assert_eq!((rig.state(), is_taken(&rig, id)), (Some(TurnState::Completed), Some(true)));
    let late = steer(&mut rig, turn);
    assert_eq!((rig.sent("session/prompt").len(), is_taken(&rig, late)), (2, None));
}

#[test]
fn a_prompt_that_is_declined_after_the_turns_answer_goes_back_to_the_queue() {
    let mut rig = Rig::new();
    rig.machine.launched(RunId(Uuid::new_v4()));
    rig.answer(
        "initialize",
        json!({"protocolVersion": 1, "_meta": {"steering": {"supported": true}}}),
    );
    rig.answer("session/new", json!({"sessionId": "s"}));
    let turn = rig.prompt();
    let id = steer(&mut rig, turn);
    rig.answer("session/prompt", json!({"stopReason": "max_tokens"}));
    rig.restart();
    assert_eq!(rig.state(), None);
    rig.answer("_session/steering", json!({"outcome": "promptRequired"}));
    assert_eq!(is_taken(&rig, id), Some(false));
    assert_eq!(rig.end().stop_reason.as_deref(), Some("max_tokens"));
}

#[test]
fn a_prompt_that_is_declined_after_an_extension_reports_the_end_goes_back_to_the_queue() {
    let mut rig = Rig::new();
    rig.machine.launched(RunId(Uuid::new_v4()));
    rig.answer("initialize", json!({"protocolVersion": 1}));
    rig.machine.on_line(Source::Extension, br#"{"event":"ready","steers":true}"#);
    rig.answer("session/new", json!({"sessionId": "s"}));
    rig.event("work_started");
    let turn = rig.machine.turn().unwrap();
    let id = steer(&mut rig, turn);
    rig.event("work_ended");
    assert_eq!(rig.state(), None);
    rig.answer("_session/steering", json!({"outcome": "promptRequired"}));
    assert_eq!((rig.state(), is_taken(&rig, id)), (Some(TurnState::Completed), Some(false)));
}

#[test]
fn a_prompt_that_a_stop_overtakes_is_not_taken() {
    let mut rig = Rig::version_2("claude");
    let turn = rig.begin("work");
    let id = steer(&mut rig, turn);
    rig.machine.stop(turn);
    rig.respond("session/prompt", "error", json!({"code": -32800, "message": "Cancelled"}));
    rig.idle("cancelled");
    assert!(rig.was_swept());
    assert_eq!(is_taken(&rig, id), Some(false));
}

#[test]
fn an_agent_that_offers_no_steering_is_sent_none() {
    let (mut rig, turn) = Rig::working();
    let (before, id) = (rig.received.len(), steer(&mut rig, turn));
    assert_eq!((rig.received.len(), is_taken(&rig, id)), (before, None));
}

#[test]
fn a_prompt_that_the_agent_does_not_fetch_in_its_turn_is_not_taken() {
    let mut rig = Rig::new();
    rig.machine.setup.agent.preset = Preset::named("qwen");
    rig.start(json!({}));
    rig.answer("session/new", json!({"sessionId": "s"}));
    let turn = rig.prompt();
    let fetch = |rig: &mut Rig| {
        rig.say(json!({"id": 0, "method": "craft/drainMidTurnQueue"}));
        rig.commit();
        rig.received.last().unwrap()["result"]["items"].as_array().unwrap().len()
    };
    let first = steer(&mut rig, turn);
    assert_eq!(is_taken(&rig, first), None);
    assert_eq!([fetch(&mut rig), fetch(&mut rig)], [1, 0]);
    let second = steer(&mut rig, turn);
    rig.answer("session/prompt", json!({"stopReason": "end_turn"}));
    assert_eq!([is_taken(&rig, first), is_taken(&rig, second)], [Some(true), Some(false)]);
    assert_eq!(fetch(&mut rig), 0);
}
