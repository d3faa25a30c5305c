//! The command palette, and the one list of all that can be done, on which the shortcuts draw too.

mod command;
mod keys;
mod picker;
mod remote;
mod shortcuts;

use std::sync::Arc;

use atlas_protocol::ConversationId;
pub use command::Command;
use futures::future::LocalBoxFuture;
use leptos::prelude::*;
pub use picker::{NO_MATCH, open as open_picker, pick};
pub use remote::{Answer, remote};
pub use shortcuts::listen;

use crate::{
    api, changes,
    controls::{folder_name, title_or_default},
    conversation, devices, files, layout,
    list::{self, Subject},
    notifications,
    page::Page,
    pane,
    route::path_of,
    search, transcript,
};

pub const NAME: &str = "Search and commands";
/// The conversations that are offered before anything is typed.
const RECENT: usize = 5;

fn all(page: Page) -> Vec<Command> {
    let actions = Subject::on_screen(page).map(|it| it.actions(page)).unwrap_or_default();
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
        ("Atlas", [settings(page), devices::commands(page)].concat()),
    ];
    let mut all = Vec::new();
    for (group, commands) in groups {
        all.extend(
            commands.into_iter().map(|it| if it.group.is_empty() { it.group(group) } else { it }),
        );
    }
    all
}

pub fn settings(page: Page) -> Vec<Command> {
    let mut commands = layout::themes();
    commands.push(
        Command::new("Keyboard shortcuts", move || shortcuts::show(page)).keys("/").group("Atlas"),
    );
    commands.extend(notifications::commands(page));
    commands.push(Command::new("Log out", move || devices::log_out(page)).group("Atlas"));
    commands
}

pub fn open(page: Page) {
    let commands = untrack(|| all(page));
    let source = move |query: RwSignal<String>| {
        // As the list is now, so that no line moves from under the selection.
        let list = page.listing.read_untracked();
        let rows = list.conversations.iter().filter(|row| !row.archived && !page.is_open(row.id));
        let held: Held =
            rows.map(|row| (row.id, goto(page, row.id, &row.title, &row.project, false))).collect();
        let (far, hits) = (far(page, query, held.clone()), search::hits(page, query));
        Signal::derive(move || {
            let query = query.read();
            if query.trim().is_empty() {
                let recent = held.iter().take(RECENT).map(|(_, command)| command.clone());
                return (recent.chain(commands.iter().cloned()).collect(), String::new());
            }
            // The loaded ones show at once. The server's answer only adds to the end.
            let matches = picker::matcher(&query, false);
            let mut found: Vec<_> = commands.iter().filter(|it| matches(it)).cloned().collect();
            found.extend(near(&held, &query).map(|(_, command)| command.clone()));
            let ((far, no_titles), (hits, no_hits)) = (far.get(), hits.get());
            found.extend(far.into_iter().filter(matches).chain(hits));
            (found, if no_titles.is_empty() { no_hits } else { no_titles })
        })
    };
    picker::open(NAME, "Search conversations and commands", Box::new(source));
}

/// The conversations of the list, each with the command that opens it.
type Held = Arc<[(ConversationId, Command)]>;

fn near<'a>(held: &'a Held, query: &str) -> impl Iterator<Item = &'a (ConversationId, Command)> {
    let matches = picker::matcher(query, false);
    held.iter().filter(move |(_, it)| matches(it)).take(2 * RECENT)
}

/// The other conversations that the server finds by their titles.
fn far(page: Page, query: RwSignal<String>, held: Held) -> Signal<(Vec<Command>, String)> {
    let fetch = move |text: String| -> LocalBoxFuture<_> {
        let near: Vec<_> = near(&held, &text).map(|(id, _)| *id).collect();
        Box::pin(async move {
            let titles = if text.is_empty() { Vec::new() } else { api::find_titles(text).await? };
            let far = titles.iter().filter(|it| !near.contains(&it.id));
            let commands = far.map(|it| goto(page, it.id, &it.title, &it.project, it.archived));
            Ok(Answer { commands: commands.collect(), ..Answer::default() })
        })
    };
    remote(query, Box::new(fetch))
}

fn goto(page: Page, id: ConversationId, title: &str, project: &str, archived: bool) -> Command {
    let detail = [folder_name(project), if archived { " · archived" } else { "" }].concat();
    let command = Command::new(&title_or_default(title), move || page.go_and_write(&path_of(id)));
    command.detail(&detail).group("Conversations")
}
