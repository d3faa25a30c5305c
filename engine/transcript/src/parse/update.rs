//! Turns what an agent shows of its work into events.

use atlas_acp::{Content, TaskId, TerminalUpdate, ToolContent, Work, WorkState, WorkStatus};
use atlas_protocol::{Seq, headline, stable_hash};

use super::{Block, Event, Exit, MessageKey, Parser, Role, TerminalEvent, ToolCall, subagents};

impl Parser {
    /// The event for work in the session of the subagent `child`, or else in the main one.
    pub(super) fn work(&mut self, seq: Seq, child: Option<u64>, work: Work) -> Option<Event> {
        let key = |role, message: Option<String>| MessageKey {
            role,
            message: message.map(|id| stable_hash(&id) ^ child.unwrap_or_default()),
        };
        let mut parent = None;
        let event = match work {
            Work::Chunk { role: Role::Answer, content: Content::Text(ref text), .. }
                if let Some(mode) = self.settings.mode_in(text) =>
            {
                return self.settings.mode(mode).map(Event::Notice);
            }
            Work::Chunk { role, message, content, parent: call } => {
                let key = key(role, message);
                parent = call;
                if child.is_none() && parent.is_none() && self.is_echo(&key) {
                    return None;
                }
                self.chunk(seq, key, content)
            }
            Work::Message { role, message, mut content } => {
                let key = key(role, message);
                match content[..] {
                    _ if child.is_none() && self.is_echo(&key) => return None,
                    [Content::Resource(_)] => self.chunk(seq, key, content.pop()?),
                    _ => self.messages.whole(key, Content::join(content))?,
                }
            }
            Work::ToolCall(mut call) => {
                parent = call.parent.take();
                self.call(seq, child, call)?
            }
            Work::Plan(key, plan) => Event::Plan(key, plan),
            Work::Compaction(id, call) => like_call("compaction", &scoped(child, id), call),
            Work::Notice(notice) => Event::Notice(notice.into()),
            Work::Terminal(id, update) => {
                return Some(Event::Terminal(scoped(child, id), self.terminal(child, update)));
            }
            Work::State(state) => return self.state(child, state),
            Work::Subagent(update) => return self.subagents.updated(update),
            Work::SessionMessage(message) => return self.subagents.messaged(child, message),
        };
        Some(match (child, parent) {
            (Some(child), _) => self.subagents.worked(child, None, event),
            (None, Some(call)) => self.subagents.worked(subagents::id(&call), Some(call), event),
            (None, None) => self.main_work(seq, event),
        })
    }

    fn is_echo(&mut self, key: &MessageKey) -> bool {
        key.role == Role::User && self.echoes.is_echo(key.message)
    }

    fn main_work(&mut self, seq: Seq, event: Event) -> Event {
        match &event {
            Event::Notice(_) => return event,
            Event::Chunk(key, text) if key.role == Role::Answer => {
                self.failure.answered(seq, key, text)
            }
            _ => self.failure.worked(),
        }
        self.echoes.worked(self.reports_state);
        event
    }

    fn state(&mut self, child: Option<u64>, state: WorkState) -> Option<Event> {
        self.reports_state = true;
        let (mut terminals, mut calls) = (Vec::new(), Vec::new());
        for task in state.background.iter().flatten() {
            match task {
                TaskId::Terminal(id) => terminals.push(scoped(child, id.clone())),
                TaskId::ToolCall(id) => calls.push(scoped(child, atlas_model::json(id))),
                TaskId::Subagent(_) => {}
            }
        }
        // A subagent's parent reports its state as well.
        match child {
            Some(child) if terminals.is_empty() && calls.is_empty() => {
                self.subagents.change(child, None, Some(&state))
            }
            _ => Some(Event::Background { terminals, calls }),
        }
    }

    /// Whether what fails now has been ended on a person's behalf.
    fn is_cancelled(&self, child: Option<u64>) -> bool {
        self.cancelled.contains(&None) || self.cancelled.contains(&child)
    }

    pub(super) fn terminal(&self, child: Option<u64>, update: TerminalUpdate) -> TerminalEvent {
        let TerminalUpdate { output, is_snapshot, exit } = update;
        let exit = exit.map(|exit| match Exit::new(exit.code, exit.signal.as_deref()) {
            Exit::Failed(_) if self.is_cancelled(child) => Exit::Stopped,
            exit => exit,
        });
        TerminalEvent { output, is_snapshot, exit }
    }

    fn call(&mut self, seq: Seq, child: Option<u64>, mut call: Box<ToolCall>) -> Option<Event> {
        scope_call(child, &mut call);
        let key = call.key.clone().unwrap_or_else(|| seq.to_string());
        let hash = stable_hash(&key);
        // Version 2 has no announcement, but a call's first update says what it is.
        let is_first = call.is_announcement
            || self.reports_state && call.title.is_some() && call.kind.is_some();
        // Some models number their calls afresh in each turn.
        let is_reused = is_first && self.in_turn();
        if !self.calls.contains_key(&hash) && !is_reused && self.ended_calls.contains(&hash) {
            return None;
        }
        let exit = Exit::new(call.exit_code, call.exit_signal.as_deref());
        let has_failed = call.status == Some(WorkStatus::Failed) || exit != Exit::Well;
        if has_failed && self.is_cancelled(child) {
            call.status = Some(WorkStatus::Cancelled);
        }
        let is_over = call.status.is_some_and(WorkStatus::is_over);
        self.calls.insert(hash, (!is_over, seq));
        self.has_called = true;
        self.subagents.called(&key, &call);
        Some(Event::Call(key, call))
    }

    fn chunk(&mut self, seq: Seq, message_key: MessageKey, content: Content) -> Event {
        match content {
            Content::Text(text) => self.messages.chunk(message_key, text),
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
}

/// An id that is unique among all sessions, from one that is so in its own.
fn scoped(child: Option<u64>, id: String) -> String {
    match child {
        Some(child) => format!("{child} {id}"),
        None => id,
    }
}

/// Makes the ids in a call unique among all sessions.
pub fn scope_call(child: Option<u64>, call: &mut ToolCall) {
    call.key = call.key.take().map(|key| scoped(child, key));
    for item in call.content.iter_mut().flatten() {
        if let ToolContent::Terminal(id) = item {
            *id = scoped(child, std::mem::take(id));
        }
    }
}

/// An event that is shown as a tool call. A real call's key is JSON, so none is like these.
fn like_call(kind: &str, id: &str, call: Box<ToolCall>) -> Event {
    Event::Call(format!("{kind} {id}"), call)
}
