//! Agents that report their own state.

use atlas_protocol::{PermissionId, TaskKind};

use super::*;
use crate::TaskEnding;

fn tasks(rig: &Rig) -> Vec<(TaskKind, String)> {
    rig.machine.saved().activity.tasks.into_iter().map(|task| (task.kind, task.label)).collect()
}

fn background_command(rig: &mut Rig, id: &str) {
    let terminal = json!({"sessionUpdate": "terminal_update", "terminalId": id, "command": id, "capabilities": {"cancel": {}}});
    rig.update(terminal);
    let all = ["earlier", id].map(|id| json!({"type": "terminal", "terminalId": id}));
    rig.update(json!({"sessionUpdate": "state_update", "state": "running", "background": all}));
}

fn command_ends(rig: &mut Rig, id: &str) {
    rig.update(json!({"sessionUpdate": "terminal_update", "terminalId": id, "exitStatus": {}}));
}

fn tool(rig: &mut Rig, name: &str, result: &str) {
    let input = json!({"prompt": "Look again"});
    rig.update(json!({"sessionUpdate": "tool_call_update", "toolCallId": name, "name": name, "rawInput": input}));
    rig.update(json!({"sessionUpdate": "tool_call_update", "toolCallId": name, "status": "completed", "rawOutput": result}));
}

#[test]
fn a_turn_ends_with_the_agents_rest_and_not_with_the_prompts_answer() {
    let mut rig = Rig::version_2("claude");
    rig.prompt();
    rig.answer("session/prompt", json!({"messageId": "m"}));
    rig.wait(MINUTE);
    rig.update(json!({"sessionUpdate": "state_update", "state": "idle", "background": []}));
    rig.running();
    rig.wait(MINUTE);
    assert_eq!(rig.state(), None);
    rig.idle("max_tokens");
    assert_eq!(rig.end().stop_reason.as_deref(), Some("max_tokens"));
}

#[test]
fn an_error_fails_the_turn_with_its_cause() {
    let mut rig = Rig::version_2("codex");
    rig.begin("work");
    let error = json!({"code": -32603, "message": "Internal error: Overloaded"});
    rig.update(json!({"sessionUpdate": "state_update", "state": "idle", "stopReason": "error", "error": error}));
    let ending = rig.end();
    assert_eq!(ending.state, TurnState::Failed);
    assert_eq!(ending.problem.unwrap().message, "agent reported an error: Overloaded");
}

#[test]
fn a_goals_steps_are_one_turn_and_stop_pauses_it_between_two() {
    let mut rig = Rig::version_2("codex");
    let turn = rig.begin("/goal make files");
    for _ in 0..3 {
        rig.idle("end_turn");
        rig.wait(SECOND);
        rig.running();
    }
    rig.idle("end_turn");
    rig.machine.stop(turn);
    rig.running();
    rig.answer("_session/goal", json!({}));
    rig.wait(SECOND);
    assert_eq!((rig.sent("session/cancel").len(), rig.was_swept()), (2, false));
    rig.idle("cancelled");
    rig.wait(SECOND);
    rig.machine.turn_swept(Swept::default());
    assert_eq!(rig.machine.ceased, Some((turn, true)));
}

#[test]
fn a_turn_lasts_through_its_subagent_and_what_follows_that() {
    let mut rig = Rig::version_2("claude");
    let turn = rig.begin("work");
    rig.subagent("running");
    rig.idle("end_turn");
    rig.restart();
    rig.wait(MINUTE);
    assert_eq!(tasks(&rig), [(TaskKind::Subagent, "Look".into())]);
    rig.subagent("idle");
    rig.running();
    rig.idle("end_turn");
    assert_eq!(rig.machine.ending().map(|(id, _)| id), Some(turn));
}

#[test]
fn stop_ends_the_turns_subagent_and_command_but_not_an_earlier_one() {
    let mut rig = Rig::version_2("claude");
    rig.begin("work");
    background_command(&mut rig, "earlier");
    rig.idle("end_turn");
    rig.end();
    let turn = rig.begin("work");
    background_command(&mut rig, "own");
    rig.subagent("running");
    rig.machine.stop(turn);
    rig.idle("cancelled");
    let named =
        |method, key| Vec::from_iter(rig.sent(method).iter().map(|it| it["params"][key].clone()));
    assert_eq!(named("session/cancel", "sessionId"), ["s", "child"]);
    assert_eq!(named("terminal/cancel", "terminalId"), ["own"]);
    rig.subagent("idle");
    rig.wait(SECOND);
    assert!(!rig.was_swept());
    command_ends(&mut rig, "own");
    rig.wait(SECOND);
    rig.machine.turn_swept(Swept::default());
    assert_eq!(rig.end().state, TurnState::Stopped);
    assert_eq!(tasks(&rig), [(TaskKind::Command, "earlier".into())]);

    // What the agent makes of its subagent's end is stopped too, but not work that comes later.
    rig.running();
    assert!(rig.machine.is_stopping());
    rig.idle("cancelled");
    rig.machine.turn_swept(Swept::default());
    rig.end();
    rig.wait(MINUTE);
    rig.restart();
    rig.running();
    assert!(rig.machine.turn().is_some() && !rig.machine.is_stopping());
}

