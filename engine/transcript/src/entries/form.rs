//! An agent's question: a form while it is open, and then a line with the answer.

use atlas_protocol::{Html, Seq, html, html::printable};

use super::{EntryRenderer, asked_by, decision, field, icon};
use crate::{
    html::{exact, has_scheme},
    markdown,
    parse::{Answer, Form, form_answers, headline},
    patches::Card,
};

impl EntryRenderer {
    /// The form. Nothing changes it until it is answered, so what a person types in it stays.
    pub fn open_form(id: Seq, form: &Form, asker: Option<&str>) -> Card {
        let url = form.visit.as_ref().map(|(url, _)| url);
        let safe_url = url.filter(|url| has_scheme(url, &["http", "https"]));
        let html = html! {
            p { strong { "The agent asks" } }
            (asked_by(asker))
            form data-request=(id) {
                (question(form))
                @for (index, it) in form.fields.iter().enumerate() {
                    (field::draw(&format!("f{id}-{index}"), it))
                }
                @if form.left_out > 0 { small { (form.left_out) " more fields cannot be shown." } }
                @if url != safe_url { small { "Atlas opens only http and https addresses." } }
                p class="refusal" {}
                div class="choices" {
                    @if let Some(url) = safe_url {
                        a data-action="accept" data-kind="allow_once" href=(printable(url))
                            target="_blank" rel="noopener noreferrer" { "Open the link" }
                    } @else if url.is_none() {
                        button type="submit" data-kind="allow_once" { "Submit" }
                    }
                    button type="button" data-action="decline" data-kind="reject_once" { "Decline" }
                    button type="button" data-action="cancel" { "Cancel" }
                }
            }
        };
        Card { group: Some("Question"), ..Card::new("request question", html) }
    }

    pub fn closed_form(form: &Form, (state, words): (&str, &str), answer: &Answer) -> Card {
        let answers = form_answers(form, answer);
        let given = answers.iter().map(|(_, value)| headline(value, 100));
        let given = Vec::from_iter(given.filter(|value| !value.is_empty())).join(" · ");
        let words = if given.is_empty() { words } else { &headline(&given, 300) };
        let summary = html! {
            (icon("question"))
            span class="what" { (printable(&headline(&form.message, 300))) }
            (decision(state, words))
        };
        let details = html! {
            (question(form))
            @if !answers.is_empty() {
                dl {
                    @for (title, value) in &answers {
                        dt { (printable(title)) } dd { (printable(value)) }
                    }
                }
            }
        };
        Card::folded("tool answered", &summary, "io", &details)
    }
}

/// The agent's message. It may hold a command to approve, so it is exact, and no address is a link.
fn question(form: &Form) -> Html {
    html! {
        @for words in [&form.message].into_iter().chain(&form.about) {
            p class="words" { (exact(words)) }
        }
        @if !form.plan.is_empty() { div class="md" { (markdown::render(&form.plan)) } }
        @if let Some((url, _)) = &form.visit { p class="address" { code { (address(url)) } } }
    }
}

/// The whole address, with its host set off. What is not ASCII is spelled out, so that no host
/// passes for another.
fn address(url: &str) -> Html {
    let url = percent_encoding::utf8_percent_encode(url, percent_encoding::CONTROLS).to_string();
    let after_scheme = url.find("://").map_or(0, |at| at + 3);
    let end =
        url[after_scheme..].find(['/', '\\', '?', '#']).map_or(url.len(), |at| after_scheme + at);
    let start = url[..end].rfind('@').map_or(after_scheme, |at| at + 1);
    html! { (url[..start]) strong { (url[start..end]) } (url[end..]) }
}
