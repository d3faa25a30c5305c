//! Text of any length, of which the beginning and the end are kept.

use atlas_protocol::limits::FRAME_BYTES;

const HEAD: usize = 8 << 10;
const DOCUMENT_HEAD: usize = 256 << 10;
const TAIL: usize = 2 << 10;
/// The step by which the end moves on. It is sent anew at each, and between two it is only appended
/// to.
const STEP: usize = 8 << 10;
/// The distance that a cut may move to fall between two lines.
const LINE: usize = 500;
/// The bytes that are copied at once, since most of a long text is dropped again.
const PIECE: usize = 256 << 10;

/// The amount that is kept: what an entry shows, or what can be asked for afterwards.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Extent {
    #[default]
    Shown,
    /// What an entry shows of a text that a person has to read whole, such as a plan.
    Document,
    Full,
}

#[derive(Clone, Default, PartialEq)]
pub struct Excerpt {
    /// The beginning, which is all of the text until some is omitted.
    pub head: String,
    /// The bytes between the head and the tail.
    pub omitted: usize,
    pub tail: String,
}

impl Excerpt {
    pub fn new(text: &str, extent: Extent) -> Self {
        let mut excerpt = Self::default();
        excerpt.push(text, extent);
        excerpt
    }

    /// Adds text. Where it cuts depends on the text alone, and not on the pieces in which that
    /// came.
    pub fn push(&mut self, mut text: &str, extent: Extent) {
        while !text.is_empty() {
            let (piece, rest) = text.split_at(text.floor_char_boundary(PIECE));
            self.push_piece(piece, extent);
            text = rest;
        }
    }

    fn push_piece(&mut self, text: &str, extent: Extent) {
        let room = match extent {
            Extent::Shown => HEAD,
            Extent::Document => DOCUMENT_HEAD,
            Extent::Full => FRAME_BYTES,
        };
        let length = self.head.len() + self.omitted + self.tail.len() + text.len();
        let steps = length.saturating_sub(room + TAIL) / STEP;
        if self.omitted > 0 {
            self.tail.push_str(text);
        } else {
            self.head.push_str(text);
            if steps == 0 {
                return;
            }
            self.tail = self.head.split_off(next_line(&self.head, room));
            self.head.shrink_to_fit();
        }
        let excess = (room + steps * STEP).saturating_sub(self.head.len() + self.omitted);
        if excess > 0 {
            let cut = next_line(&self.tail, excess);
            self.tail = self.tail[cut..].to_owned();
            self.omitted += cut;
        }
    }

    pub fn is_blank(&self) -> bool {
        self.head.trim().is_empty() && self.tail.is_empty()
    }
}

/// The start of the next line if one is near, or else of the next character.
pub fn next_line(text: &str, from: usize) -> usize {
    let from = text.ceil_char_boundary(from);
    let end = text.as_bytes()[from..].iter().take(LINE).position(|byte| *byte == b'\n');
    end.map_or(from, |end| from + end + 1)
}
