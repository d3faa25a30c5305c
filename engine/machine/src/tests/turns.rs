//! Stop, and turns that the agent starts itself.

use atlas_keeper::wire::SweepScope;
use atlas_model::commit::Change;

use super::*;

#[test]
fn a_stopped_turn_ends_only_after_the_answer_and_the_sweep() {
    for (key, body) in [
        ("result", json!({"stopReason": "cancelled"})),
        ("result", json!({"stopReason": "end_turn"})),
        ("error", json!({"code": -32800, "message": "cancelled"})),
    ] {
        let (mut rig, turn) = Rig::working();
        rig.machine.stop(turn);
        rig.respond("session/prompt", key, body);
        assert!(matches!(rig.commands.last(), Some(Command::Sweep(SweepScope::Turn))));
        assert_eq!((rig.state(), rig.machine.ceased), (None, None));
        rig.machine.turn_swept(Swept { killed: vec![server()], survivors: Vec::new() });
        assert_eq!(rig.machine.ceased, Some((turn, true)));
        assert_eq!(
            rig.end(),
            Ending { killed: vec![server()], ..Ending::new(TurnState::Stopped, None) }
        );
    }
}

#[test]
fn a_cancel_goes_ahead_of_its_commit_but_never_ahead_of_its_prompt() {
    let (mut rig, turn) = Rig::working();
    rig.machine.stop_before_mark(turn, 0);
    rig.command();
    assert_eq!(rig.sent("session/cancel").len(), 1);
    assert!(rig.machine.effects.changes.contains(&Change::Mark { turn, queued_by: 2000 }));
    rig.commit();
    assert_eq!(rig.sent("session/cancel").len(), 1);

    let mut rig = Rig::ready();
    let turn = rig.claim();
    rig.machine.stop_before_mark(turn, 0);
    rig.commit();
    let methods: Vec<_> = rig.received[2..].iter().map(|line| &line["method"]).collect();
    assert_eq!(methods, ["session/prompt", "session/cancel"]);
}

#[test]
fn a_process_that_cannot_be_killed_keeps_the_stop_unconfirmed() {
    let (mut rig, turn) = Rig::working();
    rig.machine.stop(turn);
    rig.answer("session/prompt", json!({"stopReason": "cancelled"}));
    rig.machine.turn_swept(Swept { killed: Vec::new(), survivors: vec![server()] });
    assert_eq!(rig.machine.ceased, Some((turn, false)));
}

#[test]
fn an_ignored_cancel_costs_the_whole_tree_at_the_deadline() {
    let (mut rig, turn) = Rig::working();
    rig.machine.stop(turn);
    rig.wait(Duration::from_millis(4999));
    assert!(!rig.machine.is_leaving());
    rig.wait(Duration::from_millis(1));
    assert!(matches!(rig.commands.last(), Some(Command::End { gently: false })));
    assert_eq!(rig.state(), None);
    rig.exit(Cause::Asked);
    assert_eq!(rig.end(), Ending::new(TurnState::Stopped, None));
}

#[test]
fn a_mark_that_is_found_at_the_end_still_gets_its_sweep() {
    let (mut rig, turn) = Rig::working();
    rig.answer("session/prompt", json!({"stopReason": "end_turn"}));
    rig.machine.stop(turn);
    assert_eq!(rig.state(), None);
    rig.machine.turn_swept(Swept::default());
    assert_eq!(rig.end().state, TurnState::Stopped);
    assert!(rig.sent("session/cancel").is_empty());
}

