//! What can be done to a conversation from its row, from the header and from the palette.

use atlas_protocol::{ConversationId, Error, Summary, TITLE_CHARS, TurnState};
use leptos::prelude::*;
use web_sys::Element;

use super::{
    groups::{groups, needs_me},
    show_archive,
};
use crate::{
    api::{self, ApiError},
    browser,
    history::Step,
    page::Page,
    pane,
    route::path_of,
    sessions,
    widgets::{Command, ask_name, confirm, menu, title_or_default},
};

pub const HEADER_MENU: &str = "Conversation actions";

pub fn header_menu(page: Page, anchor: &Element) {
    let actions = ActionTarget::on_screen(page).map(|target| target.actions(page));
    menu(anchor, HEADER_MENU, [pane::tabs(page), actions.unwrap_or_default()].concat());
}

pub fn row_menu(page: Page, anchor: &Element, row: &Summary) {
    menu(anchor, "Actions", ActionTarget::of_row(row).actions(page));
}

/// A conversation, with what decides which actions it has.
#[derive(Clone)]
pub struct ActionTarget {
    id: ConversationId,
    title: String,
    pinned: bool,
    archived: bool,
    busy: bool,
    has_worktree: bool,
}

impl ActionTarget {
    fn of_row(row: &Summary) -> Self {
        let Summary { id, pinned, archived, .. } = *row;
        let busy = row.asking || row.queued || row.state == Some(TurnState::Running);
        Self {
            id,
            title: row.title.clone(),
            pinned,
            archived,
            busy,
            has_worktree: row.cwd != row.project,
        }
    }

    pub fn on_screen(page: Page) -> Option<Self> {
        page.with_status(|status| {
            Some(Self {
                id: page.conversation_untracked()?,
                title: status.title.clone(),
                pinned: status.pinned,
                archived: status.archived,
                busy: status.running().is_some(),
                has_worktree: status.cwd != status.project,
            })
        })
    }

    pub fn actions(self, page: Page) -> Vec<Command> {
        let Self { id, pinned, archived, busy, .. } = self;
        let (renamed, pin) = (self.clone(), move || page.spawn_request(api::pin(id, !pinned)));
        let toggle_archived = move || archive(page, id, !archived, pinned, busy);
        let mut actions = vec![
            Command::new("Rename…", move || renamed.rename()),
            Command::new(if pinned { "Unpin" } else { "Pin" }, pin),
            Command::new(if archived { "Unarchive" } else { "Archive" }, toggle_archived)
                .detail(if busy && !archived { "the turn goes on" } else { "" }),
        ];
        actions.extend(sessions::actions(page, id));
        actions.push(Command::new("Delete…", move || self.delete(page)).danger());
        actions
    }

    fn rename(&self) {
        let id = self.id;
        let rename = async move |title| api::rename(id, title).await;
        ask_name("Rename the conversation", "Title", &self.title, TITLE_CHARS, rename);
    }

    fn delete(&self, page: Page) {
        let first = if self.busy { "Its turn will be stopped first. " } else { "" };
        let text = format!(
            "“{}” and its whole transcript will be gone for good, on every device. {first}",
            title_or_default(&self.title)
        );
        let (id, from_list) = (self.id, browser::find(".list:focus-within").is_some());
        let delete = async move |discard| delete(page, id, discard, from_list).await;
        if self.has_worktree {
            return crate::changes::delete_with_worktree(page, id, text, delete);
        }
        let text = text + "The files in its folder stay.";
        confirm("Delete the conversation?", &text, "Delete", async move || delete(None).await);
    }
}

