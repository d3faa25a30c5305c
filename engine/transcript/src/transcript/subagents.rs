//! Keeps one entry for each subagent, with its task, its messages and its calls as steps.

use std::collections::BTreeMap;

use atlas_protocol::{Frame, Seq};

use super::{Place, Transcript};
use crate::{
    entries::{EntryRenderer, SubagentLine},
    parse::{Event, Excerpt, Extent, MessageKey, Subagent, WorkStatus, status_words},
    patches::{Body, Card},
};

/// The size of an entry at which a subagent goes on in another, since a page loads each one whole.
const MOST_STEPS: usize = 200;
const MOST_BYTES: usize = 512 << 10;

pub struct OpenSubagent {
    subagent: Subagent,
    /// Its latest entry, and the number of steps in that.
    entry: Seq,
    steps: usize,
    message: Option<OpenMessage>,
    plans: BTreeMap<String, Place>,
}

/// A message that still grows. It is plain text until it is whole, so that a chunk's cost is bounded.
struct OpenMessage {
    key: MessageKey,
    place: Place,
    first: Seq,
    shown: Excerpt,
    whole: Excerpt,
}

impl Transcript {
    pub(super) fn change_subagent(
        &mut self,
        frame: &Frame,
        subagent: Subagent,
        work: Option<Event>,
    ) {
        let (id, is_over) = (subagent.id, subagent.state.status.is_some_and(WorkStatus::is_over));
        match self.open.subagents.get_mut(&id) {
            Some(open) => open.subagent = subagent,
            None => self.open_subagent(subagent),
        }
        match work {
            Some(Event::Chunk(key, text)) => self.subagent_chunk(id, key, &text),
            Some(Event::Rewrite(key, text)) => {
                let open = self.open.subagents.get_mut(&id).and_then(|it| it.message.as_mut());
                if let Some(open) = open.filter(|open| key.continues(&open.key)) {
                    (open.shown, open.whole) = Default::default();
                }
                self.subagent_chunk(id, key, &text);
            }
            Some(Event::Call(key, change)) => self.change_call(frame, Some(id), key, &change),
            Some(Event::Block(block)) => {
                self.put_step(id, &Card::new("block", self.renderer.block(&block)));
            }
            Some(Event::Notice(notice)) => {
                self.put_step(id, &self.renderer.notice(frame.seq, &notice));
            }
            Some(Event::Plan(key, plan)) => {
                let card = plan.map(|plan| EntryRenderer::plan(&plan, false));
                self.subagent_plan(id, key, card);
            }
            None if is_over => self.close_subagent_message(id),
            _ => {}
        }
        self.show_subagent(id);
    }

    /// Opens its entry. That of a call which stands for it is taken over, with the call as a step.
    fn open_subagent(&mut self, subagent: Subagent) {
        let (seq, body) = (self.seq, Body::Subagent(Default::default()));
        let call = subagent.call.clone();
        let place =
            call.as_ref().and_then(|key| self.open.calls.get_mut(key)).map(|(place, _)| place);
        let (entry, steps) = match place.filter(|place| place.step.is_none()) {
            Some(place) => {
                place.step = Some(0);
                self.live.replace(place.entry, seq, body);
                (place.entry, 1)
            }
            None => {
                self.add(body);
                (seq, 0)
            }
        };
        let open = OpenSubagent { subagent, entry, steps, message: None, plans: BTreeMap::new() };
        self.open.subagents.insert(open.subagent.id, open);
        call.inspect(|key| self.show_call(key));
    }

    /// The place of a subagent's next step, which ends its message.
    pub(super) fn add_step(&mut self, id: u64) -> Option<Place> {
        self.close_subagent_message(id);
        let &OpenSubagent { entry, steps, .. } = self.open.subagents.get(&id)?;
        let Body::Subagent([_, part]) = self.live.body(entry)? else { return None };
        let is_full = steps >= MOST_STEPS || part.bytes() >= MOST_BYTES;
        if is_full {
            self.draw_subagent(id, Some(("unfinished", "Continued below")));
            self.add(Body::Subagent(Default::default()));
        }
        let open = self.open.subagents.get_mut(&id)?;
        if is_full {
            (open.entry, open.steps) = (self.seq, 0);
        }
        open.steps += 1;
        Some(Place { entry: open.entry, step: Some(open.steps - 1) })
    }

