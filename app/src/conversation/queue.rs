//! The prompts that the server has and that have not run: queued, set aside or withdrawn.

use atlas_protocol::{Accepted, Error, Message, Status, TurnId, Waiting};
use leptos::prelude::*;

use super::{
    panel::{panel, row},
    queue_edit,
};
use crate::{
    api::{self, ApiError},
    erase::Erase,
    outbox::{Call, NOT_QUEUED},
    page::Page,
    widgets::{Icon, button, icon_button},
};

/// The withdrawn prompts that have been put back into the box, which the feed may still list.
type Restored = RwSignal<Vec<TurnId>>;

pub fn view(page: Page) -> AnyView {
    let restored = Restored::default();
    (
        move || page.with_status(|status| withdrawn(page, status, restored)),
        move || page.with_status(|status| set_aside(page, status)),
        move || page.with_status(|status| queued(page, status)),
        queue_edit::view(page),
    )
        .erased()
}

fn queued(page: Page, status: &Status) -> Option<AnyView> {
    let prompts = || status.queue.iter().filter(|waiting| !waiting.set_aside);
    let remark = if status.paused {
        Some("paused, because the last turn went wrong")
    } else {
        prompts().any(|it| it.editing).then_some("waits until the edit is saved or cancelled")
    };
    let rows = prompts().map(|waiting| queued_row(page, waiting)).collect();
    panel("Queued", remark, status.paused.then(|| resume_button(page)), rows)
}

fn set_aside(page: Page, status: &Status) -> Option<AnyView> {
    let prompts = status.queue.iter().filter(|waiting| waiting.set_aside);
    let rows = prompts.map(|waiting| queued_row(page, waiting)).collect();
    let question = "queued before a turn went wrong. Still wanted?";
    panel("Set aside", Some(question), Some(resume_button(page)), rows)
}

fn resume_button(page: Page) -> AnyView {
    button("button quiet", "Run them", move || page.spawn_conversation_request(api::resume_queue))
}

fn queued_row(page: Page, waiting: &Waiting) -> AnyView {
    let turn = waiting.id;
    let send_now = move || {
        if !queue_edit::send_now(page, turn) {
            page.spawn_conversation_request(|open| async move {
                page.calls_delivered(open).await;
                in_time(api::send_now(open, turn).await?)
            });
        }
    };
    let label = format!("Withdraw: {}", waiting.preview);
    let withdraw = move || {
        if let Some(conversation) = page.conversation_untracked() {
            let call = Call::new(&api::Withdraw { conversation, turn }, &label, None);
            page.send_call(conversation, call, Message::default());
        }
    };
    let actions = vec![
        icon_button(Icon::UP, "Send now", send_now),
        icon_button(Icon::EDIT, "Edit", move || queue_edit::open(page, turn)),
        icon_button(Icon::CLOSE, "Withdraw", withdraw),
    ];
    let class = if waiting.editing { "row editing" } else { "row" };
    row(class, &waiting.preview, &waiting.attachments, actions)
}

fn withdrawn(page: Page, status: &Status, restored: Restored) -> Option<AnyView> {
    let prompts = || status.withdrawn.iter().filter(|it| !restored.read().contains(&it.id));
    let rows = prompts().map(|waiting| {
        let turn = waiting.id;
        let restore = button("button quiet", "Restore", move || restore(page, turn, restored));
        row("row", &waiting.preview, &waiting.attachments, vec![restore])
    });
    let shown: Vec<_> = prompts().map(|waiting| waiting.id).collect();
    let clear =
        move || page.spawn_conversation_request(|it| api::dismiss_prompts(it, shown.clone()));
    panel("Withdrawn", None, Some(button("button quiet", "Clear", clear)), rows.collect())
}

fn restore(page: Page, turn: TurnId, restored: Restored) {
    page.spawn_conversation_request(|conversation| async move {
        let message = api::prompt_text(conversation, turn).await?;
        if restored.try_with_untracked(|all| all.contains(&turn)) != Some(true) {
            page.add_to_draft(conversation, message);
            restored.try_update(|all| all.push(turn));
        }
        api::dismiss_prompts(conversation, vec![turn]).await
    });
}

pub(super) fn in_time(answer: Accepted) -> Result<(), ApiError> {
    let too_late = || ApiError(Error::conflict(NOT_QUEUED));
    answer.accepted.then_some(()).ok_or_else(too_late)
}
