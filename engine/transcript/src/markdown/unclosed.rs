//! Tells what a text leaves open, so that it can be ended before another is put after it.

use super::{
    cut::{Cut, Urgency},
    events::{Event, Located},
    references::References,
    window::Window,
};
use crate::ansi::Filter;

/// The bytes that are parsed at a time.
const STRIDE: usize = 4 << 10;
/// What begins a block that an empty line does not end.
const OPENERS: [&str; 5] = ["```", "~~~", "$$", "\\[", "<"];

/// A reader of Markdown that keeps only what is open at its end.
#[derive(Default)]
pub struct Unclosed {
    filter: Filter,
    context: String,
    /// The text after the context, which is never empty once there has been any.
    rest: String,
    folds: usize,
}

/// A whole text, and then the lines that close it.
pub fn closed(text: &str) -> String {
    let mut unclosed = Unclosed::default();
    unclosed.push(text);
    [text, &unclosed.closers()].concat()
}

impl Unclosed {
    pub fn push(&mut self, text: &str) {
        self.filter.push(&mut self.rest, text);
        let mut start = 0;
        while self.rest.len() - start > STRIDE {
            let piece = &self.rest[start..self.rest.floor_char_boundary(start + STRIDE)];
            let piece = piece.rfind('\n').map_or(piece, |end| &piece[..=end]);
            start += piece.len();
            if let Some(text) = self.window_text(piece) {
                let window = Window::parse(&text, self.context.len(), &References::default());
                let cut = Cut::find(&window, Urgency::Anywhere).unwrap_or(Cut::all(&window));
                self.count_folds(&window.events[..cut.events]);
                start -= text.len() - cut.offset;
                self.context = cut.context;
            }
        }
        self.rest.drain(..start);
    }

    /// The lines that end an open block of code, a formula, HTML and folds.
    pub fn closers(mut self) -> String {
        let mut closers = String::new();
        if let Some(text) = self.window_text(&self.rest) {
            let window = Window::parse(&text, self.context.len(), &References::default());
            self.count_folds(&window.events);
            if let Some(closer) = window.closer {
                closers.extend([if text.ends_with('\n') { "" } else { "\n" }, &closer]);
            }
        }
        closers + &"\n\n</details>".repeat(self.folds)
    }

    /// The context and a piece, unless nothing can be open after them.
    fn window_text(&self, piece: &str) -> Option<String> {
        let matters = !self.context.is_empty() || OPENERS.iter().any(|it| piece.contains(it));
        matters.then(|| [&self.context, piece].concat())
    }

    fn count_folds(&mut self, events: &[Located]) {
        for (event, _) in events {
            match event {
                Event::Fold { .. } => self.folds += 1,
                Event::FoldEnd => self.folds = self.folds.saturating_sub(1),
                _ => {}
            }
        }
    }
}
