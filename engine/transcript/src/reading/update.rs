//! Reads each kind of session update.

use atlas_protocol::Seq;
use serde_json::Value;

use super::{
    Change, Event, Plan, Reader, Remark, Status, Voice, call_id, compaction, json::text,
    stable_hash,
};

impl Reader {
    pub(super) fn update(&mut self, seq: Seq, update: Value) -> Option<Event> {
        let plan = |id: &Value, plan: Option<&Value>| {
            Event::Plan(id.to_string(), plan.and_then(Plan::read))
        };
        let event = match text(&update["sessionUpdate"]) {
            "tool_call" | "tool_call_update" => self.call(seq, update.into())?,
            "plan" => plan(&Value::Null, Some(&update)),
            "plan_update" => plan(&update["plan"]["planId"], Some(&update["plan"])),
            "plan_removed" => plan(&update["planId"], None),
            "notice" => return Some(Event::Remark(Remark::of_update(&update))),
            "compaction_update" | "compaction_summary_chunk" => compaction::read(&update),
            "agent_message_chunk" => Event::of_chunk(seq, Voice::Answer, &update)?,
            "agent_thought_chunk" => Event::of_chunk(seq, Voice::Thought, &update)?,
            "user_message_chunk" if !self.echo_due => Event::of_chunk(seq, Voice::User, &update)?,
            "current_mode_update" | "config_option_update" => {
                return self.settings.updated(&update).map(Event::Remark);
            }
            _ => return None,
        };
        self.echo_due = false;
        Some(event)
    }

    fn call(&mut self, seq: Seq, change: Change) -> Option<Event> {
        let id = call_id(&change.fields).unwrap_or_else(|| seq.to_string());
        let hash = stable_hash(&id);
        // Some models number their calls afresh in each turn.
        let is_reused = change.fields["sessionUpdate"] == "tool_call" && self.in_turn();
        if !self.calls.contains_key(&hash) && !is_reused && self.ended_calls.contains(&hash) {
            return None;
        }
        let is_over = Status::read(&change.fields["status"]).is_some_and(Status::is_over);
        self.calls.insert(hash, (!is_over, seq));
        Some(Event::Call(id, change))
    }
}
