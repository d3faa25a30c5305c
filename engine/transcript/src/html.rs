//! Turns untrusted text into HTML.
//!
//! Splices address nodes by index, so all HTML in this crate is of a kind that a browser parses
//! into exactly the tree that is written: every element is closed, void ones end in `/>`, and `<`,
//! `>` and `&` stand only in tags and in the four entities below.

use std::borrow::Cow;

pub fn push_escaped(out: &mut String, text: &str) {
    let mut rest = text;
    loop {
        let (plain, after) = rest.split_at(plain_len(rest.as_bytes()));
        out.push_str(plain);
        let mut after = after.chars();
        match after.next() {
            None => return,
            Some('&') => out.push_str("&amp;"),
            Some('<') => out.push_str("&lt;"),
            Some('>') => out.push_str("&gt;"),
            Some('"') => out.push_str("&quot;"),
            Some('\r') => {}
            Some(c) => out.push(if c.is_control() { '\u{fffd}' } else { c }),
        }
        rest = after.as_str();
    }
}

/// The bytes before the first character that may need escaping. 0xC2 begins the C1 controls.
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

pub fn escape(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    push_escaped(&mut out, text);
    out
}

pub fn unescape(html: &str) -> Cow<'_, str> {
    if !html.contains('&') {
        return html.into();
    }
    let text = html.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"");
    text.replace("&amp;", "&").into()
}

/// For what a person is asked to approve: characters that would hide or reorder text are shown.
pub fn escape_exactly(text: &str) -> String {
    let visible = |c: char| match c {
        '\n' | '\t' => c,
        '\0'..='\x1f' => char::from_u32(0x2400 + u32::from(c)).unwrap_or('\u{fffd}'),
        '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' => '\u{fffd}',
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => '\u{fffd}',
        _ => c,
    };
    escape(&text.chars().map(visible).collect::<String>())
}

/// The opening tag of a link, if the address is of a kind that is safe to follow.
pub fn link(url: &str) -> Option<String> {
    let (scheme, _) = url.split_once(':')?;
    let safe = ["http", "https", "mailto"].iter().any(|safe| scheme.eq_ignore_ascii_case(safe));
    safe.then(|| format!(r#"<a href="{}" target="_blank" rel="noopener noreferrer">"#, escape(url)))
}

/// Copies what the server gives at `url`, or else the text of the element after it.
pub fn copy_button(what: &str, url: Option<&str>) -> String {
    let url = url.map(|url| format!(r#" data-url="{url}""#)).unwrap_or_default();
    format!(
        r#"<button type="button" class="copy" aria-label="Copy {what}" title="Copy {what}"{url}></button>"#
    )
}

/// Escapes text, and makes links of the bare addresses in it.
pub fn push_linked(out: &mut String, text: &str) {
    let has_www = text.contains("www.");
    if !has_www && !text.contains("://") {
        return push_escaped(out, text);
    }
    let mut finder = linkify::LinkFinder::new();
    // Without a scheme the finder takes any `name.rs` for an address. `link` refuses those.
    for span in finder.kinds(&[linkify::LinkKind::Url]).url_must_have_scheme(!has_www).spans(text) {
        let scheme = if span.as_str().starts_with("www.") { "https://" } else { "" };
        match span.kind().and_then(|_| link(&[scheme, span.as_str()].concat())) {
            Some(open) => out.push_str(&format!("{open}{}</a>", escape(span.as_str()))),
            None => push_escaped(out, span.as_str()),
        }
    }
}

#[test]
fn a_character_is_escaped_the_same_wherever_it_stands() {
    let special = "&<>\"\r\0\x1b\x7f\u{80}\u{9f}".chars();
    let escaped = ["&amp;", "&lt;", "&gt;", "&quot;", ""].into_iter().chain(["\u{fffd}"; 5]);
    let plain = ['\n', '\t', '\u{a0}', '©', 'é', '🦀'].map(|c| (c, c.to_string()));
    for (c, escaped) in special.zip(escaped.map(String::from)).chain(plain) {
        for around in (0..40).map(|length| "x".repeat(length)) {
            assert_eq!(
                escape(&format!("{around}{c}{around}")),
                format!("{around}{escaped}{around}")
            );
        }
    }
}
