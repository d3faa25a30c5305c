//! Keeps one entry, or one step of a subagent, for each tool call.

use atlas_protocol::{Frame, Html};

use super::{Place, Transcript};
use crate::{
    parse::{Call, Extent, TerminalEvent, ToolCall, WorkStatus, subagent_id},
    patches::{Body, Card},
};

impl Transcript {
    /// Takes in an update to a call of the agent's, or else of this subagent's.
    pub(super) fn change_call(
        &mut self,
        frame: &Frame,
        subagent: Option<u64>,
        key: String,
        change: &ToolCall,
    ) {
        if !self.open.calls.contains_key(&key) {
            let place = subagent.and_then(|id| self.add_step(id)).unwrap_or_else(|| {
                self.add(Body::Call(Default::default()));
                Place { entry: frame.seq, step: None }
            });
            self.open.calls.insert(key.clone(), (place, Call::new(frame, Extent::Shown)));
        }
        let Some((place, call)) = self.open.calls.get_mut(&key) else { return };
        call.announced = true;
        call.update(frame, change);
        let (entry, named) = (place.entry, call.subagents.clone());
        self.show_call(&key);
        for id in named {
            self.open.callers.entry(id).or_insert(entry);
            self.show_subagent(id);
        }
        self.show_subagent(subagent_id(&key));
    }

    pub(super) fn change_terminal(&mut self, id: String, update: TerminalEvent) {
        for key in self.open.terminals.record(self.seq, id, update) {
            self.show_call(&key);
        }
    }

    pub(super) fn set_background(&mut self, terminals: &[String], calls: Vec<String>) {
        for key in &calls {
            if let Some((_, call)) = self.open.calls.get_mut(key) {
                call.is_background = true;
            }
        }
        for key in self.open.terminals.set_background(terminals).into_iter().chain(calls) {
            self.show_call(&key);
        }
    }

    pub(super) fn show_call(&mut self, key: &str) {
        let is_asking = self.open.requests.values().any(|request| request.is_about(key));
        let Some((place, call)) = self.open.calls.get_mut(key) else { return };
        self.open.terminals.show_in(key, call);
        let (place, parts) = (*place, self.renderer.call(call, self.parser.in_turn(), is_asking));
        self.draw_call(place, parts);
    }

    pub(super) fn draw_call(&mut self, place: Place, [summary, details]: [Html; 2]) {
        if place.step.is_some() {
            return self.draw_step(place, &Card::folded("tool", &summary, "io", &details));
        }
        let seq = self.seq;
        self.live.change(place.entry, seq, |body| {
            let Body::Call(parts) = body else { return false };
            parts[0].set(seq, 0, summary) | parts[1].set(seq, 0, details)
        });
    }

    /// Draws the calls that are not finished as they stay. A Stop has ended them, if there was one.
    pub(super) fn close_calls(&mut self, is_stopped: bool) {
        let mut drawn = Vec::new();
        for (place, call) in self.open.calls.values_mut().filter(|(_, call)| !call.is_finished()) {
            if is_stopped {
                call.status = WorkStatus::Cancelled;
            }
            drawn.push((*place, self.renderer.call(call, false, false)));
        }
        drawn.into_iter().for_each(|(place, parts)| self.draw_call(place, parts));
    }
}