    fn put_step(&mut self, id: u64, card: &Card) -> Option<Place> {
        self.add_step(id).inspect(|place| self.draw_step(*place, card))
    }

    pub(super) fn draw_step(&mut self, Place { entry, step }: Place, card: &Card) {
        let seq = self.seq;
        self.live.change(entry, seq, |body| match (body, step) {
            (Body::Subagent([_, steps]), Some(step)) => steps.set(seq, step, card.nested()),
            _ => false,
        });
    }

    fn subagent_plan(&mut self, id: u64, key: String, card: Option<Card>) {
        let known = self.open.subagents.get(&id).and_then(|open| open.plans.get(&key)).copied();
        if let Some(place) = known {
            self.draw_step(place, &card.unwrap_or_else(Card::blank));
        } else if let Some(place) = card.and_then(|card| self.put_step(id, &card))
            && let Some(open) = self.open.subagents.get_mut(&id)
        {
            open.plans.insert(key, place);
        }
    }

    fn subagent_chunk(&mut self, id: u64, key: MessageKey, text: &str) {
        let open = self.open.subagents.get_mut(&id);
        let message = open.and_then(|open| open.message.take_if(|it| key.continues(&it.key)));
        let Some(mut message) = message.or_else(|| {
            let (shown, whole) = Default::default();
            Some(OpenMessage { key, place: self.add_step(id)?, first: self.seq, shown, whole })
        }) else {
            return;
        };
        message.shown.push(text, Extent::Shown);
        message.whole.push(text, Extent::Document);
        let card = self.renderer.growing_step(message.key.role, message.first, &message.shown);
        self.draw_step(message.place, &card);
        if let Some(open) = self.open.subagents.get_mut(&id) {
            open.message = Some(message);
        }
    }

    fn close_subagent_message(&mut self, id: u64) {
        let message = self.open.subagents.get_mut(&id).and_then(|open| open.message.take());
        if let Some(message) = message.filter(|message| message.whole.omitted == 0) {
            let card = EntryRenderer::whole_step(message.key.role, &message.whole.head);
            self.draw_step(message.place, &card);
        }
    }

    pub(super) fn show_subagent(&mut self, id: u64) {
        let status = self.subagent_status(id);
        self.draw_subagent(id, status.map(|it| status_words(it, self.parser.in_turn())));
    }

    fn subagent_status(&self, id: u64) -> Option<WorkStatus> {
        let Subagent { call, state, .. } = &self.open.subagents.get(&id)?.subagent;
        let call = call.as_ref().and_then(|key| self.open.calls.get(key));
        let of_call = call.map(|(_, call)| match call.status {
            WorkStatus::Pending => WorkStatus::InProgress,
            status => status,
        });
        state.status.or(of_call)
    }

    fn draw_subagent(&mut self, id: u64, status: Option<(&'static str, &'static str)>) {
        let Some(OpenSubagent { subagent, entry, .. }) = self.open.subagents.get(&id) else {
            return;
        };
        let is_called =
            subagent.is_called || self.open.callers.get(&id).is_some_and(|caller| caller < entry);
        let (seq, line) = (self.seq, SubagentLine { subagent, status, is_called }.html());
        self.live.change(*entry, seq, |body| match body {
            Body::Subagent([summary, _]) => summary.set(seq, 0, line),
            _ => false,
        });
    }

    /// Draws the subagents as they stay. A Stop has ended those at work, if there was one.
    pub(super) fn close_subagents(&mut self, is_stopped: bool) {
        for id in Vec::from_iter(self.open.subagents.keys().copied()) {
            self.close_subagent_message(id);
            let status = self.subagent_status(id).map(|status| match status {
                _ if is_stopped && !status.is_over() => WorkStatus::Cancelled,
                status => status,
            });
            self.draw_subagent(id, status.map(|status| status_words(status, false)));
        }
    }
}
