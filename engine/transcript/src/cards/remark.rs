//! Endings, warnings and notices.

use atlas_protocol::Seq;

use super::{Cards, linked, output::pre, status_mark};
use crate::{
    ansi,
    html::escape,
    page::Card,
    reading::{Excerpt, Extent, Remark, Status},
};

impl Cards {
    /// `seq` is the frame that brought the remark, which may have replaced another.
    pub fn remark(&self, seq: Seq, remark: &Remark, footer: &str) -> Card {
        let ends = |text: &str, draw: fn(&str) -> String| match Excerpt::new(text, Extent::Shown) {
            Excerpt { omitted: 0, head, .. } => draw(&head),
            Excerpt { head, tail, .. } => draw(&head) + &self.cut_short(seq) + &draw(&tail),
        };
        let mut html = "<p>".to_owned();
        if remark.pending {
            html += &status_mark(Status::InProgress);
        }
        if !remark.label.is_empty() {
            html += &format!("<strong>{} </strong>", escape(&remark.label));
        }
        html += &ends(&remark.message, with_code);
        if let Some((id, words)) = &remark.link {
            html += &format!(r#" <a href="/c/{id}" data-route="">{}</a>"#, escape(words));
        }
        html += "</p>";
        if !remark.detail.trim().is_empty() {
            html += &pre("output", "", &ends(remark.detail.trim_end(), ansi::draw));
        }
        for (heading, names) in &remark.processes {
            let names = names.iter().map(|name| format!("<dd>{}</dd>", escape(name)));
            html += &format!("<dl><dt>{heading}</dt>{}</dl>", names.collect::<String>());
        }
        if let Some(step) = remark.step {
            let button =
                format!(r#"<button type="button" class="button quiet" data-step="{step}""#);
            html += &format!(
                r#"<div class="step">{button}>Review</button>{button} data-undo="">Undo…</button></div>"#
            );
        }
        let card = Card::new("remark", html + footer).with("data-level", remark.level);
        remark.state.into_iter().fold(card, |card, state| card.with("data-state", state.name()))
    }
}

/// Atlas's messages put commands between backticks.
fn with_code(words: &str) -> String {
    let words = ansi::strip(words);
    if words.matches('`').count() % 2 == 1 {
        return linked(&words);
    }
    let piece = |(index, text)| match index % 2 {
        0 => linked(text),
        _ => format!("<code>{}</code>", escape(text)),
    };
    words.split('`').enumerate().map(piece).collect()
}
