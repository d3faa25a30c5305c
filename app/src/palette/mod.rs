//! The command palette, and the one list of all that can be done, on which the shortcuts draw too.

mod keys;
mod lines;
mod picker;
mod remote;
mod shortcuts;

use std::sync::Arc;

use atlas_protocol::ConversationId;
use leptos::prelude::*;
use lines::Lines;
pub use lines::Listing;
pub use picker::{NO_MATCH, open as open_picker, pick};
pub use remote::{Matches, remote};
pub use shortcuts::{listen, shortcut};
use web_sys::Element;

use crate::{
    api, changes, conversation, devices, files, layout,
    list::{self, ActionTarget},
    notifications,
    page::Page,
    pane,
    route::path_of,
    search, transcript,
    widgets::{Command, menu, title_or_default},
};

pub const NAME: &str = "Search and commands";
pub const SETTINGS_MENU: &str = "Settings";
/// The number of conversations that are offered before anything is typed.
const RECENT: usize = 5;

fn all(page: Page) -> Vec<Command> {
    let actions = ActionTarget::on_screen(page).map(|it| it.actions(page)).unwrap_or_default();
    let here = [
        conversation::commands(page),
        transcript::commands(page),
        changes::commands(page),
        actions,
    ];
    let groups = [
        ("Go", [list::commands(page), search::commands(page), files::commands(page)].concat()),
        ("This conversation", here.concat()),
        ("View", [layout::commands(page), pane::commands(page)].concat()),
        ("Atlas", [settings(page), devices::commands()].concat()),
    ];
    let mut all = Vec::new();
    for (group, commands) in groups {
        all.extend(
            commands.into_iter().map(|it| if it.group.is_empty() { it.group(group) } else { it }),
        );
    }
    all
}

pub fn settings_menu(page: Page, anchor: &Element) {
    menu(anchor, SETTINGS_MENU, settings(page));
}

fn settings(page: Page) -> Vec<Command> {
    let mut commands = layout::themes();
    commands.push(
        Command::new("Keyboard shortcuts", move || shortcuts::show(page)).keys("/").group("Atlas"),
    );
    commands.extend(notifications::commands());
    let log_out = Command::new("Log out", move || devices::log_out(page));
    commands.push(log_out.group("Atlas").guarded_by("log out"));
    commands
}

pub fn open(page: Page) {
    let commands = untrack(|| all(page));
    let source = move |query: RwSignal<String>| {
        // As the list is now, so that no line moves from under the selection.
        let list = page.listing.read_untracked();
        let rows = list.conversations.iter().filter(|row| !row.archived && !page.is_open(row.id));
        let listed: Listed =
            rows.map(|row| (row.id, goto(page, row.id, &row.title, &row.project, false))).collect();
        let unlisted = unlisted_matches(page, query, listed.clone());
        let hits = search::hits(page, query);
        Signal::derive(move || {
            let query = query.read();
            if query.trim().is_empty() {
                let recent = listed.iter().take(RECENT).map(|(_, command)| command.clone());
                return Lines::whole(recent.chain(commands.iter().cloned()).collect(), "");
            }
            // The loaded ones show at once. The server's answer only adds to the end.
            let matches = picker::matcher(&query, false);
            let mut found: Vec<_> = commands.iter().filter(|it| matches(it)).cloned().collect();
            found.extend(listed_matches(&listed, &query).map(|(_, command)| command.clone()));
            Lines::whole(found, "").followed_by(unlisted.get()).followed_by(hits.get())
        })
    };
    picker::open(NAME, "Search conversations and commands", source);
}

/// The conversations of the list, each with the command that opens it.
type Listed = Arc<[(ConversationId, Command)]>;

fn listed_matches<'a>(
    listed: &'a Listed,
    query: &str,
) -> impl Iterator<Item = &'a (ConversationId, Command)> {
    let matches = picker::matcher(query, false);
    listed.iter().filter(move |(_, it)| matches(it)).take(2 * RECENT)
}

/// The other conversations that the server finds by their titles.
fn unlisted_matches(page: Page, query: RwSignal<String>, listed: Listed) -> Listing {
    let fetch = async move |text: String| {
        let shown: Vec<_> = listed_matches(&listed, &text).map(|(id, _)| *id).collect();
        let titles =
            if text.is_empty() { Vec::new() } else { api::find_titles(text.clone()).await? };
        let others = titles.iter().filter(|it| !shown.contains(&it.id));
        let commands = others.map(|it| goto(page, it.id, &it.title, &it.project, it.archived));
        let matches = picker::matcher(&text, false);
        Ok(Matches { commands: commands.filter(matches).collect(), ..Matches::default() })
    };
    remote(query, fetch)
}

fn goto(page: Page, id: ConversationId, title: &str, project: &str, archived: bool) -> Command {
    let detail =
        untrack(|| page.project_name(project)) + if archived { " · archived" } else { "" };
    let command = Command::new(&title_or_default(title), move || page.go_and_write(&path_of(id)));
    command.detail(&detail).group("Conversations")
}
