//! Renders Markdown as it streams, at a cost that does not grow with the text.
//!
//! The HTML is a frozen beginning, which only grows, and a short tail, which is rendered on demand.
//! The parser sees only a window: the source of the tail, after a few lines of context that put it
//! back inside the lists, quotes, table or code that were open at the boundary. That boundary moves at
//! points that depend on the text alone, so it makes no difference how that was split into chunks.
//!
//! A link's definition or a footnote can change text that is frozen. So a text that has any is rendered
//! again, once, when it is whole.

mod boxes;
mod cut;
mod events;
mod file_refs;
mod highlight;
mod intent;
mod literal;
mod mathml;
mod mentions;
mod references;
mod repair;
mod source;
mod tags;
mod tree;
mod unclosed;
mod window;
mod writer;

use atlas_protocol::Html;
use cut::{Cut, Urgency};
pub use highlight::{Highlighter, grammar_licences};
pub use mentions::with_mentions;
use references::References;
pub use unclosed::{Unclosed, closed};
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
    /// The references that the parser is told of, and those in the frozen text.
    known: References,
    found: References,
}

/// The HTML of a text that is whole.
pub fn render(text: &str) -> Html {
    let mut markdown = Markdown::default();
    markdown.push(text);
    markdown.finish(&Html::default()).unwrap_or(markdown.frozen)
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
        self.advance(from);
    }

    /// Freezes what it can of the source after `from`.
    fn advance(&mut self, from: usize) {
        for end in from + 1..=self.source.len() {
            let size = end - self.boundary.start + self.lines * LINE_WEIGHT;
            let may_cut = match self.source.as_bytes()[..end] {
                [.., b'\n'] => {
                    self.lines += 1;
                    self.lines < PATIENCE || self.lines.is_multiple_of(PATIENCE) || size >= LONG
                }
                [.., b'.' | b'!' | b'?', b' '] => size >= LONG,
                // The ideographic full stop.
                [.., 0xe3, 0x80, 0x82] => size >= LONG,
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

    /// Freezes the rest, and after it `trailer`. If the text has references, it returns the HTML that
    /// replaces all that is frozen.
    pub fn finish(&mut self, trailer: &Html) -> Option<Html> {
        self.freeze_rest(trailer);
        let mut references = std::mem::take(&mut self.found);
        let resolved = (!references.is_empty()).then(|| {
            // A definition shows unless a link uses it, which only a pass with all of them can tell.
            if !references.links.is_empty() {
                references.used = self.again(&references, Highlighter::spent(), trailer).found.used;
            }
            self.again(&references, Highlighter::default(), trailer).frozen
        });
        // One more byte, so that the boundary has moved even if nothing was left to freeze.
        self.source.push('\n');
        self.boundary.start += 1;
        self.highlighter = Highlighter::default();
        resolved
    }

    fn freeze_rest(&mut self, trailer: &Html) {
        self.freeze(self.source.len(), |window| Some(Cut::all(window)));
        self.boundary.writer.end(&mut self.frozen);
        self.frozen.push(trailer);
    }

    /// The same text, rendered whole with these references.
    fn again(&self, known: &References, highlighter: Highlighter, trailer: &Html) -> Self {
        let (source, known) = (self.source.clone(), known.clone());
        let mut again = Self { source, known, highlighter, ..Self::default() };
        again.advance(0);
        again.freeze_rest(trailer);
        again
    }

    fn freeze(&mut self, end: usize, find: impl FnOnce(&Window) -> Option<Cut>) {
        let text = [&self.boundary.context, &self.source[self.boundary.start..end]].concat();
        let window = Window::parse(&text, self.boundary.context.len(), &self.known);
        let Some(cut) = find(&window) else { return };
        self.found.gather(&window.events[..cut.events]);
        let (writer, out) = (&mut self.boundary.writer, &mut self.frozen);
        writer.write(out, &window, cut.events, Some(&mut self.highlighter));
        if cut.events == window.events.len() {
            writer.end_blocks(out);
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
        let settled = source.trim_end_matches(|c| "-=*_#>|:~`$ ".contains(c));
        let source = if settled.is_empty() || settled.ends_with('\n') { settled } else { source };
        let text = [&boundary.context, source].concat();
        let window = Window::parse(&text, boundary.context.len(), &self.known);
        let (mut writer, mut html) = (boundary.writer.clone(), Html::default());
        writer.is_draft = true;
        writer.write(&mut html, &window, window.events.len(), None);
        writer.end(&mut html);
        html
    }
}
