//! Output that cannot drive a terminal, and that survives a closed pipe.

use std::{
    fmt,
    io::{ErrorKind, IsTerminal, Write, stderr, stdout},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use anyhow::{Context, Result};
use tokio::task::spawn_blocking;

/// Whether the terminal's cursor stands behind some text.
static MID_LINE: AtomicBool = AtomicBool::new(false);

#[derive(Debug)]
pub struct ClosedPipe;

impl fmt::Display for ClosedPipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Standard output was closed")
    }
}

impl std::error::Error for ClosedPipe {}

/// Shows each control code as its picture, such as ␛, apart from tabs and line breaks. A pipe gets
/// the same, since it may end at a terminal.
pub fn inert(text: &str) -> String {
    let shown = |(at, c): (usize, char)| match c {
        '\n' | '\t' => c,
        '\r' if text[at..].starts_with("\r\n") => c,
        '\0'..='\x1f' => char::from_u32(0x2400 + u32::from(c)).unwrap_or('\u{fffd}'),
        '\x7f'..='\u{9f}' => '\u{fffd}',
        _ => c,
    };
    text.char_indices().map(shown).collect()
}

/// Writes on another thread, so that Ctrl-C works while a reader takes nothing.
pub async fn print(text: String) -> Result<()> {
    let written = spawn_blocking(move || {
        let mut out = stdout().lock();
        if out.is_terminal() && !text.is_empty() {
            MID_LINE.store(!text.ends_with('\n'), Relaxed);
        }
        out.write_all(text.as_bytes()).and_then(|()| out.flush())
    });
    match written.await? {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Err(ClosedPipe.into()),
        written => written.context("Cannot write to standard output"),
    }
}

/// Writes lines to stderr. They may not reorder their text, as a command that awaits a yes could.
pub fn say(text: &str) {
    let fresh = if stderr().is_terminal() && MID_LINE.swap(false, Relaxed) { "\n" } else { "" };
    let lines =
        format!("{fresh}{}\n", inert(text).replace(atlas_protocol::reorders_text, "\u{fffd}"));
    // If stderr has gone, there is nowhere to say so.
    stderr().write_all(lines.as_bytes()).unwrap_or(());
}

/// An answer that comes in pieces.
#[derive(Default)]
pub struct Answer {
    /// Whether a last `\r` waits for the `\n` that may follow.
    held: bool,
    open_line: bool,
}

impl Answer {
    pub fn push(&mut self, piece: &str) -> String {
        let text = [if self.held { "\r" } else { "" }, piece].concat();
        self.held = text.ends_with('\r');
        self.open_line = text.chars().next_back().map_or(self.open_line, |last| last != '\n');
        inert(text.strip_suffix('\r').unwrap_or(&text))
    }

    /// Ends the last line.
    pub fn finish(&mut self) -> String {
        if self.open_line { self.push("\n") } else { String::new() }
    }
}

#[test]
fn control_codes_become_pictures_wherever_the_text_is_cut() {
    let text = "a\r\nb\rc\t\x1b]0;t\x07\u{9b}2J\0é\r";
    for (cut, _) in text.char_indices() {
        let mut answer = Answer::default();
        let shown = [answer.push(&text[..cut]), answer.push(&text[cut..]), answer.finish()];
        assert_eq!(shown.concat(), "a\r\nb␍c\t␛]0;t␇\u{fffd}2J␀é\r\n");
    }
}
