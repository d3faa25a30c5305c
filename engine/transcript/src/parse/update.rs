//! Turns what an agent shows of its work into events.

use atlas_acp::{Content, ToolContent, Work, WorkStatus};
use atlas_protocol::{Seq, headline, stable_hash};

use super::{Block, Event, MessageKey, Parser, Role, ToolCall};

impl Parser {
    pub(super) fn work(&mut self, seq: Seq, work: Work) -> Option<Event> {
        let event = match work {
            Work::Chunk { role: Role::User, .. } if self.echo_due => return None,
            Work::Chunk { role, message, content } => {
                chunk(seq, MessageKey { role, message }, content)
            }
            Work::ToolCall(call) => self.call(seq, call)?,
            Work::Plan(key, plan) => Event::Plan(key, plan),
            Work::Compaction(id, call) => like_call("compaction", &id, call),
            Work::Notice(notice) => return Some(Event::Notice(notice.into())),
        };
        self.echo_due = false;
        Some(event)
    }

    fn call(&mut self, seq: Seq, call: Box<ToolCall>) -> Option<Event> {
        let key = call.key.clone().unwrap_or_else(|| seq.to_string());
        let hash = stable_hash(&key);
        // Some models number their calls afresh in each turn.
        let is_reused = call.is_announcement && self.in_turn();
        if !self.calls.contains_key(&hash) && !is_reused && self.ended_calls.contains(&hash) {
            return None;
        }
        let is_over = call.status.is_some_and(WorkStatus::is_over);
        self.calls.insert(hash, (!is_over, seq));
        Some(Event::Call(key, call))
    }
}

fn chunk(seq: Seq, message_key: MessageKey, content: Content) -> Event {
    match content {
        Content::Text(text) => Event::Chunk(message_key, text),
        // A file's text folds as a tool's output does.
        Content::Resource(file) if file.text.is_some() => {
            let call = ToolCall {
                kind: Some("file".into()),
                title: Some(headline(&file.name, 300)),
                status: Some(WorkStatus::Completed),
                content: Some(vec![ToolContent::Content(Content::Resource(file))]),
                ..ToolCall::default()
            };
            like_call("file", &seq.to_string(), Box::new(call))
        }
        Content::Resource(resource) => Event::Block(Block::new(&resource, seq, 0)),
    }
}

/// An event that is shown as a tool call. A real call's key is JSON, so none is like these.
fn like_call(kind: &str, id: &str, call: Box<ToolCall>) -> Event {
    Event::Call(format!("{kind} {id}"), call)
}
