//! Gathers all of a subagent's work into one text, since it has one entry.

use std::collections::{BTreeMap, BTreeSet};

use atlas_protocol::{Frame, HitKind, Seq};

use super::{
    Revision,
    text::{MESSAGE_BYTES, Text},
};
use crate::parse::{Call, Event, Extent, MessageKey, Subagent, Terminals, ToolCall};

#[derive(Default)]
pub struct SubagentTexts {
    texts: BTreeMap<u64, SubagentText>,
    /// The subagents whose texts have grown since they were last revised.
    grown: BTreeSet<u64>,
    /// The subagent of each call, and the call until it is over and joins the text.
    calls: BTreeMap<String, (u64, Option<Call>)>,
}

struct SubagentText {
    entry: Seq,
    /// Its name, and the cause of its failure.
    heading: [String; 2],
    message_key: Option<MessageKey>,
    text: Text,
}

impl SubagentTexts {
    pub fn has(&self, id: u64) -> bool {
        self.texts.contains_key(&id)
    }

    pub fn has_call(&self, key: &str) -> bool {
        self.calls.contains_key(key)
    }

    /// Takes in news of a subagent, and gives the number of bytes that it added.
    pub fn add(
        &mut self,
        frame: &Frame,
        subagent: Subagent,
        work: Option<Event>,
        terminals: &mut Terminals,
    ) -> usize {
        let Subagent { id, name, state, .. } = subagent;
        let own = self.texts.entry(id).or_insert_with(|| SubagentText {
            entry: frame.seq,
            heading: Default::default(),
            message_key: None,
            text: Text::new(HitKind::Message, frame.time, ""),
        });
        let heading = [name, state.error];
        let before = std::mem::replace(&mut own.heading, heading.clone());
        let changed = heading.iter().zip(&before).filter(|(new, old)| new != old);
        let named: usize = changed.map(|(new, _)| self.push(id, None, new)).sum();
        named
            + match work {
                Some(Event::Chunk(key, words) | Event::Rewrite(key, words)) => {
                    self.push(id, Some(key), &words)
                }
                Some(Event::Call(key, change)) => {
                    let new = || (id, Some(Call::new(frame, Extent::Shown)));
                    self.calls.entry(key.clone()).or_insert_with(new);
                    self.call(frame, &key, &change, terminals)
                }
                _ => 0,
            }
    }

    /// Takes in an update to a subagent's call, and gives the number of bytes that it added.
    pub fn call(
        &mut self,
        frame: &Frame,
        key: &str,
        change: &ToolCall,
        terminals: &mut Terminals,
    ) -> usize {
        let Some((_, Some(call))) = self.calls.get_mut(key) else { return 0 };
        call.update(frame, change);
        if call.status.is_over() { self.push_call(key, terminals) } else { 0 }
    }

    fn push_call(&mut self, key: &str, terminals: &mut Terminals) -> usize {
        let open = self.calls.get_mut(key).and_then(|(id, call)| Some((*id, call.take()?)));
        let Some((id, mut call)) = open else { return 0 };
        terminals.show_in(key, &mut call);
        self.push(id, None, &Text::of_call(&call, 0).words)
    }

    /// Adds words on a new line, unless they continue a message.
    fn push(&mut self, id: u64, key: Option<MessageKey>, words: &str) -> usize {
        let Some(SubagentText { message_key, text, .. }) = self.texts.get_mut(&id) else {
            return 0;
        };
        if !key.as_ref().zip(message_key.as_ref()).is_some_and(|(key, open)| key.continues(open)) {
            *message_key = key;
            text.push(if text.words.is_empty() { "" } else { "\n" }, MESSAGE_BYTES);
        }
        self.grown.insert(id);
        text.push(words, MESSAGE_BYTES)
    }

    pub fn revise(&mut self, revisions: &mut BTreeMap<Seq, Revision>) {
        for id in std::mem::take(&mut self.grown) {
            revisions.extend(self.texts.get_mut(&id).map(|own| (own.entry, own.text.revise())));
        }
    }

    /// Adds the calls that never ended, and revises the texts for the last time.
    pub fn finish(mut self, revisions: &mut BTreeMap<Seq, Revision>, terminals: &mut Terminals) {
        for key in Vec::from_iter(self.calls.keys().cloned()) {
            self.push_call(&key, terminals);
        }
        self.revise(revisions);
    }
}
