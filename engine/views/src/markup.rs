//! The pieces of markup that the panes share.

use atlas_protocol::{Html, Icon, html};
use atlas_transcript::exact;

pub fn icon(Icon(outline): Icon) -> Html {
    let path = html! { path d=(outline); }.self_closed();
    html! { svg class="icon" viewBox="0 0 24 24" aria-hidden="true" { (path) } }
}

/// An attribute's value that the page reads back exactly, whatever control characters a path holds.
/// A browser would change those if they were not written as character references.
pub fn attribute(value: &str) -> Html {
    let is_special = |c: char| matches!(c, '\0'..' ' | '"' | '&' | '<' | '>');
    let mut html = Html::default();
    for piece in value.split_inclusive(is_special) {
        let plain = piece.trim_end_matches(is_special);
        html.push(plain);
        if let Some(special) = piece[plain.len()..].chars().next() {
            html.push_literal("&#");
            html.push(u32::from(special));
            html.push_literal(";");
        }
    }
    html
}

/// A name on one line, with nothing in it that hides or reorders text.
pub fn name(name: &str) -> Html {
    exact(&name.replace('\n', "␊"))
}