#[test]
fn stop_needs_no_commit_to_reach_work_that_began_before_the_prompt_was_sent() {
    let mut rig = Rig::version_2("codex");
    let turn = rig.claim_with(|id| Prompt { unprepared: true, ..ready(id) });
    rig.running();
    rig.machine.stop(turn);
    rig.command();
    let sent = ["session/prompt", "session/cancel", "_session/goal"].map(|it| rig.sent(it).len());
    assert_eq!((sent, rig.machine.ceased), ([0, 1, 1], None));
}

#[test]
fn a_follow_up_is_told_apart_from_the_turn_before_until_it_has_called_a_tool() {
    for (calls_tool, separations) in [(false, 1), (true, 0)] {
        let mut rig = Rig::version_2("claude");
        rig.begin("work");
        rig.idle("end_turn");
        rig.end();
        rig.running();
        if calls_tool {
            background_command(&mut rig, "own");
        }
        rig.machine.separate_next_turn();
        rig.command();
        assert_eq!(rig.separations, separations);
    }
}

#[test]
fn the_turn_that_a_stopped_turns_wake_up_begins_is_stopped() {
    let mut rig = Rig::version_2("claude");
    let turn = rig.begin("work");
    tool(&mut rig, "ScheduleWakeup", "Next wakeup scheduled for 20:13:00 (in 90s). If you owe");
    rig.machine.stop(turn);
    rig.idle("cancelled");
    rig.machine.turn_swept(Swept::default());
    rig.end();
    assert_eq!(tasks(&rig), []);
    rig.wait(SECOND * 90);
    rig.running();
    assert!(rig.machine.is_stopping());
}

#[test]
fn a_turn_fails_if_the_agent_loses_track_of_it() {
    let mut rig = Rig::version_2("codex");
    rig.begin("work");
    rig.subagent("running");
    rig.subagent("unknown");
    rig.update(json!({"sessionUpdate": "state_update", "state": "unknown"}));
    assert_eq!(rig.state(), None);
    rig.wait(SECOND * 2);
    assert_eq!(rig.end().state, TurnState::Failed);
}

#[test]
fn a_background_command_is_listed_once_and_ended_by_the_agent() {
    let mut rig = Rig::version_2("claude");
    rig.begin("work");
    background_command(&mut rig, "npm run dev");
    rig.idle("end_turn");
    rig.end();
    let wrapper = Process { pid: 9, command: "bash -c source /home/shell-snapshots/a.sh".into() };
    rig.machine.background_listed(vec![wrapper, server()]);
    let [command, process] = &rig.machine.saved().activity.tasks[..] else {
        panic!("{:?}", tasks(&rig))
    };
    assert_eq!((&*command.label, &*process.label), ("npm run dev", "dev-server"));
    assert_eq!(rig.machine.end_task(&process.id), TaskEnding::Kill(7));
    assert_eq!(rig.machine.end_task(&command.id), TaskEnding::Asked);
    assert!(rig.machine.has_task(&command.id));
    command_ends(&mut rig, "npm run dev");
    assert_eq!(rig.machine.end_task(&command.id), TaskEnding::Nothing);
}

#[test]
fn an_agent_with_a_schedule_is_not_retired() {
    let mut rig = Rig::version_2("claude");
    rig.begin("work");
    tool(&mut rig, "ScheduleWakeup", "Next wakeup scheduled for 20:13:00 (in 1803s). If you owe");
    tool(&mut rig, "CronCreate", "Scheduled recurring job d33b5f02 (Every 30 minutes). Next run:");
    rig.idle("end_turn");
    rig.end();
    rig.machine.background_listed(Vec::new());
    let due = |rig: &Rig| {
        Vec::from_iter(
            rig.machine.saved().activity.tasks.into_iter().map(|it| (it.due_at, it.schedule)),
        )
    };
    assert_eq!(due(&rig), [(Some(1_804_000), None), (None, Some("Every 30 minutes".into()))]);
    rig.wait(MINUTE * 300);
    rig.machine.retire();
    assert!(!rig.machine.is_leaving());

    rig.running();
    assert_eq!(due(&rig).len(), 1);
    tool(&mut rig, "CronDelete", "Cancelled job d33b5f02.");
    rig.idle("end_turn");
    rig.end();
    rig.machine.background_listed(Vec::new());
    rig.wait(MINUTE * 15);
    assert!(rig.machine.is_leaving());
}

