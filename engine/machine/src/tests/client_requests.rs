//! Requests for files, and what a commit leaves out.

use atlas_model::commit::Change;

use super::*;

#[test]
fn a_client_request_waits_for_its_commit_outlives_a_restart_and_is_dropped_by_a_stop() {
    let (mut rig, turn) = Rig::working();
    let write = json!({"id": 7, "method": "fs/write_text_file", "params": {}});
    rig.machine.on_line(Source::Agent, write.to_string().as_bytes());
    assert_eq!(rig.machine.client_requests().count(), 0);
    rig.restart();
    let seq = rig.machine.client_requests().next().unwrap();
    rig.machine.stop(turn);
    rig.machine.finish_client_request(seq, Ok(atlas_acp::FileResult::written()));
    rig.commit();
    let replies: Vec<_> = rig.received.iter().filter(|line| line["method"].is_null()).collect();
    assert_eq!((replies.len(), &replies[0]["error"]["code"]), (1, &json!(-32800)));
}

#[test]
fn chunks_touch_no_state_and_a_long_list_of_models_is_stored_once_and_apart() {
    let (mut rig, _) = Rig::working();
    let models: Vec<_> = (0..500).map(|n| json!({"value": format!("model-{n}")})).collect();
    let options = json!([{"id": "model", "currentValue": "model-0", "options": models}]);
    for stored in [1, 0] {
        rig.machine.effects.changes.clear();
        rig.update(json!({"sessionUpdate": "config_option_update", "configOptions": options}));
        let changes = rig.machine.effects.changes.iter();
        assert_eq!(changes.filter(|change| matches!(change, Change::Controls(_))).count(), stored);
    }
    assert!(!rig.machine.saved().state.unwrap().contains("model-1"));
    assert!(rig.machine.take_dirty());
    rig.update(json!({"sessionUpdate": "agent_message_chunk"}));
    assert!(!rig.machine.take_dirty());
}
