//! Draws a terminal's colours, and drops its other escapes.
//!
//! A [`Filter`] replaces each change of style by one character of Unicode's last private plane,
//! which passes through the Markdown parser as a letter would. [`Style::paint`] draws those.

use anstyle_parse::{Params, Parser, Perform};
use atlas_protocol::{Html, html};

/// The character that stands for the plain style. The others follow it.
const MARKS: u32 = 0x10_0000;
/// The first byte of every mark in UTF-8.
const MARKS_FIRST_BYTE: u8 = 0xf4;
const FOREGROUND: u16 = 0;
const BACKGROUND: u16 = 5;
const COLOUR: u16 = 0b1_1111;
const BOLD: u16 = 1 << 10;
const DIM: u16 = 1 << 11;
const ITALIC: u16 = 1 << 12;
const UNDERLINE: u16 = 1 << 13;

/// A text style: two colours (0 for none, else one more than the terminal's number) and the flags above.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Style(u16);

pub fn is_mark(c: char) -> bool {
    u32::from(c) >= MARKS
}

impl Style {
    pub fn is_plain(self) -> bool {
        self.0 == 0
    }

    /// Writes filtered text, each run of one style through `write`.
    pub fn paint(&mut self, out: &mut Html, text: &str, write: fn(&mut Html, &str)) {
        if self.is_plain() && !text.as_bytes().contains(&MARKS_FIRST_BYTE) {
            return write(out, text);
        }
        for piece in text.split_inclusive(is_mark) {
            let run = piece.trim_end_matches(is_mark);
            if self.is_plain() {
                write(out, run);
            } else if !run.is_empty() {
                out.push(html! { span class=(self.classes()); });
                write(out, run);
                out.push_literal("</span>");
            }
            if let Some(mark) = piece[run.len()..].chars().next() {
                self.0 = (u32::from(mark) - MARKS) as u16;
            }
        }
    }

    /// Writes a program's output. It may be given in pieces that end where lines do.
    pub fn draw(&mut self, out: &mut Html, output: &str) {
        for line in filter_output(output, *self).split_inclusive('\n') {
            self.paint(out, line, Html::push_printable);
        }
    }

    fn classes(self) -> String {
        let colours = [(FOREGROUND, "fg"), (BACKGROUND, "bg")].map(|(shift, name)| {
            (self.0 >> shift & COLOUR).checked_sub(1).map(|colour| format!("{name}{colour}"))
        });
        let flags = [(BOLD, "bold"), (DIM, "dim"), (ITALIC, "italic"), (UNDERLINE, "underline")]
            .map(|(flag, name)| (self.0 & flag != 0).then(|| name.to_owned()));
        colours.into_iter().chain(flags).flatten().collect::<Vec<_>>().join(" ")
    }

    fn set_colour(&mut self, shift: u16, colour: Option<u16>) {
        self.0 = self.0 & !(COLOUR << shift) | colour.map_or(0, |colour| colour + 1) << shift;
    }

    fn select(&mut self, params: &Params) {
        let mut params = params.iter();
        while let Some([code, inner @ ..]) = params.next() {
            let layer = if matches!(code, 40..=49 | 100..) { BACKGROUND } else { FOREGROUND };
            match code {
                0 => self.0 = 0,
                1..=4 => self.0 |= BOLD << (code - 1),
                22 => self.0 &= !(BOLD | DIM),
                23 => self.0 &= !ITALIC,
                24 => self.0 &= !UNDERLINE,
                30..=37 | 40..=47 => self.set_colour(layer, Some(code % 10)),
                90..=97 | 100..=107 => self.set_colour(layer, Some(code % 10 + 8)),
                39 | 49 => self.set_colour(layer, None),
                38 | 48 => {
                    let colour = match *inner {
                        [] => extended(params.by_ref().flatten().copied()),
                        [2, _colour_space, r, g, b] => Some(nearest([r, g, b])),
                        _ => extended(inner.iter().copied()),
                    };
                    self.set_colour(layer, colour);
                }
                _ => {}
            }
        }
    }
}

/// The nearest of the 16 colours to an indexed or a true colour, since the page forbids inline styles.
fn extended(mut values: impl Iterator<Item = u16>) -> Option<u16> {
    match (values.next()?, values.next()?) {
        (5, n @ 0..16) => Some(n),
        (5, n @ 16..232) => Some(nearest([36, 6, 1].map(|unit| (n - 16) / unit % 6 * 51))),
        (5, n @ 232..256) => Some(nearest([(n - 232) * 10 + 8; 3])),
        (2, r) => Some(nearest([r, values.next()?, values.next()?])),
        _ => None,
    }
}

fn nearest([r, g, b]: [u16; 3]) -> u16 {
    let (low, high) = (r.min(g).min(b), r.max(g).max(b));
    if high - low < 40 {
        return if high < 170 { 8 } else { 7 };
    }
    let lit = |channel: u16| u16::from(channel > low.midpoint(high));
    lit(r) | lit(g) << 1 | lit(b) << 2
}

/// A filter that turns escapes into marks. It takes text in any pieces, even half an escape.
#[derive(Default)]
pub struct Filter {
    parser: Parser,
    style: Style,
}

impl Filter {
    pub fn push(&mut self, out: &mut String, text: &str) {
        let mut sink = Sink { out, style: &mut self.style };
        for byte in text.bytes() {
            if byte == b'\n' {
                // Cancel, so that an escape which never ends swallows no more than its line.
                self.parser.advance(&mut sink, 0x18);
            }
            self.parser.advance(&mut sink, byte);
        }
    }
}

struct Sink<'a> {
    out: &'a mut String,
    style: &'a mut Style,
}

impl Perform for Sink<'_> {
    fn print(&mut self, c: char) {
        self.out.push(if is_mark(c) { '\u{fffd}' } else { c });
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\n' | b'\t' => self.out.push(byte.into()),
            0 => self.out.push('\u{fffd}'),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &Params, intermediates: &[u8], _: bool, action: u8) {
        if action == b'm' && intermediates.is_empty() {
            self.style.select(params);
            self.out.extend(char::from_u32(MARKS + u32::from(self.style.0)));
        }
    }
}

/// Filtered output. Of a line that carriage returns draw over, such as a progress bar, the last
/// version stays.
fn filter_output(output: &str, style: Style) -> String {
    let (mut filter, mut filtered) = (Filter { style, ..Filter::default() }, String::new());
    for line in output.split_inclusive('\n') {
        let start = line.trim_end().rfind('\r').unwrap_or(0);
        filter.push(&mut filtered, &line[start..]);
    }
    filtered
}

/// A program's output as HTML.
pub fn draw(output: &str) -> Html {
    let mut html = Html::default();
    Style::default().draw(&mut html, output);
    html
}

/// A program's output as plain text.
pub fn strip(output: &str) -> String {
    filter_output(output.trim_end(), Style::default()).replace(is_mark, "")
}