#[test]
fn a_form_outlives_its_turn_and_a_permission_does_not() {
    let mut rig = Rig::version_2("codex");
    rig.begin("work");
    let form = PermissionId(rig.machine.effects.last_seq.next());
    let schema = json!({"type": "object", "properties": {}});
    let params =
        json!({"mode": "form", "sessionId": "s", "message": "Which?", "requestedSchema": schema});
    rig.say(json!({"id": "form", "method": "elicitation/create", "params": params}));
    rig.ask(json!("permission"));
    rig.idle("end_turn");
    rig.end();
    let answered = |rig: &Rig, id: &str| rig.received.iter().any(|line| line["id"] == id);
    assert!(answered(&rig, "permission") && !answered(&rig, "form"));
    assert_eq!(rig.notes.last(), Some(&Note::StillAsking { request: form.0 }));
    rig.machine.answer(form, Some(r#"{"action":"decline"}"#.into()));
    rig.commit();
    assert!(answered(&rig, "form"));
}

#[test]
fn an_agent_whose_version_2_cannot_be_followed_gets_version_1_and_the_same_prompt() {
    let invalid = json!({"code": -32602, "message": "Invalid params"});
    let failures: [&dyn Fn(&mut Rig); 3] = [
        &|rig| rig.respond("initialize", "error", invalid.clone()),
        &|rig| rig.answer("initialize", json!({"protocolVersion": 2, "agentCapabilities": {}})),
        &|rig| {
            rig.answer("initialize", hello_v2());
            rig.respond("session/new", "error", invalid.clone());
        },
    ];
    for fail in failures {
        let mut rig = Rig::new();
        let turn = rig.claim();
        rig.machine.launched(RunId(Uuid::new_v4()));
        fail(&mut rig);
        rig.exit(Cause::Asked);
        assert!(rig.machine.awaits_run() && rig.machine.failure.is_none());
        rig.start(json!({}));
        rig.answer("session/new", json!({"sessionId": "s"}));
        let offered = rig.sent("initialize").into_iter().map(|it| &it["params"]["protocolVersion"]);
        assert_eq!(Vec::from_iter(offered), [2, 1]);
        assert_eq!(rig.sent("session/prompt")[0]["params"]["prompt"][0]["text"], turn.to_string());
        let says_so = |note: &Note| matches!(note, Note::Warning { message } if message.contains("uses version 1"));
        assert!(rig.notes.iter().any(says_so));
    }
}

#[test]
fn a_follow_up_whose_tool_came_with_the_last_turns_end_keeps_that_turns_tag() {
    for (calls_tool, separations) in [(false, 1), (true, 0)] {
        let mut rig = Rig::version_2("claude");
        rig.begin("work");
        rig.idle("end_turn");
        rig.running();
        if calls_tool {
            background_command(&mut rig, "own");
        }
        rig.end();
        rig.machine.separate_next_turn();
        rig.command();
        assert_eq!(rig.separations, separations);
    }
}

#[test]
fn a_prompt_that_joins_the_agents_own_work_leaves_its_commands_to_stop() {
    for is_working in [false, true] {
        let mut rig = Rig::version_2("codex");
        rig.begin("work");
        rig.idle("end_turn");
        rig.end();
        rig.claim_with(|id| Prompt { unprepared: true, ..ready(id) });
        if is_working {
            rig.running();
        }
        rig.machine.prepared(Ok(ready("more")));
        let number = rig.machine.effects.writes.last().unwrap().number;
        assert_eq!(rig.machine.begins_turn(number), !is_working);
    }
}

#[test]
fn a_briefing_goes_again_if_a_stop_has_kept_its_prompt_from_the_agent() {
    let mut rig = Rig::version_2("claude");
    rig.machine.briefing = Some("aardvark".into());
    let turn = rig.prompt();
    rig.machine.stop(turn);
    rig.respond("session/prompt", "error", json!({"code": -32800, "message": "Cancelled"}));
    rig.machine.turn_swept(Swept::default());
    rig.end();
    rig.prompt();
    assert!(rig.sent("session/prompt")[1].to_string().contains("aardvark"));
}

#[test]
fn a_wake_up_goes_with_a_run_that_another_instance_has_ended() {
    let mut rig = Rig::version_2("claude");
    rig.begin("work");
    tool(&mut rig, "ScheduleWakeup", "Next wakeup scheduled for 20:13:00 (in 1803s). If you owe");
    let saved = Saved { run: None, ..rig.machine.saved() };
    let seq = rig.machine.effects.last_seq;
    rig.machine = Machine::load(setup(), &saved, Default::default(), None, seq, rig.now);
    rig.machine.launched(RunId(Uuid::new_v4()));
    assert_eq!(tasks(&rig), []);
}
