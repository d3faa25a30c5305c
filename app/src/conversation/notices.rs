//! What stands between a conversation and its next answer, with the way on.

use atlas_protocol::{AgentState, ConversationId, ErrorKind, Status, Turn, TurnState, WhenBusy};
use leptos::prelude::*;

use super::composer;
use crate::{
    api::{self, ApiError},
    erase::Erase,
    page::Page,
    sessions, stop,
    widgets::{Tone, button, notice},
};

pub fn view(page: Page) -> impl IntoView {
    (move || page.with_status(delay_notice), page.lazy.view(move |it| (it.recovery)(page)))
}

/// The way on after a turn that went wrong, a lost or full context, or a folder that is gone.
pub fn recovery(page: Page) -> AnyView {
    let offer = move || {
        page.with_status(|status| match &status.activity {
            _ if stop::is_busy(page) => None,
            activity if activity.missing_folder.is_some() => Some(new_folder(page, status)),
            activity if activity.context_lost || activity.context_full => {
                Some(new_session(page, status))
            }
            _ => retry(page, status),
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
fn new_session(page: Page, status: &Status) -> AnyView {
    let (has_draft, again) = (page.has_draft(), Retry::of(status));
    let (label, action) = match again {
        _ if has_draft => ("Start afresh and send", NoticeAction::StartAfreshAndSend),
        Some(_) => ("Start afresh and retry", NoticeAction::StartAfresh(again)),
        None => ("Start afresh", NoticeAction::StartAfresh(None)),
    };
    let activity = &status.activity;
    let text = [
        if activity.context_lost { "" } else { "The context is full. " },
        "The agent can go on in a new session, which is told the recent transcript.",
        if activity.tasks.is_empty() { "" } else { " That ends its background work." },
    ];
    // A model with a larger context may have been chosen since.
    let retry = again.filter(|_| !activity.context_lost);
    offer(page, &text.concat(), retry, button("button", label, press(page, action)))
}

/// The offer of another folder, after which the failed prompt is sent again.
fn new_folder(page: Page, status: &Status) -> AnyView {
    let again = Retry::of(status);
    let choose = move || {
        let Some(id) = page.conversation_untracked() else { return };
        let verb = if again.is_some() { "Retry there" } else { "Go on there" };
        sessions::change_folder(page, id, verb, async move || match again {
            Some(retry) => retry.after(page, id, async { Ok(()) }).await,
            None => Ok(()),
        });
    };
    let text = "This conversation's folder has moved, or is gone.";
    offer(page, text, again, button("button", "Choose the folder…", choose))
}

/// A warning with its way on, after a plain retry if that may work too.
fn offer(page: Page, text: &str, retry: Option<Retry>, way_on: AnyView) -> AnyView {
    let retry =
        retry.map(|retry| button("button", "Retry", press(page, NoticeAction::Retry(retry))));
    notice(Tone::Warning, text, Some(view! { <div class="ways">{retry}{way_on}</div> }.erased()))
}

/// What a notice's button does.
#[derive(Clone, Copy)]
enum NoticeAction {
    Retry(Retry),
    StartAfresh(Option<Retry>),
    StartAfreshAndSend,
}

fn press(page: Page, action: NoticeAction) -> impl Fn() {
    move || page.spawn_conversation_request(|conversation| recover(page, conversation, action))
}

async fn recover(
    page: Page,
    conversation: ConversationId,
    action: NoticeAction,
) -> Result<(), ApiError> {
    match action {
        NoticeAction::Retry(retry) => retry.after(page, conversation, async { Ok(()) }).await,
        NoticeAction::StartAfresh(Some(retry)) => {
            retry.after(page, conversation, api::fresh_start(conversation)).await
        }
        NoticeAction::StartAfresh(None) => api::fresh_start(conversation).await,
        NoticeAction::StartAfreshAndSend => {
            api::fresh_start(conversation).await?;
            if page.is_open(conversation) {
                composer::send(page, WhenBusy::Queue);
            }
            Ok(())
        }
    }
}

/// A turn that went wrong, and how to send its prompt again.
#[derive(Clone, Copy)]
struct Retry {
    turn: Turn,
    when_busy: WhenBusy,
}

impl Retry {
    fn of(status: &Status) -> Option<Self> {
        let turn = status.latest.filter(|turn| turn.state.went_wrong())?;
        // A retry belongs in front of the prompts that were meant to follow it.
        let when_busy = if status.queue.is_empty() { WhenBusy::Queue } else { WhenBusy::Interrupt };
        Some(Self { turn, when_busy })
    }

    /// Sends the prompt once `remedy` has succeeded. It is fetched first, so that no plain Retry is
    /// on offer in between.
    async fn after(
        self,
        page: Page,
        conversation: ConversationId,
        remedy: impl Future<Output = Result<(), ApiError>>,
    ) -> Result<(), ApiError> {
        let message = match api::prompt_text(conversation, self.turn.id).await {
            // A turn that the agent began has no prompt.
            Err(error) if error.0.kind == ErrorKind::NotFound => "Go on.".to_owned().into(),
            message => message?,
        };
        remedy.await?;
        page.send(conversation, message, self.when_busy);
        Ok(())
    }
}

fn retry(page: Page, status: &Status) -> Option<AnyView> {
    let retry = Retry::of(status)?;
    let again = press(page, NoticeAction::Retry(retry));
    let text = match retry.turn.state {
        TurnState::Interrupted => "The last turn was cut off.",
        TurnState::Stalled => "The last turn went silent.",
        _ => "The last turn did not finish.",
    };
    Some(notice(Tone::Plain, text, Some(button("button", "Retry", again))))
}
