//! Turns untrusted text into HTML.
//!
//! Splices address nodes by index, so all HTML in this crate is of a kind that a browser parses
//! into exactly the tree that is written: every element is closed, void ones end in `/>`, and `<`,
//! `>` and `&` stand only in tags and in the four entities below.

use std::borrow::Cow;

pub fn push_escaped(out: &mut String, text: &str) {
    let mut rest = text;
    let special =
        |c: char| matches!(c, '&' | '<' | '>' | '"') || (c.is_control() && c != '\n' && c != '\t');
    while let Some((at, c)) = rest.char_indices().find(|&(_, c)| special(c)) {
        out.push_str(&rest[..at]);
        out.push_str(match c {
            '&' => "&amp;",
            '<' => "&lt;",
            '>' => "&gt;",
            '"' => "&quot;",
            '\r' => "",
            _ => "\u{fffd}",
        });
        rest = &rest[at + c.len_utf8()..];
    }
    out.push_str(rest);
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
