//! Folds frames into the plain text that a search looks through.

mod subagents;
mod text;

use std::collections::{BTreeMap, BTreeSet};

use atlas_protocol::{Frame, HitKind, Seq};
use text::{MESSAGE_BYTES, PASSAGE_BYTES, Text};

use crate::{
    Checkpoint,
    parse::{Call, Event, Extent, MessageKey, Notice, Parser, Role, Terminals, ToolCall},
};

/// The weight of an entry in bytes, apart from its text.
const ENTRY_WEIGHT: usize = 256;

/// The passages that replace an entry's own from `first` on.
#[derive(Debug, PartialEq, Eq)]
pub struct Revision {
    pub kind: HitKind,
    pub time: i64,
    pub first: u64,
    pub passages: Vec<String>,
}

#[derive(Default)]
pub struct Passages {
    parser: Parser,
    seq: Seq,
    checkpoint: Checkpoint,
    /// The open message, with whether it has grown since it was last taken.
    message: Option<(Seq, MessageKey, Text, bool)>,
    /// The entries of each message, by its hashed id.
    messages: BTreeMap<u64, Vec<Seq>>,
    subagents: subagents::SubagentTexts,
    calls: BTreeMap<String, (Seq, i64, Call)>,
    changed_calls: BTreeSet<String>,
    terminals: Terminals,
    plans: BTreeMap<String, Seq>,
    /// The entries of the notices that a later one may replace, by their keys.
    notices: BTreeMap<String, Seq>,
    revisions: BTreeMap<Seq, Revision>,
    weight: usize,
}

impl Passages {
    pub fn new(from: &Checkpoint) -> Self {
        let (parser, checkpoint) = (Parser::at(from), from.clone());
        Self { parser, seq: from.seq, checkpoint, ..Self::default() }
    }

    /// The last frame folded.
    pub fn seq(&self) -> Seq {
        self.seq
    }

    pub fn checkpoint(&self) -> &Checkpoint {
        &self.checkpoint
    }

    /// The rough number of bytes that are new since the last `take`.
    pub fn weight(&self) -> usize {
        self.weight
    }

    /// The revisions since the last call, by entry.
    pub fn take(&mut self) -> BTreeMap<Seq, Revision> {
        self.revise_message();
        self.revise_calls();
        self.subagents.revise(&mut self.revisions);
        self.weight = 0;
        std::mem::take(&mut self.revisions)
    }

    pub fn fold(&mut self, frame: &Frame) {
        self.seq = frame.seq;
        let Some(event) = self.parser.read(frame) else { return };
        match event {
            Event::Chunk(message_key, words) => self.chunk(frame, message_key, &words),
            Event::Prompt(prompt, attachments) => {
                self.plans.clear();
                self.notices.clear();
                let names = attachments.into_iter().map(|attachment| attachment.name);
                self.put(frame, frame.seq, HitKind::Prompt, prompt.into_iter().chain(names));
            }
            Event::Steered(text, attachments) => {
                let names = attachments.into_iter().map(|attachment| attachment.name);
                self.put(frame, frame.seq, HitKind::Prompt, [text].into_iter().chain(names));
            }
            Event::Rewrite(message_key, words) => self.rewrite(frame, message_key, &words),
            Event::Subagent(subagent, work) => {
                if !self.subagents.has(subagent.id) {
                    self.close_message();
                }
                let work = work.map(|work| *work);
                self.weight += self.subagents.add(frame, subagent, work, &mut self.terminals);
            }
            Event::Call(key, change) if self.subagents.has_call(&key) => {
                self.weight += self.subagents.call(frame, &key, &change, &mut self.terminals);
            }
            Event::Call(key, change) => self.call(frame, key, &change),
            // A call that was refused may never be announced.
            Event::Permission(ask) => {
                self.close_message();
                let key = ask.about.key.clone().unwrap_or_else(|| frame.seq.to_string());
                if !self.subagents.has_call(&key) {
                    self.call(frame, key, &ask.about);
                }
            }
            Event::Terminal(id, update) => {
                self.changed_calls.extend(self.terminals.record(frame.seq, id, update));
            }
            Event::Plan(key, Some(plan)) => {
                let id = *self.plans.entry(key).or_insert(frame.seq);
                let steps = plan.steps.into_iter().map(|(_, step)| step);
                self.put(frame, id, HitKind::Plan, steps.chain([plan.document]));
            }
            Event::Plan(key, None) => {
                if let Some(id) = self.plans.remove(&key) {
                    self.put(frame, id, HitKind::Plan, []);
                }
            }
            Event::Form(form, _) => self.put(
                frame,
                frame.seq,
                HitKind::Message,
                [form.message, form.plan].into_iter().filter(|it| !it.is_empty()),
            ),
            Event::Block(block) => self.put(frame, frame.seq, HitKind::Message, [block.name]),
            Event::Notice(notice) => self.notice(frame, notice),
            Event::End(end) => {
                self.close_message();
                if let Some(repeated) = end.repeated {
                    self.put(frame, repeated, HitKind::Message, []);
                }
                end.notice.into_iter().for_each(|notice| self.notice(frame, notice));
                self.notices.clear();
                self.revise_calls();
                std::mem::take(&mut self.subagents)
                    .finish(&mut self.revisions, &mut self.terminals);
                (self.messages, self.calls, self.terminals, self.plans) = Default::default();
                self.checkpoint = self.parser.checkpoint(frame.seq);
            }
            _ => {}
        }
    }

