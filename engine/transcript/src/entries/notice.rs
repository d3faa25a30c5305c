//! Endings, warnings and notices.

use atlas_protocol::{Html, Seq, html, html::printable};

use super::{EntryRenderer, output::pre, status_mark};
use crate::{
    ansi,
    html::linked,
    parse::{Excerpt, Extent, Notice, WorkStatus},
    patches::Card,
};

impl EntryRenderer {
    /// A notice's card. `seq` is the frame that brought the notice, which may have replaced another.
    pub fn notice(&self, seq: Seq, notice: &Notice) -> Card {
        let ends = |text: &str, draw: fn(&str) -> Html| match Excerpt::new(text, Extent::Shown) {
            Excerpt { omitted: 0, head, .. } => draw(&head),
            Excerpt { head, tail, .. } => {
                html! { (draw(&head)) (self.cut_short(seq)) (draw(&tail)) }
            }
        };
        let html = html! {
            p {
                @if notice.pending { (status_mark(WorkStatus::InProgress, true)) }
                @if !notice.label.is_empty() { strong { (printable(&notice.label)) " " } }
                (ends(&notice.message, with_code))
                @if let Some((id, words)) = &notice.link {
                    " " a href={ "/c/" (id) } data-route="" { (printable(words)) }
                }
            }
            @if !notice.detail.trim().is_empty() {
                (pre("output", None, &ends(notice.detail.trim_end(), ansi::draw)))
            }
            @for (heading, names) in &notice.processes {
                dl { dt { (heading) } @for name in names { dd { (printable(name)) } } }
            }
            @if let Some(step) = notice.step {
                div class="step" {
                    button type="button" class="button quiet" data-step=(step) { "Review" }
                    button type="button" class="button quiet" data-step=(step) data-undo="" { "Undo…" }
                }
            }
        };
        Card { level: Some(notice.level), state: notice.state, ..Card::new("remark", html) }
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
