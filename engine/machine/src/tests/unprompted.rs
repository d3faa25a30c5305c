//! Work outside a turn, from an agent that reports none.

use super::*;

fn rested() -> Rig {
    let (mut rig, _) = Rig::working();
    rig.complete(Vec::new());
    rig
}

fn word() -> Value {
    json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "word"}})
}

fn call(kind: &str, status: &str) -> Value {
    json!({"sessionUpdate": kind, "toolCallId": "call", "status": status})
}

#[test]
fn late_words_and_a_replay_begin_no_turn() {
    let mut rig = rested();
    for _ in 0..3 {
        for update in [
            word(),
            call("tool_call", "completed"),
            call("tool_call_update", "in_progress"),
            word(),
        ] {
            rig.update(update);
        }
        assert_eq!(rig.machine.turn(), None);
        rig.wait(MINUTE);
    }
}

#[test]
fn text_that_keeps_coming_is_a_turn_until_it_ends() {
    let mut rig = rested();
    for _ in 0..5 {
        rig.update(word());
        rig.wait(SECOND);
    }
    assert!(rig.machine.turn().is_some() && rig.state().is_none());
    rig.wait(SECOND * 2);
    assert_eq!(rig.end().state, TurnState::Completed);
}

#[test]
fn a_tool_call_is_a_turn_until_it_is_over() {
    let mut rig = rested();
    rig.update(call("tool_call", "in_progress"));
    rig.restart();
    rig.wait(MINUTE * 20);
    assert!(rig.machine.turn().is_some() && rig.state().is_none() && !rig.machine.is_leaving());
    rig.update(call("tool_call_update", "completed"));
    rig.wait(SECOND * 3);
    assert_eq!(rig.end().state, TurnState::Completed);
}

#[test]
fn a_tool_call_right_behind_the_answer_is_the_next_turn() {
    let (mut rig, first) = Rig::working();
    rig.answer("session/prompt", json!({"stopReason": "end_turn"}));
    rig.update(call("tool_call", "in_progress"));
    assert_eq!(rig.end().state, TurnState::Completed);
    rig.wait(MINUTE);
    assert!(rig.machine.turn().is_some_and(|turn| turn != first) && rig.state().is_none());
    rig.update(call("tool_call_update", "completed"));
    rig.wait(SECOND * 3);
    assert_eq!(rig.end().state, TurnState::Completed);
}

#[test]
fn stop_reaches_work_that_began_in_version_1_while_a_prompt_was_being_prepared() {
    let mut rig = rested();
    let turn = rig.claim_with(|id| Prompt { unprepared: true, ..ready(id) });
    rig.event("ready");
    rig.event("work_started");
    rig.machine.stop(turn);
    rig.answer("session/close", json!({}));
    assert!(!rig.was_swept() && rig.machine.ceased.is_none());
    rig.event("work_ended");
    assert!(rig.was_swept());
}
