//! The server's way to make [`Html`], with maud. The page is built without it.

use maud::Render;

use super::Html;

/// A [maud](https://maud.lambda.xyz) template, as [`Html`]. The calling crate must depend on maud,
/// but names nothing of it, which `make lint` checks.
///
/// Text that is spliced in is escaped, and `Html` is kept as it is. An element that ends in `;`
/// gives its start tag alone.
#[macro_export]
macro_rules! html {
    ($($template:tt)*) => {
        $crate::Html::from_template(::maud::html! { $($template)* })
    };
}

impl Html {
    #[doc(hidden)]
    pub fn from_template(output: maud::Markup) -> Self {
        Self(output.into_string())
    }

    /// Appends a value as a template would: text is escaped, and `Html` is kept as it is.
    pub fn push(&mut self, value: impl Render) {
        value.render_to(&mut self.0);
    }

    /// Appends [`printable`] text.
    pub fn push_printable(&mut self, mut text: &str) {
        loop {
            let (plain, rest) = text.split_at(plain_len(text.as_bytes()));
            self.0.push_str(plain);
            let Some(c) = rest.chars().next() else { return };
            let (special, rest) = rest.split_at(c.len_utf8());
            match c {
                '\r' => {}
                _ if c.is_control() => self.0.push('\u{fffd}'),
                _ => self.push(special),
            }
            text = rest;
        }
    }

    /// This start tag with `/>` at its end, which maud does not write.
    #[must_use]
    pub fn self_closed(mut self) -> Self {
        if self.0.ends_with('>') {
            self.0.insert(self.0.len() - 1, '/');
        }
        self
    }
}

impl Render for Html {
    fn render_to(&self, buffer: &mut String) {
        buffer.push_str(&self.0);
    }
}

/// Escaped text that a browser parses into exactly the characters written. A template escapes too,
/// but lets control characters through. This drops carriage returns, keeps tabs and line feeds, and
/// shows any other as U+FFFD.
pub fn printable(text: &str) -> Html {
    let mut html = Html(String::with_capacity(text.len()));
    html.push_printable(text);
    html
}

/// The number of bytes before the first character that may need escaping or replacing. Skipping
/// them in blocks spares long outputs maud's loop over single bytes. 0xC2 begins the C1 controls.
fn plain_len(text: &[u8]) -> usize {
    const BLOCK: usize = 16;
    let is_special = |&byte: &u8| {
        matches!(byte, b'&' | b'<' | b'>' | b'"' | 0x7f | 0xc2)
            | ((byte < b' ') & (byte != b'\n') & (byte != b'\t'))
    };
    // With no branch inside it, a block is checked by vector instructions.
    let is_plain = |block: &&[u8; BLOCK]| !block.iter().fold(false, |any, it| any | is_special(it));
    let from = text.as_chunks().0.iter().take_while(is_plain).count() * BLOCK;
    text[from..].iter().position(is_special).map_or(text.len(), |at| from + at)
}

#[test]
fn a_character_is_escaped_the_same_wherever_it_stands() {
    let special = "&<>\"\r\0\x1b\x7f\u{80}\u{9f}".chars();
    let escaped = ["&amp;", "&lt;", "&gt;", "&quot;", ""].into_iter().chain(["\u{fffd}"; 5]);
    let plain = ['\n', '\t', '\u{a0}', '©', 'é', '🦀'].map(|c| (c, c.to_string()));
    for (c, escaped) in special.zip(escaped.map(String::from)).chain(plain) {
        for around in (0..40).map(|length| "x".repeat(length)) {
            assert_eq!(
                printable(&format!("{around}{c}{around}")).into_string(),
                format!("{around}{escaped}{around}")
            );
        }
    }
}

#[test]
fn text_is_escaped_exactly_once_however_it_is_added() {
    let text: String = (' '..='~').collect();
    let escaped = html! { (text) };
    assert!(!escaped.contains(['<', '>', '"']));
    let mut pushed = Html::default();
    pushed.push(&text);
    for html in [pushed, printable(&text), html! { (escaped) }] {
        assert_eq!(html, escaped);
    }
}