    fn chunk(&mut self, frame: &Frame, message_key: MessageKey, words: &str) {
        if !self.message.as_ref().is_some_and(|(_, open, ..)| message_key.continues(open)) {
            self.close_message();
            self.weight += ENTRY_WEIGHT;
            let kind = match message_key.role {
                Role::Answer => HitKind::Message,
                Role::Thought => HitKind::Thought,
                Role::User => HitKind::Prompt,
            };
            if let Some(message) = message_key.message {
                self.messages.entry(message).or_default().push(frame.seq);
            }
            self.message = Some((frame.seq, message_key, Text::new(kind, frame.time, ""), true));
        }
        if let Some((.., text, has_grown)) = &mut self.message {
            let added = text.push(words, MESSAGE_BYTES);
            *has_grown |= added > 0;
            self.weight += added;
        }
    }

    fn rewrite(&mut self, frame: &Frame, message_key: MessageKey, words: &str) {
        let entries = message_key.message.and_then(|message| self.messages.remove(&message));
        for id in entries.into_iter().flatten() {
            self.message.take_if(|(open, ..)| *open == id);
            self.put(frame, id, HitKind::Message, []);
        }
        if !words.is_empty() {
            self.chunk(frame, message_key, words);
        }
    }

    fn put(
        &mut self,
        frame: &Frame,
        id: Seq,
        kind: HitKind,
        lines: impl IntoIterator<Item = String>,
    ) {
        if id == frame.seq {
            self.close_message();
        }
        self.replace(id, Text::new(kind, frame.time, &Vec::from_iter(lines).join("\n")));
    }

    /// Takes in an error or a warning. The message stays open, since a notice can come in the
    /// middle of a word.
    fn notice(&mut self, frame: &Frame, notice: Notice) {
        let Notice { level, label, message, detail, key, .. } = notice;
        let id = key.map_or(frame.seq, |key| *self.notices.entry(key).or_insert(frame.seq));
        if level != "info" {
            let words = [label, message, detail].join("\n");
            self.replace(id, Text::new(HitKind::Error, frame.time, &words));
        } else if id != frame.seq {
            self.replace(id, Text::new(HitKind::Error, frame.time, ""));
        }
    }

    fn replace(&mut self, id: Seq, mut text: Text) {
        self.weight += ENTRY_WEIGHT + text.words.len();
        self.revisions.insert(id, text.revise());
    }

    fn call(&mut self, frame: &Frame, key: String, change: &ToolCall) {
        if !self.calls.contains_key(&key) {
            self.close_message();
        }
        let new = || (frame.seq, frame.time, Call::new(frame, Extent::Shown));
        let (.., call) = self.calls.entry(key.clone()).or_insert_with(new);
        call.update(frame, change);
        self.terminals.show_in(&key, call);
        if self.changed_calls.insert(key) {
            self.weight += PASSAGE_BYTES / 8;
        }
    }

    fn close_message(&mut self) {
        self.revise_message();
        self.message = None;
    }

    fn revise_message(&mut self) {
        if let Some((id, _, text, has_grown @ true)) = &mut self.message {
            *has_grown = false;
            self.revisions.insert(*id, text.revise());
        }
    }

    fn revise_calls(&mut self) {
        for key in std::mem::take(&mut self.changed_calls) {
            if let Some((id, time, call)) = self.calls.get_mut(&key) {
                self.terminals.show_in(&key, call);
                self.revisions.insert(*id, Text::of_call(call, *time).revise());
            }
        }
    }
}
