//! The outputs that were drawn last, so that one which grows is drawn only from where it was.

use atlas_protocol::Html;

use crate::ansi::{self, Style};

/// The size of the cache. An output takes two places, for its beginning and its end, and several
/// tools may run at once.
const KEPT: usize = 16;
/// The shortest output that is cached. Shorter ones would only push out those worth keeping.
const SHORTEST: usize = 512;

/// A cache of drawn outputs, with the most recently used last.
#[derive(Default)]
pub struct OutputCache(Vec<CachedOutput>);

/// An output's whole lines, their HTML, and the style after them.
#[derive(Default)]
struct CachedOutput {
    lines: String,
    html: Html,
    style: Style,
}

impl OutputCache {
    /// The output as [`ansi::draw`] gives it.
    pub fn draw(&mut self, output: &str) -> Html {
        let (lines, rest) = output.split_at(output.rfind('\n').map_or(0, |at| at + 1));
        if lines.len() < SHORTEST {
            return ansi::draw(output);
        }
        let begun = self.0.iter().enumerate().filter(|(_, it)| lines.starts_with(&it.lines));
        let furthest = begun.max_by_key(|(_, it)| it.lines.len()).map(|(index, _)| index);
        let mut cached = furthest.map(|index| self.0.remove(index)).unwrap_or_default();
        let new = &lines[cached.lines.len()..];
        cached.style.draw(&mut cached.html, new);
        cached.lines.push_str(new);

        let (mut html, mut style) = (cached.html.clone(), cached.style);
        style.draw(&mut html, rest);
        self.0.push(cached);
        self.0.drain(..self.0.len().saturating_sub(KEPT));
        html
    }
}

#[test]
fn outputs_that_grow_side_by_side_are_each_drawn_on_and_look_as_if_drawn_whole() {
    let outputs = ["\x1b[31mred <\nstill é\x1b[m\n", "10%\r\x1b[1m99%\r\n\x1b]unended\nplain\n"];
    let (outputs, mut cache) = (outputs.map(|lines| lines.repeat(40)), OutputCache::default());
    for end in (0..900).step_by(7) {
        for output in &outputs {
            let so_far = &output[..output.floor_char_boundary(end)];
            assert_eq!(cache.draw(so_far), ansi::draw(so_far));
        }
    }
    assert_eq!(cache.0.len(), outputs.len());
}