/// Deletes a conversation, and with `discard` the work in its worktree.
async fn delete(
    page: Page,
    id: ConversationId,
    discard: Option<String>,
    from_list: bool,
) -> Result<(), ApiError> {
    if page.is_open(id) {
        // News of its last moments would have the page ask about it as it goes.
        page.feed.switch(None);
    }
    let deletion = async {
        if discard.is_some() {
            api::remove_worktree(id, discard).await?;
        }
        api::delete(id).await
    };
    // Another device may have been first.
    if let Some(error) = deletion.await.err().filter(|it| it.0 != Error::no_conversation()) {
        if page.is_open(id) {
            page.feed.switch(Some(id));
        }
        return Err(error);
    }
    if page.is_open(id) {
        page.navigate("/", Step::Close);
    } else if from_list && untrack(|| page.row(id)).is_none() {
        // The dialog has no row left to give the focus back to.
        page.enter_list();
    }
    page.forget_conversation(id);
    Ok(())
}

fn archive(page: Page, id: ConversationId, archived: bool, pinned: bool, busy: bool) {
    page.spawn_request(async move {
        api::archive(id, archived).await?;
        let undo = move || match pinned {
            true => page.spawn_request(api::pin(id, true)),
            false => page.spawn_request(api::archive(id, false)),
        };
        if archived {
            let text = if busy { "Archived. Its turn goes on." } else { "Archived." };
            page.toast(text, Some(Command::new("Undo", undo)));
        }
        Ok(())
    });
}

/// Starts a conversation in the project of this one, with the same agent.
pub fn start_like(page: Page, row: Summary) {
    // One that was never prompted serves as well, so pressing twice leaves no litter.
    if row.title.is_empty() && row.cwd == row.project && !row.archived {
        return page.go_and_write(&path_of(row.id));
    }
    let place = page.route.get_untracked();
    page.spawn_request(async move {
        let created =
            api::create_conversation(row.agent, row.project, Some(row.host), None).await?;
        if page.route.get_untracked() == place {
            page.go_and_write(&path_of(created.id));
        }
        Ok(())
    });
}

/// The commands that lead from one conversation to another.
pub fn commands(page: Page) -> Vec<Command> {
    let archive = page.list.archive.get_untracked();
    let toggle = if archive { "Back from the archive" } else { "Show archived conversations" };
    let mut commands = vec![
        Command::new("New conversation", move || page.go_and_write("/")).keys("Shift+O"),
        Command::new(sessions::ADOPT, move || sessions::choose_here(page)),
        Command::new("Next that needs me", move || next_in_need(page)).keys("J"),
        Command::new("Previous conversation", move || step(page, true)).keys("Shift+,"),
        Command::new("Next conversation", move || step(page, false)).keys("Shift+."),
        Command::new("Go to the list", move || page.enter_list()).keys("Shift+E"),
        Command::new(toggle, move || show_archive(page, !archive)),
    ];
    if let Some(row) = page.conversation_untracked().and_then(|open| page.row(open)) {
        let start = move || start_like(page, row.clone());
        commands.insert(1, Command::new("New conversation in this project", start));
    }
    commands
}

/// The rows as the list orders them, going round from the one after the open one.
fn following(page: Page, archive: bool, backwards: bool) -> Vec<Summary> {
    let list = page.listing.read_untracked();
    let groups = groups(&list, archive, untrack(|| page.open_row()));
    let mut rows: Vec<_> = groups.into_iter().flat_map(|(_, rows)| rows).collect();
    if backwards {
        rows.reverse();
    }
    let open = rows.iter().position(|row| page.is_open(row.id));
    let count = rows.len() - usize::from(open.is_some());
    rows.into_iter().cycle().skip(open.map_or(0, |at| at + 1)).take(count).cloned().collect()
}

fn step(page: Page, backwards: bool) {
    if let Some(row) = following(page, page.list.archive.get_untracked(), backwards).first() {
        page.go(&path_of(row.id));
    }
}

/// Goes to the next conversation that needs the user. A question holds an agent up, so it comes
/// before anything that is merely unread.
fn next_in_need(page: Page) {
    let rows = following(page, false, false);
    match rows.iter().find(|row| row.asking).or(rows.iter().find(|row| needs_me(row))) {
        Some(row) => page.go(&path_of(row.id)),
        None => page.toast("Nothing else needs you.", None),
    }
}
