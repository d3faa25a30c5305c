//! Endings, warnings and notices.

use atlas_protocol::{Html, Seq, html, html::printable};

use super::{Cards, output::pre, status_mark};
use crate::{
    ansi,
    html::linked,
    page::Card,
    reading::{Excerpt, Extent, Remark, Status},
};

impl Cards {
    /// A notice's card. `seq` is the frame that brought the notice, which may have replaced another.
    pub fn remark(&self, seq: Seq, remark: &Remark) -> Card {
        let ends = |text: &str, draw: fn(&str) -> Html| match Excerpt::new(text, Extent::Shown) {
            Excerpt { omitted: 0, head, .. } => draw(&head),
            Excerpt { head, tail, .. } => {
                html! { (draw(&head)) (self.cut_short(seq)) (draw(&tail)) }
            }
        };
        let html = html! {
            p {
                @if remark.pending { (status_mark(Status::InProgress)) }
                @if !remark.label.is_empty() { strong { (printable(&remark.label)) " " } }
                (ends(&remark.message, with_code))
                @if let Some((id, words)) = &remark.link {
                    " " a href={ "/c/" (id) } data-route="" { (printable(words)) }
                }
            }
            @if !remark.detail.trim().is_empty() {
                (pre("output", None, &ends(remark.detail.trim_end(), ansi::draw)))
            }
            @for (heading, names) in &remark.processes {
                dl { dt { (heading) } @for name in names { dd { (printable(name)) } } }
            }
            @if let Some(step) = remark.step {
                div class="step" {
                    button type="button" class="button quiet" data-step=(step) { "Review" }
                    button type="button" class="button quiet" data-step=(step) data-undo="" { "Undo…" }
                }
            }
        };
        Card { level: Some(remark.level), state: remark.state, ..Card::new("remark", html) }
    }
}

/// A message in which what stands between backticks is code, as Atlas writes commands.
fn with_code(words: &str) -> Html {
    let words = ansi::strip(words);
    if words.matches('`').count() % 2 == 1 {
        return linked(&words);
    }
    let piece = |(index, text)| match index % 2 {
        0 => linked(text),
        _ => html! { code { (printable(text)) } },
    };
    words.split('`').enumerate().map(piece).collect()
}
