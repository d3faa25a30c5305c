//! Adds chunks to the open message.

use atlas_protocol::Html;

use super::Transcript;
use crate::{
    parse::MessageKey,
    patches::{Body, Card, StreamedMessage},
};

/// The longest chunk that is shown whole. Of a longer one only the beginning is shown.
const LONGEST_CHUNK: usize = 1 << 20;
const CHUNK_BEGINNING: usize = 16 << 10;

impl Transcript {
    pub(super) fn chunk(&mut self, message_key: MessageKey, text: &str) {
        let seq = self.seq;
        match &mut self.open.message {
            Some((_, open, latest)) if message_key.continues(open) => *latest = seq,
            _ => {
                self.add(Body::Message(Box::new(StreamedMessage::new(message_key.role))));
                if let Some(message) = message_key.message {
                    self.open.messages.entry(message).or_default().push(seq);
                }
                self.open.message = Some((seq, message_key, seq));
            }
        }
        if text.len() <= LONGEST_CHUNK {
            return self.change_message(|message| message.push(seq, text));
        }
        let beginning = &text[..text.floor_char_boundary(CHUNK_BEGINNING)];
        self.change_message(|message| message.push(seq, beginning));
        self.close_message(Some(self.renderer.cut_short(seq)));
    }

    /// Takes back all that a message has said, and lets it begin again with this text.
    pub(super) fn rewrite(&mut self, message_key: MessageKey, text: &str) {
        let entries = message_key.message.and_then(|message| self.open.messages.remove(&message));
        for id in entries.into_iter().flatten() {
            self.open.message.take_if(|(open, ..)| *open == id);
            self.put(id, Card::blank());
        }
        if !text.is_empty() {
            self.chunk(message_key, text);
        }
    }

    fn change_message(&mut self, change: impl FnOnce(&mut StreamedMessage)) {
        let Some((id, ..)) = self.open.message else { return };
        self.live.change(id, self.seq, |body| {
            let Body::Message(message) = body else { return false };
            change(message);
            true
        });
    }

    pub(super) fn close_message(&mut self, notice: Option<Html>) {
        let Some((id, _, latest)) = self.open.message else { return };
        let (seq, copy) = (self.seq, self.renderer.copy_message(id, latest));
        let trailer = notice.into_iter().chain([copy]).collect();
        self.change_message(|message| message.finish(seq, &trailer));
        self.open.message = None;
    }
}
