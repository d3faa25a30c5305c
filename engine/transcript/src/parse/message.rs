//! Compares a message that is sent whole with what came under its id before.

use std::collections::BTreeMap;

use super::{Event, MessageKey};

/// The texts of a turn's messages so far, by their hashed ids.
#[derive(Default)]
pub struct Messages(BTreeMap<u64, Digest>);

/// A text's length, and a hash of it that can be carried on with each chunk.
#[derive(Clone, Copy, Default, PartialEq)]
struct Digest {
    length: usize,
    hash: u64,
}

impl Digest {
    fn with(self, text: &str) -> Self {
        let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        Self { length: self.length + text.len(), hash: text.bytes().fold(self.hash, step) }
    }
}

impl Messages {
    pub fn chunk(&mut self, key: MessageKey, text: String) -> Event {
        if let Some(message) = key.message {
            let digest = self.0.entry(message).or_default();
            *digest = digest.with(&text);
        }
        Event::Chunk(key, text)
    }

    /// The event for all of a message: none if nothing is new, and a chunk if it only adds.
    pub fn whole(&mut self, key: MessageKey, mut text: String) -> Option<Event> {
        let known = key.message.and_then(|it| self.0.insert(it, Digest::default().with(&text)));
        let known = known.unwrap_or_default();
        if text.get(..known.length).is_none_or(|start| Digest::default().with(start) != known) {
            return Some(Event::Rewrite(key, text));
        }
        text.drain(..known.length);
        (!text.is_empty()).then_some(Event::Chunk(key, text))
    }
}