#[test]
fn a_request_is_answered_with_its_id_as_the_agent_wrote_it() {
    for id in ["0", "3", r#""a\u0062""#, "123456789012345678901234567890", "1.0"] {
        let (mut rig, _) = Rig::working();
        rig.machine.on_line(
            Source::Agent,
            format!(r#"{{"id":{id},"method":"_vendor/thing"}}"#).as_bytes(),
        );
        let answer =
            String::from_utf8(rig.machine.effects.writes.pop().unwrap().line.unwrap()).unwrap();
        assert!(
            answer.starts_with(&format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{{"code":-32601"#)),
            "{answer}"
        );
        assert_eq!(rig.state(), None);
    }
}

#[test]
fn work_that_the_agent_starts_is_a_turn_until_it_rests() {
    let (mut rig, prompted) = Rig::working();
    rig.event("work_started");
    rig.event("work_ended");
    assert_eq!((rig.machine.turn(), rig.state()), (Some(prompted), None));
    rig.complete(Vec::new());
    assert_eq!(rig.machine.turn(), None);

    rig.event("work_started");
    assert_eq!(
        rig.notes.last(),
        Some(&Note::TurnStarted { prompt: None, attachments: Vec::new() })
    );
    rig.wait(MINUTE * 60);
    assert!(rig.machine.turn().is_some() && !rig.machine.is_leaving());
    rig.event("work_ended");
    assert_eq!(rig.end().state, TurnState::Completed);
}

#[test]
fn work_that_the_agent_starts_is_stopped_by_closing_the_session_which_is_then_resumed() {
    let (mut rig, _) = Rig::working();
    rig.complete(Vec::new());
    rig.event("work_started");
    rig.machine.stop(rig.machine.turn().unwrap());
    rig.event("work_ended");
    rig.answer("session/close", json!({}));
    rig.machine.turn_swept(Swept::default());
    assert_eq!(rig.end().state, TurnState::Stopped);
    rig.answer("session/resume", json!({}));
    assert!(rig.machine.ready_run().is_some() && rig.machine.turn().is_none());
}

#[test]
fn a_stopped_turn_is_swept_only_once_the_extension_says_that_its_work_has_ceased() {
    let swept = |rig: &Rig| rig.commands.iter().any(|command| matches!(command, Command::Sweep(_)));
    for ceases in [true, false] {
        let (mut rig, turn) = Rig::working();
        rig.event("work_started");
        rig.machine.stop(turn);
        rig.answer("session/prompt", json!({"stopReason": "cancelled"}));
        assert!(!swept(&rig));
        if ceases {
            rig.event("work_ended");
        } else {
            rig.wait(Timing::default().cancel);
        }
        assert_eq!((swept(&rig), rig.machine.is_leaving()), (ceases, !ceases));
    }
}

#[test]
fn a_job_inside_the_agent_keeps_it_and_ends_it_only_by_outlasting_the_stop_of_its_own_turn() {
    for own in [true, false] {
        let (mut rig, mut turn) = Rig::working();
        let jobs =
            json!({"event": "jobs", "running": [{"id": "1", "pid": 7, "command": "dev-server"}]});
        rig.machine.on_line(Source::Extension, jobs.to_string().as_bytes());
        if !own {
            rig.complete(Vec::new());
            assert_eq!(rig.machine.idle_since(), None);
            assert_eq!(rig.machine.saved().activity.background, [server()]);
            turn = rig.prompt();
        }
        rig.machine.stop(turn);
        rig.answer("session/prompt", json!({"stopReason": "cancelled"}));
        assert_eq!(rig.machine.is_leaving(), own);
    }
}

#[test]
fn a_turn_that_leaves_a_job_just_as_it_is_stopped_ends_only_with_its_run() {
    let (mut rig, turn) = Rig::working();
    let jobs = json!({"event": "jobs", "running": [{"id": "1", "pid": 7, "command": "loop"}]});
    rig.machine.on_line(Source::Extension, jobs.to_string().as_bytes());
    rig.answer("session/prompt", json!({"stopReason": "end_turn"}));
    rig.machine.stop(turn);
    assert_eq!((rig.state(), rig.machine.is_leaving()), (None, true));
    rig.exit(Cause::Asked);
    assert_eq!(rig.end().state, TurnState::Stopped);
}

#[test]
fn a_cancel_never_goes_ahead_of_a_permission_that_was_granted() {
    let (mut rig, turn) = Rig::working();
    let request = atlas_protocol::PermissionId(rig.machine.effects.last_seq.next());
    rig.ask(json!(0));
    rig.machine.answer(request, Some("yes".into()));
    rig.machine.stop(turn);
    rig.commit();
    assert_eq!(rig.received[3]["result"]["outcome"]["optionId"], "yes");
    assert_eq!(rig.received[4]["method"], "session/cancel");
}

#[test]
fn a_state_that_cannot_be_read_interrupts_the_turn_and_sends_nothing_again() {
    let (mut rig, id) = Rig::working();
    let saved = Saved { state: Some("[".into()), ..rig.machine.saved() };
    let running = Claimed { id, prompt: Some(super::ready("again")), marked: false };
    rig.machine = Machine::load(
        setup(),
        &saved,
        Default::default(),
        Some(running),
        rig.machine.effects.last_seq,
        rig.now,
    );
    rig.commit();
    assert!(matches!(rig.commands.last(), Some(Command::End { .. })));
    rig.exit(Cause::Asked);
    assert_eq!((rig.end().state, rig.sent("session/prompt").len()), (TurnState::Interrupted, 1));
}

/// The texts of the last prompt that the agent was sent.
fn last_texts(rig: &Rig) -> Vec<&str> {
    let blocks = rig.sent("session/prompt").pop().unwrap()["params"]["prompt"].as_array().unwrap();
    blocks.iter().map(|block| block["text"].as_str().unwrap()).collect()
}

#[test]
fn only_a_command_that_the_agent_offers_goes_without_the_news_of_an_undo() {
    let mut rig = Rig::ready();
    let commands = json!([{"name": "compact", "description": ""}]);
    rig.update(
        json!({"sessionUpdate": "available_commands_update", "availableCommands": commands}),
    );
    for (text, blocks) in [("/compact now", 1), ("/repo/a is wrong", 2), ("/tmp is full", 2)] {
        rig.claim_with(|_| Prompt { undos: Some("undone".into()), ..ready(text) });
        rig.complete(Vec::new());
        assert_eq!(last_texts(&rig), [text, "undone"][..blocks]);
    }
}

#[test]
fn a_transcript_that_was_handed_over_goes_with_each_prompt_until_one_succeeds() {
    let mut rig = Rig::ready();
    rig.machine.briefing = Some("aardvark".into());
    rig.prompt();
    rig.respond("session/prompt", "error", json!({"code": -32603, "message": "No"}));
    rig.end();
    for is_told in [true, false] {
        rig.claim_with(|_| ready("again"));
        rig.complete(Vec::new());
        let sent = rig.sent("session/prompt").pop().unwrap().to_string();
        assert_eq!(sent.contains("aardvark"), is_told);
    }
}

#[test]
fn the_news_of_another_folder_goes_with_each_prompt_until_one_succeeds() {
    let mut rig = Rig::ready();
    rig.machine.state.session.former_folder = Some("/aardvark".into());
    rig.prompt();
    rig.respond("session/prompt", "error", json!({"code": -32603, "message": "No"}));
    rig.end();
    for is_told in [true, false] {
        rig.prompt();
        rig.complete(Vec::new());
        let sent = rig.sent("session/prompt").pop().unwrap().to_string();
        assert_eq!(sent.contains("no longer /aardvark"), is_told);
    }
}
