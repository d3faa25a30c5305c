//! The Stop button, which keeps asking until it knows.

mod state;

use std::time::Duration;

use atlas_protocol::{ConversationId, TurnId};
use leptos::{prelude::*, task::spawn_local};
pub use state::Stops;
use state::{Notice, StopView};

use crate::{
    api, browser,
    page::Page,
    retry,
    widgets::{Icon, Tone, icon, notice},
};

pub const SHORTCUT: &str = ".";
/// The time allowed for the network, beyond that within which the server answers.
const HEADROOM: Duration = Duration::from_secs(2);

fn shown(page: Page) -> StopView {
    let Some(conversation) = page.conversation() else { return StopView::default() };
    let sent =
        page.outbox.read().of(Some(conversation)).find(|it| it.is_prompt()).map(|it| it.turn);
    page.with_status(|status| page.stops.read().shown(conversation, status, sent))
}

/// Whether a turn runs, or is about to.
pub fn is_busy(page: Page) -> bool {
    shown(page).target.is_some()
}

pub fn view(page: Page) -> impl IntoView {
    let stopping = move || shown(page).stopping;
    view! {
        <button
            type="button" class="button stop"
            hidden=move || !is_busy(page)
            disabled=move || !page.hydrated.get()
            aria-disabled=move || stopping().then_some("true")
            on:click=move |_| press(page)
        >
            {icon(Icon::STOP)}
            {move || if stopping() { "Stopping…" } else { "Stop" }}
        </button>
    }
}

pub fn outcome(page: Page) -> Option<AnyView> {
    let (tone, text) = match shown(page).notice? {
        Notice::MayStillRun => (
            Tone::Warning,
            "Stop is not confirmed, so the agent may still be running. Trying again…",
        ),
        Notice::NewerTurnRuns => {
            (Tone::Warning, "That turn had already ended, and a newer one is running.")
        }
        Notice::Stopped => (Tone::Plain, "Stopped"),
    };
    Some(notice(tone, text, None))
}

pub fn press(page: Page) {
    untrack(|| ask(page));
}

fn ask(page: Page) {
    let (Some(conversation), Some(status), Some(target)) =
        (page.conversation(), page.status.get(), shown(page).target)
    else {
        return;
    };
    if page.stops.read().is_pending(target) {
        return;
    }
    page.stops.update(|stops| stops.move_on(conversation));
    page.cancel_held_send();
    // The server withdraws the queue behind the turn, but cannot know of prompts on their way.
    for turn in [target].into_iter().chain(page.cancel_pending(conversation)) {
        if page.stops.write().ask(conversation, turn, &status, turn != target) {
            let timeout = Duration::from_millis(status.stop_wait.into()) + HEADROOM;
            spawn_local(retry_until_confirmed(page, conversation, turn, timeout));
        }
    }
}

async fn retry_until_confirmed(
    page: Page,
    conversation: ConversationId,
    turn: TurnId,
    timeout: Duration,
) {
    while page.stops.read_untracked().is_pending(turn) {
        let reply = browser::within(timeout, api::stop(conversation, Some(turn))).await;
        page.stops.update(|stops| {
            stops.answer(turn, reply.and_then(Result::ok));
            if let Some(status) = page.status.get_untracked().filter(|_| page.is_open(conversation))
            {
                stops.observe(conversation, &status);
            }
        });
        browser::sleep(retry::PAUSE).await;
    }
}
