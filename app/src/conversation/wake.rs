//! Starts an agent ahead of its prompt.

use atlas_protocol::{AgentState, ConversationId, Status};
use leptos::{prelude::*, task::spawn_local};

use crate::{api, page::Page};

fn can_wake(status: &Status) -> bool {
    let activity = &status.activity;
    let would_fail = activity.context_lost || activity.missing_folder.is_some();
    activity.agent == AgentState::Asleep && !would_fail && !status.host_away
}

/// Starts a new conversation's agent at once, to learn its modes and models. Any other sleeps until
/// a keystroke.
pub fn when_new(page: Page) {
    Effect::new(move |asked: Option<Option<ConversationId>>| {
        let is_new = page.with_status(|status| {
            let unknown = status.latest.is_none() && status.activity.controls.is_none();
            unknown && !status.archived && can_wake(status)
        });
        if is_new && asked.flatten() != page.conversation_untracked() {
            wake(page);
            return page.conversation_untracked();
        }
        asked.flatten()
    });
}

/// Asks for the agent to be started, once each time that it is asleep.
pub fn wake(page: Page) {
    let woken = page.composer.woken;
    let Some(conversation) = page.conversation_untracked() else { return };
    let is_asleep = untrack(|| page.with_status(can_wake));
    if is_asleep && woken.write_value().replace(conversation) != Some(conversation) {
        spawn_local(async move {
            // After a failure it stays marked: the prompt will meet the same one, and report it.
            if api::resume(conversation).await.is_ok() {
                woken.try_set_value(None);
            }
        });
    }
}
