//! The ends of waits: for a handshake, a silent turn and an idle agent.

use super::*;

#[test]
fn an_idle_agent_is_retired_after_fifteen_minutes_whatever_its_chatter() {
    let (mut rig, _) = Rig::working();
    rig.complete(Vec::new());
    rig.wait(MINUTE * 14);
    rig.update(json!({"sessionUpdate": "usage_update", "used": 1, "size": 2}));
    rig.say(json!({"method": "quota/status_update"}));
    assert!(!rig.machine.is_leaving());
    rig.wait(MINUTE);
    assert!(matches!(rig.commands.last(), Some(Command::End { gently: true })));
    rig.exit(Cause::Asked);
    assert!(matches!(rig.notes.last(), Some(Note::RunEnded { problem: None, .. })));
}

#[test]
fn a_turn_that_shows_signs_of_work_runs_for_days() {
    let (mut rig, _) = Rig::working();
    for kind in
        ["agent_message_chunk", "agent_thought_chunk", "tool_call_update", "plan"].repeat(10)
    {
        rig.wait(MINUTE * 239);
        rig.machine.retire();
        rig.update(json!({"sessionUpdate": kind}));
    }
    assert!(!rig.machine.is_leaving());
}

#[test]
fn a_permission_may_stay_open_for_three_days() {
    let (mut rig, _) = Rig::working();
    rig.ask(json!(0));
    rig.wait(MINUTE * (3 * 24 * 60 - 1));
    assert!(!rig.machine.is_leaving());
    rig.wait(MINUTE);
    rig.exit(Cause::Asked);
    assert!(rig.end().problem.unwrap().message.contains("3days"));
}

/// The half hours until a silent turn is ended, if its command has done `work` by each.
fn half_hours_until_stalled(work: impl Fn(u64) -> u64) -> u64 {
    let (mut rig, _) = Rig::working();
    rig.complete(vec![server()]);
    rig.prompt();
    let is_ended = |count: &u64| {
        rig.wait(MINUTE * 30);
        let listed = [server(), Process { pid: 8, command: "make".into() }];
        if let Some(pids) = rig.machine.commands_to_measure(&listed) {
            assert_eq!(pids, [8], "an earlier turn's command says nothing of this one");
            rig.machine.measured(work(*count));
        }
        rig.machine.is_leaving()
    };
    (1..200).find(is_ended).unwrap()
}

#[test]
fn a_busy_command_is_no_silence_for_up_to_three_days() {
    assert_eq!(half_hours_until_stalled(|_| 5), 8);
    assert_eq!(half_hours_until_stalled(|count| count.min(20)), 28);
    assert_eq!(half_hours_until_stalled(|count| count), 144);
}

#[test]
fn four_hours_of_silence_stall_a_turn() {
    let (mut rig, _) = Rig::working();
    rig.wait(MINUTE * 239);
    rig.update(json!({"sessionUpdate": "session_info_update"}));
    assert!(!rig.machine.is_leaving());
    rig.wait(MINUTE);
    rig.exit(Cause::Asked);
    let ending = rig.end();
    assert_eq!(ending.state, TurnState::Stalled);
    assert!(ending.problem.unwrap().message.contains("4h"));
}

#[test]
fn a_background_command_keeps_the_agent_up_to_the_stall_bound() {
    let (mut rig, _) = Rig::working();
    rig.complete(vec![server()]);
    for _ in 0..239 {
        rig.wait(MINUTE);
        rig.machine.retire();
        rig.machine.background_listed(vec![server()]);
    }
    assert!(!rig.machine.is_leaving());
    rig.wait(MINUTE);
    rig.wait(Duration::from_secs(1));
    rig.exit(Cause::Asked);
    assert!(matches!(rig.notes.last(), Some(Note::RunEnded { problem: Some(_), .. })));
}

#[test]
fn the_idle_minutes_count_from_the_end_of_the_last_background_command() {
    let (mut rig, _) = Rig::working();
    rig.complete(vec![server()]);
    rig.wait(MINUTE * 60);
    rig.machine.background_listed(Vec::new());
    rig.wait(MINUTE * 14);
    assert!(!rig.machine.is_leaving());
    rig.wait(MINUTE);
    assert!(rig.machine.is_leaving());
}

#[test]
fn an_agent_is_not_idle_before_the_keeper_has_looked_for_background_commands() {
    let (mut rig, _) = Rig::working();
    rig.answer("session/prompt", json!({"stopReason": "end_turn"}));
    rig.end();
    rig.machine.retire();
    assert!(!rig.machine.is_leaving());
    rig.machine.background_listed(Vec::new());
    rig.machine.retire();
    assert!(rig.machine.is_leaving());
}

#[test]
fn the_time_for_a_handshake_counts_from_when_the_agent_can_have_the_question() {
    let mut rig = Rig::new();
    rig.claim();
    rig.machine.launched(RunId(Uuid::new_v4()));
    rig.wait(MINUTE);
    rig.wait(Duration::from_secs(29));
    assert!(!rig.machine.is_leaving());
    rig.wait(Duration::from_secs(1));
    rig.exit(Cause::Asked);
    let problem = rig.end().problem.unwrap();
    assert!(problem.message.contains("did not answer `initialize` within 30s"), "{problem:?}");
    assert_eq!(problem.detail, "last words");
}

#[test]
fn a_new_server_looks_for_background_commands_before_it_calls_an_agent_idle() {
    let (mut rig, _) = Rig::working();
    rig.complete(Vec::new());
    rig.restart();
    rig.machine.retire();
    assert!(!rig.machine.is_leaving());
    rig.machine.background_listed(Vec::new());
    rig.machine.retire();
    assert!(rig.machine.is_leaving());
}
