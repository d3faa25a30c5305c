//! An agent's question: a form while it is open, and then a line with the answer.

use atlas_protocol::Seq;
use serde_json::Value;

use super::{Cards, field, icon, verdict};
use crate::{
    html::{escape, escape_exactly, link},
    page::Card,
    reading::{Form, headline},
};

impl Cards {
    /// Nothing changes it until it is answered, so what a person types in it stays.
    pub fn open_form(id: Seq, form: &Form) -> Card {
        let mut html = question(form);
        let fields = form.fields.iter().enumerate();
        html.extend(fields.map(|(index, it)| field::draw(&format!("f{id}-{index}"), it)));
        if form.left_out > 0 {
            html += &format!("<small>{} more fields cannot be shown.</small>", form.left_out);
        }
        let accept = match &form.visit {
            Some((url, _)) => match link(url).filter(|open| !open.contains(r#""mailto:"#)) {
                Some(open) => {
                    let role = r#"<a data-action="accept" data-kind="allow_once""#;
                    open.replacen("<a", role, 1) + "Open the link</a>"
                }
                None => {
                    html += "<small>Atlas opens only http and https addresses.</small>";
                    String::new()
                }
            },
            None => r#"<button type="submit" data-kind="allow_once">Submit</button>"#.to_owned(),
        };
        let html = format!(
            r#"<p><strong>The agent asks</strong></p><form data-request="{id}">{html}<p class="refusal"></p><div class="choices">{accept}<button type="button" data-action="decline" data-kind="reject_once">Decline</button><button type="button" data-action="cancel">Cancel</button></div></form>"#
        );
        Card::new("request question", html).with("role", "group").with("aria-label", "Question")
    }

    pub fn closed_form(form: &Form, (state, words): (&str, &str), result: &Value) -> Card {
        let answers = form.answers(result);
        let words = match &answers[..] {
            [(_, only)] if !only.is_empty() => &headline(only, 100),
            _ => words,
        };
        let (what, verdict) = (escape(&headline(&form.message, 300)), verdict(state, words));
        let summary = format!(r#"{}<span class="what">{what}</span>{verdict}"#, icon("question"));
        let row = |(title, value): &(&str, String)| {
            format!("<dt>{}</dt><dd>{}</dd>", escape(title), escape(value))
        };
        let rows: String = answers.iter().map(row).collect();
        let rows = if rows.is_empty() { rows } else { format!("<dl>{rows}</dl>") };
        Card::folded("tool", &summary, "io", &(question(form) + &rows))
    }
}

/// The message may hold a command to approve, so it is shown exactly. No address in it is a link.
fn question(form: &Form) -> String {
    let words = [&form.message].into_iter().chain(&form.about);
    let mut html: String =
        words.map(|words| format!(r#"<p class="words">{}</p>"#, escape_exactly(words))).collect();
    if let Some((url, _)) = &form.visit {
        html += &format!(r#"<p class="address"><code>{}</code></p>"#, address(url));
    }
    html
}

/// All of it, with the host set off. What is not ASCII is spelled out, so no host passes for another.
fn address(url: &str) -> String {
    let url = percent_encoding::utf8_percent_encode(url, percent_encoding::CONTROLS).to_string();
    let after_scheme = url.find("://").map_or(0, |at| at + 3);
    let end =
        url[after_scheme..].find(['/', '\\', '?', '#']).map_or(url.len(), |at| after_scheme + at);
    let start = url[..end].rfind('@').map_or(after_scheme, |at| at + 1);
    let [before, host, after] = [&url[..start], &url[start..end], &url[end..]].map(escape);
    format!("{before}<strong>{host}</strong>{after}")
}
