//! The prompts that have not run: on their way, queued or withdrawn.

use atlas_protocol::{Accepted, Attachment, ConversationId, Error, Message, TurnId, Waiting};
use leptos::{html::Textarea, prelude::*};

use super::{
    chips,
    panel::{panel, row},
};
use crate::{
    api::{self, ApiError},
    browser,
    erase::Erase,
    outbox::Delivery,
    page::Page,
    widgets::{Icon, button, icon_button},
};

/// A queued prompt that is being rewritten. It outlasts the queue, so that no edit is lost.
#[derive(Clone)]
pub struct Edit {
    conversation: ConversationId,
    turn: TurnId,
    message: Message,
}

pub fn view(page: Page) -> impl IntoView {
    let withdrawn = page.lazy.view(move |it| (it.withdrawn)(page));
    let queued = move || {
        page.with_status(|status| {
            let rows = status.queue.iter().map(|waiting| queued(page, waiting));
            let paused = status.paused.then_some("paused, because the last turn went wrong");
            panel("Queued", paused, None, rows.collect())
        })
    };
    let editor = page.lazy.view(move |it| (it.queue_editor)(page));
    (withdrawn, queued, editor, move || unsent(page))
}

pub fn withdrawn_view(page: Page) -> AnyView {
    let restored = page.composer.restored;
    let list = move || {
        page.with_status(|status| {
            let left = status.withdrawn.iter().filter(|w| !restored.read().contains(&w.id));
            let rows = left.map(|w| withdrawn(page, w));
            panel("Withdrawn", None, None, rows.collect())
        })
    };
    list.erased()
}

fn unsent(page: Page) -> Option<AnyView> {
    let outbox = page.outbox.read();
    let prompts = || outbox.of(page.conversation());
    let rows = prompts().map(|prompt| row("row", &prompt.text, &prompt.attachments, Vec::new()));
    let retrying = prompts().any(|prompt| prompt.delivery == Delivery::Retrying);
    panel("Sending", retrying.then_some("no answer yet, trying again"), None, rows.collect())
}

/// What a button in a waiting prompt's row does.
#[derive(Clone, Copy)]
pub enum QueueAction {
    SendNow,
    Edit,
    Withdraw,
    Restore,
}

fn press(page: Page, turn: TurnId, action: QueueAction) -> impl Fn() {
    move || page.lazy.run(move |it| (it.queue_action)(page, turn, action))
}

fn queued(page: Page, waiting: &Waiting) -> AnyView {
    let actions = vec![
        icon_button(Icon::UP, "Send now", press(page, waiting.id, QueueAction::SendNow)),
        icon_button(Icon::EDIT, "Edit", press(page, waiting.id, QueueAction::Edit)),
        icon_button(Icon::CLOSE, "Withdraw", press(page, waiting.id, QueueAction::Withdraw)),
    ];
    row("row", &waiting.preview, &waiting.attachments, actions)
}

fn withdrawn(page: Page, waiting: &Waiting) -> AnyView {
    let restore = button("button quiet", "Restore", press(page, waiting.id, QueueAction::Restore));
    row("row", &waiting.preview, &waiting.attachments, vec![restore])
}

pub fn act(page: Page, turn: TurnId, action: QueueAction) {
    if matches!(action, QueueAction::Edit) && untrack(|| open_edit(page)).is_some() {
        return page.error.set(Some("Save or cancel the open edit first.".into()));
    }
    let restored = page.composer.restored;
    page.spawn_conversation_request(|conversation| async move {
        match action {
            QueueAction::SendNow => in_time(api::send_now(conversation, turn).await?)?,
            QueueAction::Withdraw => in_time(api::withdraw(conversation, turn).await?)?,
            QueueAction::Edit => {
                let message = api::prompt_text(conversation, turn).await?;
                close_edit(page, conversation);
                page.composer.edits.write().push(Edit { conversation, turn, message });
            }
            QueueAction::Restore => {
                let message = api::prompt_text(conversation, turn).await?;
                if !restored.read_untracked().contains(&turn) {
                    page.add_to_draft(conversation, message);
                    restored.write().push(turn);
                }
            }
        }
        Ok(())
    });
}

fn in_time(answer: Accepted) -> Result<(), ApiError> {
    let too_late = || ApiError(Error::conflict("That prompt is no longer in the queue."));
    answer.accepted.then_some(()).ok_or_else(too_late)
}

fn open_edit(page: Page) -> Option<Edit> {
    let open = page.conversation()?;
    page.composer.edits.read().iter().find(|edit| edit.conversation == open).cloned()
}

fn close_edit(page: Page, conversation: ConversationId) {
    page.composer.edits.write().retain(|edit| edit.conversation != conversation);
}

pub fn editor_view(page: Page) -> AnyView {
    (move || open_edit(page).map(|open| editor(page, open))).erased()
}

fn editor(page: Page, open: Edit) -> AnyView {
    let (edits, conversation) = (page.composer.edits, open.conversation);
    let input = NodeRef::<Textarea>::new();
    input.on_load(|input| browser::report(input.focus()).unwrap_or(()));
    // Untracked, since redrawing the editor would move the caret.
    let typed = move |event| {
        for edit in edits.write_untracked().iter_mut().filter(|it| it.conversation == conversation)
        {
            edit.message.text = event_target_value(&event);
        }
    };
    let save = move || {
        let Some(Edit { turn, message, .. }) = untrack(|| open_edit(page)) else { return };
        page.spawn_request(async move {
            let (text, files) = (message.text.clone(), Some(message.attachment_ids()));
            let saved = api::edit_prompt(conversation, turn, text, files).await?;
            close_edit(page, conversation);
            in_time(saved).inspect_err(|_| page.add_to_draft(conversation, message))
        });
    };
    let remove = move |gone: &Attachment| {
        for edit in edits.write().iter_mut().filter(|it| it.conversation == conversation) {
            edit.message.attachments.retain(|kept| kept.id != gone.id);
        }
    };
    let files = chips::of_stored(conversation, &open.message.attachments, remove);
    view! {
        <div class="panel editor">
            {chips::list(files)}
            <textarea
                aria-label="Queued prompt"
                rows="3"
                node_ref=input
                prop:value=open.message.text
                on:input=typed
            ></textarea>
            <div class="actions">
                {button("button quiet", "Cancel", move || close_edit(page, conversation))}
                {button("button primary", "Save", save)}
            </div>
        </div>
    }
    .erased()
}
