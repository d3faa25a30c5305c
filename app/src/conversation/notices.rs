//! What stands between a conversation and its next answer, with the way on.

use atlas_protocol::{AgentState, ConversationId, Status, Turn, TurnState, WhenBusy};
use leptos::prelude::*;

use super::composer;
use crate::{
    api::{self, ApiError},
    erase::Erase,
    page::Page,
    stop,
    widgets::{Tone, button, notice},
};

pub fn view(page: Page) -> impl IntoView {
    (move || page.with_status(delay_notice), page.lazy.view(move |it| (it.recovery)(page)))
}

/// The way on after a turn that went wrong, or a lost context.
pub fn recovery(page: Page) -> AnyView {
    let offer = move || {
        page.with_status(|status| match status.activity.context_lost {
            true => Some(context_lost(page, status)),
            false => retry(page, status),
        })
    };
    offer.erased()
}

fn delay_notice(status: &Status) -> Option<AnyView> {
    let host = &status.host;
    if status.host_away {
        let text = format!("The host {host} is not responding. Prompts wait until it is back.");
        return Some(notice(Tone::Warning, &text, None));
    }
    (status.activity.agent == AgentState::WaitingForRoom).then(|| {
        let text = format!("Waiting for room: {host} is running as many agents as it may.");
        notice(Tone::Plain, &text, None)
    })
}

/// The offer of a new session. The transcript has said why. One press starts afresh and goes on
/// with what was to be sent.
fn context_lost(page: Page, status: &Status) -> AnyView {
    let (has_draft, again) = (page.has_draft(), Retry::of(page, status));
    let (label, action) = match again {
        _ if has_draft => ("Start afresh and send", NoticeAction::StartAfreshAndSend),
        Some(_) => ("Start afresh and retry", NoticeAction::StartAfresh(again)),
        None => ("Start afresh", NoticeAction::StartAfresh(None)),
    };
    let text = "The agent can go on in a new session, knowing nothing of the above.";
    notice(Tone::Warning, text, Some(button("button", label, press(page, action))))
}

/// What a notice's button does.
#[derive(Clone, Copy)]
enum NoticeAction {
    Retry(Retry),
    StartAfresh(Option<Retry>),
    StartAfreshAndSend,
}

fn press(page: Page, action: NoticeAction) -> impl Fn() {
    move || act(page, action)
}

/// Carries out the action unless one is under way, so that a double click sends one prompt.
fn act(page: Page, action: NoticeAction) {
    let recovering = page.composer.recovering;
    page.spawn_conversation_request(|conversation| async move {
        if std::mem::replace(&mut *recovering.write_value(), true) {
            return Ok(());
        }
        let outcome = recover(page, conversation, action).await;
        recovering.set_value(false);
        outcome
    });
}

async fn recover(
    page: Page,
    conversation: ConversationId,
    action: NoticeAction,
) -> Result<(), ApiError> {
    if !matches!(action, NoticeAction::Retry(_)) {
        api::fresh_start(conversation).await?;
    }
    match action {
        NoticeAction::Retry(retry) | NoticeAction::StartAfresh(Some(retry)) => {
            let message = api::prompt_text(conversation, retry.turn.id).await?;
            page.send(conversation, message, retry.when_busy);
        }
        NoticeAction::StartAfreshAndSend if page.is_open(conversation) => {
            composer::send(page, WhenBusy::Queue)
        }
        _ => {}
    }
    Ok(())
}

/// A turn that went wrong, and how to send its prompt again.
#[derive(Clone, Copy)]
struct Retry {
    turn: Turn,
    when_busy: WhenBusy,
}

impl Retry {
    fn of(page: Page, status: &Status) -> Option<Self> {
        let turn = status.latest.filter(|turn| turn.state.went_wrong() && !stop::is_busy(page))?;
        // A retry belongs in front of the prompts that were meant to follow it.
        let when_busy = if status.queue.is_empty() { WhenBusy::Queue } else { WhenBusy::Interrupt };
        Some(Self { turn, when_busy })
    }
}

fn retry(page: Page, status: &Status) -> Option<AnyView> {
    let retry = Retry::of(page, status)?;
    let again = press(page, NoticeAction::Retry(retry));
    let text = match retry.turn.state {
        TurnState::Interrupted => "The last turn was cut off.",
        TurnState::Stalled => "The last turn went silent.",
        _ => "The last turn did not finish.",
    };
    Some(notice(Tone::Plain, text, Some(button("button", "Retry", again))))
}
