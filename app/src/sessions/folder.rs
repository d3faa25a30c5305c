//! Choosing another folder for a conversation, as after its own was moved.

use atlas_protocol::ConversationId;
use leptos::prelude::*;

use crate::{
    api::{self, ApiError},
    page::Page,
    start::{self, StartChoice},
    widgets::{dialog, paragraph},
};

/// Asks for the folder. `verb` names the button, and `then` follows the change.
pub fn change_folder(
    page: Page,
    id: ConversationId,
    verb: &'static str,
    then: impl AsyncFn() -> Result<(), ApiError> + 'static,
) {
    let (host, cwd) = untrack(|| {
        page.with_status(|status| {
            let folder = status.activity.missing_folder.as_ref().unwrap_or(&status.cwd);
            (status.host.clone(), folder.clone())
        })
    });
    dialog("", "Choose the conversation's folder", |dialog| {
        // A renamed folder stands beside where it was.
        let parent = cwd.rsplit_once('/').map(|(parent, _)| parent.to_owned()).unwrap_or_default();
        let mut folders = page.host_info(&host).map(|info| info.projects).unwrap_or_default();
        if !folders.contains(&parent) && folders.iter().any(|root| parent.starts_with(root)) {
            folders.insert(0, parent);
        }
        let choice = RwSignal::new(StartChoice { host, cwd, ..StartChoice::default() });
        let fields = vec![
            paragraph(
                "The agent goes on there: with its own memory if it can, and otherwise with the \
                 recent transcript. What it has running in the background is ended.",
            ),
            start::folder::view(page, choice, Memo::new(move |_| folders.clone())),
        ];
        let change = async move || {
            api::change_folder(id, choice.get_untracked().cwd).await?;
            then().await
        };
        dialog.form(fields, "button primary", verb, change)
    });
}
