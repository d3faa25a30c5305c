//! One entry's plain text, and where it is cut into passages.

use atlas_protocol::HitKind;

use super::Revision;
use crate::{
    ansi,
    parse::{Call, Excerpt, Output},
};

pub const MESSAGE_BYTES: usize = 2 << 20;
const CALL_BYTES: usize = 64 << 10;
pub const PASSAGE_BYTES: usize = 16 << 10;
/// The bytes that a passage repeats of the one before, so that a cut hides no phrase.
const OVERLAP_BYTES: usize = 256;

pub struct Text {
    kind: HitKind,
    time: i64,
    pub words: String,
    /// The number and the offset of the first passage that may still change.
    open: (u64, usize),
}

impl Text {
    pub fn new(kind: HitKind, time: i64, words: &str) -> Self {
        let mut text = Self { kind, time, words: String::new(), open: (0, 0) };
        text.push(words, MESSAGE_BYTES);
        text
    }

    /// A call's text. Of each output it has what the transcript shows at first: the beginning and
    /// the end.
    pub fn of_call(call: &Call, time: i64) -> Self {
        let mut text = Self::new(HitKind::Tool, time, "");
        let mut line = |line: &str| {
            text.push(line, CALL_BYTES);
            text.push("\n", CALL_BYTES);
        };
        let ends = |excerpt: &Excerpt| [&*excerpt.head, &excerpt.tail].join("\n");
        line(&ends(&call.title));
        let command = call.command.iter().filter(|it| !call.title.head.contains(it.head.trim()));
        command.for_each(|command| line(&ends(command)));
        call.locations.iter().for_each(|(path, _)| line(path));
        call.arguments.iter().for_each(|arguments| line(&ends(arguments)));
        for (.., output) in call.outputs() {
            match output {
                Output::Text(_, excerpt) => line(&ends(excerpt)),
                Output::Diff(diff) => {
                    line(&diff.path);
                    diff.lines.iter().for_each(|shown| line(&shown.text));
                }
                Output::Block(block) => line(&block.name),
                Output::More(_) => {}
            }
        }
        text
    }

    /// Adds words up to the limit, and gives the number of bytes that it added.
    pub fn push(&mut self, words: &str, limit: usize) -> usize {
        let kept = words.ceil_char_boundary(limit.saturating_sub(self.words.len()));
        self.words.push_str(&words[..kept]);
        kept
    }

    /// The passages that have changed. Where it cuts depends on the text alone, and not on when it
    /// is asked.
    pub fn revise(&mut self) -> Revision {
        let (first, mut passages) = (self.open.0, Vec::new());
        while let rest = &self.words[self.open.1..]
            && rest.len() > PASSAGE_BYTES
        {
            let end = word_start(rest, PASSAGE_BYTES);
            passages.push(ansi::strip(&rest[..end]));
            self.open = (self.open.0 + 1, self.open.1 + word_start(rest, end - OVERLAP_BYTES));
        }
        passages.push(ansi::strip(&self.words[self.open.1..]));
        Revision { kind: self.kind, time: self.time, first, passages }
    }
}

/// The start of the word at this offset if that is near, or else of the character.
fn word_start(text: &str, at: usize) -> usize {
    let at = text.floor_char_boundary(at);
    let mut before = text.as_bytes()[..at].iter().rev().take(OVERLAP_BYTES);
    at - before.position(u8::is_ascii_whitespace).unwrap_or(0)
}
