//! Renders Markdown as it streams, at a cost that does not grow with the text.
//!
//! The HTML is a frozen beginning, which only grows, and a short tail, which is rendered on demand.
//! The parser sees only a window: the source of the tail, after a few lines of context that put it
//! back inside the lists, quotes, table or code that were open at the boundary. That boundary moves at
//! points that depend on the text alone, so it makes no difference how that was split into chunks.

mod boxes;
mod cut;
mod file_refs;
mod highlight;
mod mentions;
mod window;
mod writer;

use atlas_protocol::Html;
use cut::{Cut, Urgency};
pub use highlight::{Highlighter, grammar_licences};
pub use mentions::with_mentions;
use window::Window;
use writer::Writer;

use crate::ansi::Filter;

/// Sizes of a tail at which a block is split: after a sentence, after a word, anywhere.
const LONG: usize = 3 << 10;
const TOO_LONG: usize = 4 << 10;
const LONGEST: usize = 5 << 10;

/// What a line adds to that size. Each one has the window parsed again.
const LINE_WEIGHT: usize = 32;

/// The number of lines without a cut after which one is looked for only once in as many.
const PATIENCE: usize = 16;

/// The end of the frozen HTML, with all that is needed to render on from there.
#[derive(Clone, Default)]
pub struct Boundary {
    /// The offset in the source at which the tail begins.
    pub start: usize,
    context: String,
    writer: Writer,
}

/// A Markdown text that is rendered as it arrives.
#[derive(Default)]
pub struct Markdown {
    filter: Filter,
    source: String,
    /// Lines since the boundary last moved.
    lines: usize,
    frozen: Html,
    boundary: Boundary,
    highlighter: Highlighter,
}

/// The HTML of a text that is whole.
pub fn render(text: &str) -> Html {
    let mut markdown = Markdown::default();
    markdown.push(text);
    markdown.finish(&Html::default());
    markdown.frozen
}

impl Markdown {
    pub fn source_len(&self) -> usize {
        self.source.len()
    }

    pub fn frozen(&self) -> &Html {
        &self.frozen
    }

    pub fn boundary(&self) -> &Boundary {
        &self.boundary
    }

    pub fn push(&mut self, text: &str) {
        let from = self.source.len();
        self.filter.push(&mut self.source, text);
        for end in from + 1..=self.source.len() {
            let size = end - self.boundary.start + self.lines * LINE_WEIGHT;
            let may_cut = match self.source.as_bytes()[..end] {
                [.., b'\n'] => {
                    self.lines += 1;
                    self.lines < PATIENCE || self.lines.is_multiple_of(PATIENCE) || size >= LONG
                }
                [.., b'.' | b'!' | b'?', b' '] => size >= LONG,
                [.., b' '] => size >= TOO_LONG,
                _ => size >= LONGEST && self.source.is_char_boundary(end),
            };
            if may_cut {
                let urgency = match size {
                    ..LONG => Urgency::BetweenBlocks,
                    LONG..TOO_LONG => Urgency::WhereSafe,
                    _ => Urgency::Anywhere,
                };
                self.freeze(end, |window| Cut::find(window, urgency));
            }
        }
    }

    /// Freezes the rest, and after it `trailer`.
    pub fn finish(&mut self, trailer: &Html) {
        let end = self.source.len();
        self.freeze(end, |window| Some(Cut::all(window)));
        self.boundary.writer.end(&mut self.frozen);
        self.frozen.push(trailer);
        // One more byte, so that the boundary has moved even if nothing was left to freeze.
        self.source.push('\n');
        self.boundary.start += 1;
        self.highlighter = Highlighter::default();
    }

    fn freeze(&mut self, end: usize, find: impl FnOnce(&Window) -> Option<Cut>) {
        let text = window::text(&self.boundary.context, &self.source[self.boundary.start..end]);
        let window = Window::parse(&text, self.boundary.context.len());
        let Some(cut) = find(&window) else { return };
        let (writer, out) = (&mut self.boundary.writer, &mut self.frozen);
        writer.write(out, &window, cut.events, Some(&mut self.highlighter));
        if cut.events == window.events.len() {
            writer.close_to(out, 0);
        }
        out.push(cut.separator);
        self.boundary.start = end - (text.len() - cut.offset);
        self.boundary.context = cut.context;
        self.lines = 0;
    }

    /// The HTML after a boundary, when the source was `end` bytes long. It closes all that is open.
    pub fn tail(&self, boundary: &Boundary, end: usize) -> Html {
        let source = &self.source[boundary.start..end];
        // A line of marks alone waits for more: `-` would turn the paragraph above into a heading.
        let settled = source.trim_end_matches(|c| "-=*_#>|:~` ".contains(c));
        let source = if settled.is_empty() || settled.ends_with('\n') { settled } else { source };
        let text = window::text(&boundary.context, source);
        let window = Window::parse(&text, boundary.context.len());
        let (mut writer, mut html) = (boundary.writer.clone(), Html::default());
        writer.write(&mut html, &window, window.events.len(), None);
        writer.end(&mut html);
        html
    }
}
