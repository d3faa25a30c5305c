//! The changes on disk: a tab of the side pane, comments on their lines, and undo and commit.
//!
//! The server draws all of it. This side puts the HTML in place and acts on its `data-do` buttons.

pub mod comments;
mod dialogs;
mod lines;
mod tab;

use atlas_protocol::{ChangesAction, ConversationId, TurnId};
pub use dialogs::{COMMIT_MESSAGE, delete_with_worktree, undo};
use leptos::prelude::*;
pub use tab::view;
use wasm_bindgen::JsCast;
use web_sys::Element;

use crate::{browser, page::Page, pane, widgets::Command};

#[derive(Clone, Copy, Default)]
pub struct Changes {
    /// The trigger for when the files may have changed.
    stale: Trigger,
    /// What git said last in each conversation, until it has been seen there.
    git_outputs: RwSignal<Vec<GitOutput>>,
}

#[derive(Clone, PartialEq)]
struct GitOutput {
    conversation: ConversationId,
    text: String,
    has_failed: bool,
}

impl Changes {
    fn set_git_output(self, conversation: ConversationId, text: String, has_failed: bool) {
        self.clear_git_output(conversation);
        self.git_outputs.write().push(GitOutput { conversation, text, has_failed });
    }

    fn clear_git_output(self, conversation: ConversationId) {
        self.git_outputs.write().retain(|output| output.conversation != conversation);
    }
}

/// Shows the changes of a scope: `uncommitted`, a turn's id, or else the whole conversation.
pub fn show(page: Page, scope: String) {
    pane::show_at(page, pane::Tab::Changes, scope);
}

/// Makes the transcript's buttons work.
pub fn listen(page: Page) {
    let clicked = move |click: web_sys::Event| {
        let Some(button) = browser::closest(&click, ".log [data-step]") else { return };
        let step = browser::attribute(&button, "data-step");
        match (page.conversation_untracked(), step.parse::<TurnId>()) {
            (Some(open), Ok(turn)) if button.has_attribute("data-undo") => {
                page.lazy.run(move |it| (it.open_undo)(page, open, turn))
            }
            _ => page.lazy.run(move |it| (it.show_changes)(page, step)),
        }
    };
    browser::on(&document(), "click", clicked);
}

pub fn commands(page: Page) -> Vec<Command> {
    let Some(open) = page.conversation_untracked() else { return Vec::new() };
    let mut commands = vec![Command::new("Commit…", move || dialogs::commit(page, open))];
    if let Some(latest) = untrack(|| page.with_status(|status| status.latest)) {
        commands.push(Command::new("Undo the last turn…", move || {
            dialogs::undo(page, open, latest.id)
        }));
    }
    commands
}

/// The CSS selector of an action's buttons.
fn selector(action: ChangesAction) -> String {
    format!("[data-do={}]", action.name())
}

/// The element as a form field: an input, a select or a text area alike.
fn field(element: &Element) -> &web_sys::HtmlInputElement {
    element.unchecked_ref()
}
