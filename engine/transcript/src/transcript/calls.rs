//! Keeps one entry for each tool call.

use atlas_protocol::{Frame, Html, Seq};

use super::Transcript;
use crate::{
    parse::{Call, Extent, TerminalEvent, ToolCall},
    patches::Body,
};

impl Transcript {
    pub(super) fn change_call(&mut self, frame: &Frame, key: String, change: &ToolCall) {
        if !self.open.calls.contains_key(&key) {
            self.add(Body::Call(Default::default()));
        }
        let new = || (frame.seq, Call::new(frame, Extent::Shown));
        let (_, call) = self.open.calls.entry(key.clone()).or_insert_with(new);
        call.announced = true;
        call.update(frame, change);
        self.show_call(&key);
    }

    pub(super) fn change_terminal(&mut self, id: String, update: TerminalEvent) {
        for key in self.open.terminals.record(self.seq, id, update) {
            self.show_call(&key);
        }
    }

    pub(super) fn show_call(&mut self, key: &str) {
        let is_asking = self.open.requests.values().any(|request| request.is_about(key));
        let Some((id, call)) = self.open.calls.get_mut(key) else { return };
        self.open.terminals.show_in(key, call);
        let (id, parts) = (*id, self.renderer.call(call, self.parser.in_turn(), is_asking));
        self.draw_call(id, parts);
    }

    pub(super) fn draw_call(&mut self, id: Seq, [summary, details]: [Html; 2]) {
        let seq = self.seq;
        self.live.change(id, seq, |body| {
            let Body::Call(parts) = body else { return false };
            parts[0].set(seq, summary) | parts[1].set(seq, details)
        });
    }
}
