//! Small pieces of markup that entries and Markdown share, and the rules for all markup here.
//!
//! Splices address nodes by index and text by length, so a browser must parse this crate's HTML into
//! exactly the tree that is written:
//!
//! - Every element is closed, and a void one is [`Html::self_closed`].
//! - `<`, `>` and `&` stand only in tags and in the four entities of [`unescape`].
//! - Text from a frame goes through [`printable`] or [`exact`], so it has no control characters.

use std::borrow::Cow;

use atlas_protocol::{Html, html, html::printable, reorders_text};

use crate::direction;

/// The text that escaped text stands for.
pub fn unescape(html: &str) -> Cow<'_, str> {
    if !html.contains('&') {
        return html.into();
    }
    let text = html.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"");
    text.replace("&amp;", "&").into()
}

/// Escaped text for a person to approve: characters that would hide or reorder text are shown.
pub fn exact(text: &str) -> Html {
    let visible = |c: char| match c {
        '\n' | '\t' => c,
        '\0'..='\x1f' => char::from_u32(0x2400 + u32::from(c)).unwrap_or('\u{fffd}'),
        '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' => '\u{fffd}',
        _ if reorders_text(c) => '\u{fffd}',
        _ => c,
    };
    printable(&text.chars().map(visible).collect::<String>())
}

pub fn has_scheme(url: &str, schemes: &[&str]) -> bool {
    url.split_once(':')
        .is_some_and(|(own, _)| schemes.iter().any(|scheme| own.eq_ignore_ascii_case(scheme)))
}

/// The start tag of a link, if the address is of a kind that is safe to follow.
pub fn link_start(url: &str, title: Option<&Html>) -> Option<Html> {
    has_scheme(url, &["http", "https", "mailto"]).then(|| {
        html! { a href=(printable(url)) target="_blank" rel="noopener noreferrer" title=[title]; }
    })
}

/// A link around `content`, on the same condition.
pub fn link(url: &str, content: &Html) -> Option<Html> {
    let mut html = link_start(url, None)?;
    html.push(content);
    html.push_literal("</a>");
    Some(html)
}

/// A button that copies what the server gives at `url`, or else the text of the element after it.
pub fn copy_button(what: &str, url: Option<&str>) -> Html {
    html! {
        button type="button" class="copy" aria-label={ "Copy " (what) } title={ "Copy " (what) }
            data-url=[url] {}
    }
}

/// Printable text in which bare addresses are links, and each line has its own direction.
pub fn linked(text: &str) -> Html {
    let mut html = Html::default();
    if !direction::matters_in(text) {
        push_linked(&mut html, text);
        return html;
    }
    for line in text.split_inclusive('\n') {
        let (words, dir) = (line.trim_end_matches('\n'), direction::of([line]));
        dir.iter().for_each(|dir| html.push(html! { span dir=(dir); }));
        push_linked(&mut html, words);
        html.push_literal(if dir.is_some() { "</span>" } else { "" });
        html.push(&line[words.len()..]);
    }
    html
}

/// Appends printable text in which bare addresses are links.
pub fn push_linked(out: &mut Html, text: &str) {
    let has_www = text.contains("www.");
    if !has_www && !text.contains("://") {
        return out.push_printable(text);
    }
    let mut finder = linkify::LinkFinder::new();
    // Without a scheme the finder takes any `name.rs` for an address. `link` refuses those.
    finder.kinds(&[linkify::LinkKind::Url]).url_must_have_scheme(!has_www);
    for span in address_pieces(text).flat_map(|piece| finder.spans(piece)) {
        let scheme = if span.as_str().starts_with("www.") { "http://" } else { "" };
        let text = printable(span.as_str());
        let link = span.kind().and_then(|_| link(&[scheme, span.as_str()].concat(), &text));
        out.push(link.unwrap_or(text));
    }
}

/// Splits text where a bare address begins or ends in a script that puts no space there.
pub fn address_pieces(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut pairs = text.chars().zip(text.char_indices().skip(1));
        let end = pairs.find(|&(before, (at, c))| match is_cjk(c) {
            true => !c.is_alphanumeric() || before.is_ascii_alphanumeric(),
            false => "“”…،؛؟".contains(c) || (is_cjk(before) && text[at..].starts_with("www.")),
        });
        let piece;
        (piece, text) = text.split_at(end.map_or(text.len(), |(_, (at, _))| at));
        (!piece.is_empty()).then_some(piece)
    })
}

/// Whether this is a Chinese, Japanese or Korean letter or punctuation mark.
pub fn is_cjk(c: char) -> bool {
    matches!(c, '\u{2e80}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{ff00}'..='\u{ffef}')
}
