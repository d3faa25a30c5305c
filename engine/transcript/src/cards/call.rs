//! A tool call: one line that says what it is, and its input and output beneath.

use super::{Cards, aside, icon, place, status_mark, verdict, words};
use crate::{
    html::{escape, escape_exactly},
    reading::{Call, Status, Verdict},
};

/// A quicker call shows no duration.
const NOTABLE_MILLISECONDS: i64 = 500;
/// A longer choice may not fit on the line, so it is in the details too.
const SHORT_CHOICE: usize = 20;

impl Cards {
    /// The summary and the details. While it `is_asking`, its request's card stands for it.
    pub fn call(&self, call: &Call, in_turn: bool, is_asking: bool) -> [String; 2] {
        let asking = if is_asking { r#"<span class="asking"></span>"# } else { "" };
        let is_explained = call.command.is_some() || call.diffs().next().is_some();
        let asked = call.verdict.as_ref().map(|verdict| self.asked(call, verdict));
        let details =
            [asked.unwrap_or_default(), self.input(call, !is_explained), self.outputs(call)];
        [summary(call, in_turn) + asking, details.concat()]
    }

    /// What the request held, if the call has come to differ from that.
    fn asked(&self, call: &Call, Verdict { words, asked, .. }: &Verdict) -> String {
        let mut html = String::new();
        if words.len() > SHORT_CHOICE {
            html += &format!(r#"<p class="chosen">Chosen: {}</p>"#, escape(words));
        }
        let digests = |call: &Call| call.diffs().map(|diff| diff.digest).collect::<Vec<_>>();
        let differs = match (&asked.command, digests(asked)) {
            (Some(_), _) => asked.command != call.command,
            (None, diffs) if !diffs.is_empty() => diffs != digests(call),
            _ => asked.arguments.is_some() && asked.arguments != call.arguments,
        };
        if differs {
            html += &format!(
                "<details><summary>As it was asked</summary>{}</details>",
                self.subject(asked)
            );
        }
        html
    }
}

fn summary(call: &Call, in_turn: bool) -> String {
    let mut html = icon(if call.command.is_some() { "execute" } else { &call.kind }) + &title(call);
    let (added, removed) =
        call.diffs().fold((0, 0), |sum, diff| (sum.0 + diff.added, sum.1 + diff.removed));
    if added + removed > 0 {
        html += &aside(&format!(
            r#"<span class="hi">+{added}</span> <span class="hd">−{removed}</span>"#
        ));
    }
    html.extend(call.verdict.as_ref().map(|it| verdict(it.state, &it.words)));
    let is_refused =
        call.verdict.as_ref().is_some_and(|it| matches!(it.state, "rejected" | "withdrawn"));
    let has_run = matches!(call.status, Status::Completed | Status::InProgress);
    if !call.announced || (is_refused && !has_run) {
        return html;
    }
    let status = if in_turn { call.status } else { call.status.outside_turn() };
    match (call.failure(), status) {
        (Some(failure), _) => {
            html += &aside(&format!(r#"<span class="hd">{}</span>"#, escape(failure)))
        }
        (None, Status::Failed | Status::Unfinished) => html += &aside(status.words().1),
        _ => {}
    }
    let took = call.times.1.map(|end| end.saturating_sub(call.times.0));
    html.extend(
        took.filter(|took| *took >= NOTABLE_MILLISECONDS).map(|it| aside(&words::duration(it))),
    );
    let has_failed = status == Status::Completed && call.failure().is_some();
    html + &status_mark(if has_failed { Status::Failed } else { status })
}

/// The call's title, with its verb and its file where the agent left those out.
pub(super) fn title(call: &Call) -> String {
    let title = call.headline();
    if call.command.is_some() {
        return format!(r#"<span class="what"><code>{}</code></span>"#, escape_exactly(&title));
    }
    let verbs = ["Read", "Edit", "Delete", "Move", "Search", "Fetch"];
    let is_bare = !title.contains(' ') && title.contains(['/', '.']);
    let verb = verbs.iter().find(|verb| is_bare && verb.eq_ignore_ascii_case(&call.kind));
    let mut words = verb.map(|verb| format!("{verb} ")).unwrap_or_default();
    let located = call.locations.first().map(|(path, line)| (path, *line));
    let located = located.or(call.diffs().next().map(|diff| (&diff.path, None)));
    let Some((path, line)) = located.filter(|_| call.kind != "execute") else {
        return format!(r#"<span class="what">{words}{}</span>"#, escape_exactly(&title));
    };
    // The end of a path says the most, and would be the first to go on a narrow screen.
    let short = path.rmatch_indices('/').nth(1).map_or(&**path, |(at, _)| &path[at + 1..]);
    let name = path.rsplit('/').next().unwrap_or_default();
    let named =
        |shown: &str| format!("<code{}>{}</code>", place(path, line), escape_exactly(shown));
    let mention =
        title.split(' ').find(|word| !name.is_empty() && word.trim_matches('`').ends_with(name));
    words += &match mention.and_then(|word| Some((word, title.split_once(word)?))) {
        Some((word, (before, after))) => {
            let word = word.trim_matches('`');
            let shown = if word == path { short } else { word };
            escape_exactly(before) + &named(shown) + &escape_exactly(after)
        }
        None => format!("{} {}", escape_exactly(&title), named(short)),
    };
    format!(r#"<span class="what">{words}</span>"#)
}
