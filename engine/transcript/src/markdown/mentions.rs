//! A prompt's text, in which addresses and mentions of files are links.

use atlas_protocol::{AFTER_MENTION, Html, Mention, html, html::printable};

use super::file_refs;
use crate::html::linked;

pub fn with_mentions(text: &str) -> Html {
    let (mut out, mut from) = (Html::default(), 0);
    for Mention { start, end, path, .. } in Mention::all(text) {
        let written = text[start..end].trim_end_matches(AFTER_MENTION);
        let file = match written.starts_with("@\"") {
            true => Some((path, None)),
            false => file_refs::of_code(&written[1..]),
        };
        // The `@` may be a part of an address, as in `https://example.com/@me/a.md`.
        let Some((path, line)) = file.filter(|_| !text[..start].ends_with('/')) else { continue };
        out.push(linked(&text[from..start]));
        out.push(html! {
            button type="button" class="file-link" data-path=(printable(&path)) data-line=[line] {
                (printable(written))
            }
        });
        from = start + written.len();
    }
    out.push(linked(&text[from..]));
    out
}
