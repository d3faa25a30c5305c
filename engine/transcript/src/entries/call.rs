//! A tool call: one line that says what it is, and its input and output beneath.

use atlas_protocol::{Html, html, html::printable};

use super::{EntryRenderer, decision, duration, icon, mark, status_aside};
use crate::{
    html::exact,
    parse::{Call, Decision, WorkStatus},
};

/// The shortest duration that is shown.
const NOTABLE_MILLISECONDS: i64 = 500;
/// The longest choice that surely fits on the line. A longer one is in the details too.
const SHORT_CHOICE: usize = 20;

impl EntryRenderer {
    /// The summary and the details. While it `is_asking`, its request's card stands for it.
    pub fn call(&self, call: &Call, in_turn: bool, is_asking: bool) -> [Html; 2] {
        let is_explained = call.command.is_some() || call.diffs().next().is_some();
        let details = html! {
            @if let Some(decision) = &call.decision { (self.asked(call, decision)) }
            (self.input(call, !is_explained))
            (self.outputs(call))
        };
        [html! { (summary(call, in_turn)) @if is_asking { span class="asking" {} } }, details]
    }

    /// What the request held, if the call has come to differ from that.
    fn asked(&self, call: &Call, Decision { words, asked, .. }: &Decision) -> Html {
        let digests = |call: &Call| call.diffs().map(|diff| diff.digest).collect::<Vec<_>>();
        let differs = match (&asked.command, digests(asked)) {
            (Some(_), _) => asked.command != call.command,
            (None, diffs) if !diffs.is_empty() => diffs != digests(call),
            _ if asked.plan().is_some() => asked.plan() != call.plan(),
            _ => asked.arguments.is_some() && asked.arguments != call.arguments,
        };
        html! {
            @if words.len() > SHORT_CHOICE { p class="chosen" { "Chosen: " (printable(words)) } }
            @if differs { details { summary { "As it was asked" } (self.subject(asked)) } }
        }
    }
}

fn summary(call: &Call, in_turn: bool) -> Html {
    let (added, removed) =
        call.diffs().fold((0, 0), |sum, diff| (sum.0 + diff.added, sum.1 + diff.removed));
    let is_refused =
        call.decision.as_ref().is_some_and(|it| matches!(it.state, "rejected" | "withdrawn"));
    let has_run =
        matches!(call.status, WorkStatus::Completed | WorkStatus::InProgress | WorkStatus::Paused);
    html! {
        (icon(if call.command.is_some() { "execute" } else { &call.kind }))
        (title(call))
        @if added + removed > 0 {
            " " span class="aside" {
                span class="hi" { "+" (added) } " " span class="hd" { "−" (removed) }
            }
        }
        @if let Some(it) = &call.decision { (decision(it.state, &it.words)) }
        @if call.announced && (has_run || !is_refused) { (outcome(call, in_turn)) }
    }
}

/// The end of the summary: why the call failed, how long it took, and its status.
fn outcome(call: &Call, in_turn: bool) -> Html {
    let status = call.status_words(in_turn);
    let took =
        call.times.1.filter(|_| call.is_finished()).map(|end| end.saturating_sub(call.times.0));
    html! {
        @if let Some(failure) = call.failure() {
            " " span class="aside" { span class="hd" { (printable(failure)) } }
        } @else {
            (status_aside(status))
        }
        @if let Some(took @ NOTABLE_MILLISECONDS..) = took {
            " " span class="aside" { (duration(took)) }
        }
        (mark(status))
    }
}

/// The call's title, with its verb and its file where the agent left those out.
pub(super) fn title(call: &Call) -> Html {
    let title = call.headline();
    if call.command.is_some() {
        return html! { span class="what" { code { (exact(&title)) } } };
    }
    let verbs = ["Read", "Edit", "Delete", "Move", "Search", "Fetch"];
    let is_bare = !title.contains(' ') && title.contains(['/', '.']);
    let verb = verbs.iter().find(|verb| is_bare && verb.eq_ignore_ascii_case(&call.kind));
    let located = call.locations.first().map(|(path, line)| (path, *line));
    let located = located.or(call.diffs().next().map(|diff| (&diff.path, None)));
    html! {
        span class="what" {
            @if let Some(verb) = verb { (verb) " " }
            @match located.filter(|_| call.kind != "execute") {
                Some((path, line)) => (with_file(&title, path, line)),
                None => (exact(&title)),
            }
        }
    }
}

/// A title in which the file can be opened: where the title names it, or else at its end.
fn with_file(title: &str, path: &str, line: Option<u64>) -> Html {
    // The end of a path says the most, and would be the first to go on a narrow screen.
    let short = path.rmatch_indices('/').nth(1).map_or(path, |(at, _)| &path[at + 1..]);
    let name = path.rsplit('/').next().unwrap_or_default();
    let file =
        |shown| html! { code data-path=(printable(path)) data-line=[line] { (exact(shown)) } };
    let mention =
        title.split(' ').find(|word| !name.is_empty() && word.trim_matches('`').ends_with(name));
    match mention.and_then(|word| Some((word.trim_matches('`'), title.split_once(word)?))) {
        Some((word, (before, after))) => {
            html! { (exact(before)) (file(if word == path { short } else { word })) (exact(after)) }
        }
        None => html! { (exact(title)) " " (file(short)) },
    }
}
