//! Searching the conversations, in the palette or in a picker of its own.

use atlas_protocol::{ConversationId, Found, Hit, HitKind};
use leptos::prelude::*;

use crate::{
    api, browser,
    page::Page,
    palette::{self, Matches},
    route::path_of,
    transcript,
    widgets::{Command, title_or_default},
};

const ALL: &str = "Search all conversations";
const ONE: &str = "Search this conversation";

/// Where a search begins.
#[derive(Clone, Default)]
struct Start {
    within: Option<ConversationId>,
    text: String,
    /// The cursor of older hits for that text.
    page: Option<String>,
}

pub fn commands(page: Page) -> Vec<Command> {
    let all = Command::new(ALL, move || open(page, Start::default())).keys("Shift+F");
    let one =
        |id| Command::new(ONE, move || open(page, Start { within: Some(id), ..Start::default() }));
    [all].into_iter().chain(page.conversation_untracked().map(one)).collect()
}

/// The hits for the palette, without the titles, which it has already.
pub fn hits(page: Page, query: RwSignal<String>) -> palette::Listing {
    follow(page, query, Start::default(), false)
}

fn open(page: Page, start: Start) {
    let name = if start.within.is_some() { ONE } else { ALL };
    let source = move |query: RwSignal<String>| {
        query.set(start.text.clone());
        follow(page, query, start, true)
    };
    palette::open_picker(name, name, source);
}

fn follow(
    page: Page,
    query: RwSignal<String>,
    start: Start,
    with_titles: bool,
) -> palette::Listing {
    let fetch = async move |text: String| {
        let (within, older) = (start.within, start.page.clone().filter(|_| text == start.text));
        if text.trim().is_empty() {
            let remark =
                "Find words in prompts, answers, tool calls and errors. Put a phrase in quotes.";
            return Ok(Matches { remark: remark.into(), ..Matches::default() });
        }
        let mut found = api::search(text.clone(), within, older, true).await?;
        found.hits.retain(|hit| with_titles || hit.kind != HitKind::Title);
        Ok(answer(page, found, Start { within, text, page: None }))
    };
    palette::remote(query, fetch)
}

fn answer(page: Page, found: Found, start: Start) -> Matches {
    let onward = |label, start: Start| Command::new(label, move || open(page, start.clone()));
    let (mut commands, mut group, mut of) = (Vec::new(), String::new(), None);
    for hit in found.hits {
        if of.replace(hit.conversation) != Some(hit.conversation) {
            let heading = heading(page, &hit);
            // The picker tells groups apart by their text, and two conversations may have one title.
            group = if heading == group { heading + " " } else { heading };
        }
        let (conversation, more) = (hit.conversation, hit.more);
        commands.push(line(page, hit).group(&group));
        if more {
            let start = Start { within: Some(conversation), ..start.clone() };
            commands.push(onward("More in this conversation…", start).group(&group));
        }
    }
    if found.next.is_some() {
        commands.push(onward("Older hits…", Start { page: found.next, ..start }).group("More"));
    }
    let remark = if found.indexing { "Still indexing…" } else { palette::NO_MATCH };
    Matches { commands, remark: remark.into(), is_partial: found.indexing }
}

fn heading(page: Page, hit: &Hit) -> String {
    let archived = if hit.archived { " · archived" } else { "" };
    let project = untrack(|| page.project_name(&hit.project));
    [&title_or_default(&hit.title), " · ", &project, archived].concat()
}

fn line(page: Page, hit: Hit) -> Command {
    let mut path = path_of(hit.conversation);
    if hit.kind != HitKind::Title {
        path += &transcript::fragment(hit.seq, hit.snippet.iter().skip(1).step_by(2));
    }
    let date = browser::day_words(hit.time);
    Command::new("", move || page.go(&path))
        .snippet(hit.snippet)
        .detail(&[hit.kind.name(), " · ", &date].concat())
}
