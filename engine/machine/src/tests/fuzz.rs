//! Damaged lines from an agent and its extension, at each stage of a run.

use atlas_fuzz::{fuzz, mutate, pick};
use serde_json::value::RawValue;

use super::*;
use crate::state::State;

const LINES: &[&str] = &[
    r#"{"id":1,"result":{"protocolVersion":1,"agentCapabilities":{"loadSession":true},"agentInfo":{"name":"a","version":"1"},"authMethods":[{"id":"k","name":"Key"}]}}"#,
    r#"{"id":2,"result":{"sessionId":"s","modes":{"currentModeId":"plan"},"configOptions":[{"id":"model","currentValue":"large"}]}}"#,
    r#"{"id":3,"result":{"stopReason":"end_turn"}}"#,
    r#"{"id":2,"error":{"code":-32000,"message":"Log in","data":{"details":"é"}}}"#,
    r#"{"id":3,"error":{"code":-32603,"message":"Oops","data":"why"}}"#,
    r#"{"id":"p","method":"session/request_permission","params":{"options":[{"optionId":"yes","kind":"allow_once"}]}}"#,
    r#"{"id":"a request for a file","method":"fs/read_text_file","params":{"path":"/a"}}"#,
    r#"{"method":"session/update","params":{"update":{"sessionUpdate":"current_mode_update","currentModeId":"plan"}}}"#,
    r#"{"method":"session/update","params":{"update":{"sessionUpdate":"config_option_update","configOptions":[{"id":"fast","currentValue":true}]}}}"#,
    r#"{"method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"text":"Hi"}}}}"#,
    r#"{"id":4,"method":"elicitation/create","params":{"mode":"form","requestedSchema":{"properties":{"a":{"type":"string"}},"required":["a"]}}}"#,
    r#"{"id":4,"method":"terminal/wait_for_exit","params":{"terminalId":"t"}}"#,
    r#"{"method":"$/cancel_request","params":{"requestId":4}}"#,
    r#"{"method":"session/update","params":{"update":{"sessionUpdate":"usage_update","used":1,"size":2,"cost":{"amount":0.5,"currency":"EUR"}}}}"#,
    r#"{"method":"session/update","params":{"update":{"sessionUpdate":"session_info_update","title":"é\u0000"}}}"#,
    r#"{"event":"ready"}"#,
    r#"{"event":"work_started"}"#,
    r#"{"event":"work_ended"}"#,
    r#"{"event":"jobs","running":[{"id":"j","pid":0,"command":"sleep 1"}]}"#,
];

#[test]
fn fuzz_any_line_is_logged_as_it_came_and_leaves_a_state_that_can_be_stored_and_stopped() {
    fuzz(600, |rng| {
        let mut rig = Rig::new();
        match rng.u8(..4) {
            0 => rig.machine.launched(RunId(Uuid::new_v4())),
            1 => rig.start(json!({})),
            2 => rig = Rig::ready(),
            _ => rig = Rig::working().0,
        }
        let machine = &mut rig.machine;
        let prompted = machine.turn();
        for _ in 0..8 {
            let sample = *pick(rng, LINES);
            let from = if sample.contains("event") { Source::Extension } else { Source::Agent };
            let mut line = if rng.u8(..4) == 0 { sample.into() } else { mutate(rng, sample) };
            line.retain(|&byte| byte != b'\n');
            machine.on_line(from, &line);
            let logged: Vec<_> = machine.effects.frames.drain(..).collect();
            assert!(logged.iter().any(|frame| frame.from == from && frame.body == line));
            let state = machine.saved().state.unwrap();
            assert!(serde_json::from_str::<State>(&state).is_ok() && !state.contains('\0'));
        }
        assert!(prompted.is_none() || machine.turn() == prompted, "a line made the turn vanish");
        if let Some(turn) = machine.turn() {
            machine.stop(turn);
            machine.exited(Exit {
                cause: Cause::Asked,
                stderr: "".into(),
                swept: Swept::default(),
            });
            assert_eq!(machine.ending().unwrap().1.state, TurnState::Stopped);
        }
        for line in machine.effects.writes.iter().flat_map(|write| &write.line) {
            assert!(serde_json::from_slice::<&RawValue>(line).is_ok() && !line.contains(&b'\n'));
        }
    });
}
