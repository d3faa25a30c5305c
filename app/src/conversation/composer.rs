//! The message box: its keys, and sending what it holds.

use atlas_protocol::{Attachment, WhenBusy, command_name, limits::PROMPT_BYTES};
use leptos::{ev, html::Textarea, prelude::*};
use web_sys::HtmlTextAreaElement;

use super::{
    attachments::{self, Upload},
    draft::MESSAGE,
    toolbar, when_busy,
};
use crate::{browser, erase::Erase, page::Page, stop};

/// The length of the hidden copy that sizes the box. This much text fills it at its tallest.
const SIZING_CHARS: usize = 4000;
/// A height between that of the box with one line and with two.
const ONE_LINE_PIXELS: i32 = 52;

pub fn focus() {
    browser::focus(browser::find(".composer textarea"));
}

/// Focuses the box, except on a touch screen, where that would raise a keyboard over the transcript.
pub fn focus_unless_touch() {
    if browser::matches_media("(pointer: fine)") {
        focus();
    }
}

pub fn view(page: Page) -> AnyView {
    let input = NodeRef::<Textarea>::new();
    Effect::new(move |adopted: Option<()>| {
        let Some(input) = input.get_untracked() else { return };
        if let (None, Some(open)) = (adopted, page.conversation_untracked()) {
            // What was typed before hydration joins the saved draft.
            page.load_draft();
            page.add_to_draft(open, input.value().into());
        }
        if browser::show_value(&input, &page.draft(MESSAGE)) {
            page.end_typing();
        }
    });
    Effect::new(move || {
        page.route.track();
        when_busy::load_habit(page);
        focus_unless_touch();
    });

    let list = page.composer.suggestions;
    let typed = move |event| {
        let input: HtmlTextAreaElement = event_target(&event);
        let Some(open) = page.conversation_untracked() else { return };
        page.set_draft(open, MESSAGE, &input.value());
        page.composer.history.write_value().stop_stepping();
        page.cancel_held_send();
        page.lazy.if_loaded(|it| {
            (it.follow_caret)(list, &input);
            (it.wake_agent)(page);
        });
    };
    let sizing = move || page.draft(MESSAGE).chars().take(SIZING_CHARS).collect::<String>();
    let placeholder = move || match stop::is_busy(page) {
        true if when_busy::chosen(page) == WhenBusy::Steer => "Steer the running turn…".into(),
        true => "Queue a follow-up…".into(),
        // A narrow box leaves out whole hints.
        false => page.with_status(|status| {
            format!("Ask {}… @\u{a0}for\u{a0}files ·\u{a0}/\u{a0}for\u{a0}commands", status.agent)
        }),
    };
    view! {
        <div class="composer">
            {page.lazy.view(move |it| (it.suggestions)(page, input))}
            {page.lazy.view(move |it| (it.comments)(page))}
            {move || attachments::of_draft(page)}
            <div class="grow" data-text=sizing>
                <textarea
                    aria-label="Message" rows="1" autocomplete="off"
                    aria-autocomplete="list" aria-controls="suggestions"
                    aria-activedescendant=move || list.chosen()
                    placeholder=placeholder node_ref=input on:input=typed
                    on:keydown=move |key| pressed(page, &key)
                    on:paste=move |paste| attachments::pasted(page, &paste)
                    on:blur=move |_| list.close()
                    on:click=move |_| list.close()
                ></textarea>
            </div>
            {toolbar::view(page)}
        </div>
    }
    .erased()
}

fn pressed(page: Page, key: &ev::KeyboardEvent) {
    if key.shift_key() || browser::is_composing(key) {
        return;
    }
    let (input, name): (HtmlTextAreaElement, _) = (event_target(key), key.key());
    let plain = !key.ctrl_key() && !key.meta_key() && !key.alt_key();
    let features = untrack(|| page.lazy.get()).filter(|_| plain);
    if features.is_some_and(|it| (it.suggestion_key)(page.composer.suggestions, &name, &input)) {
        // Escape means something to the rest of the page too.
        key.stop_propagation();
    } else if name == "Enter" && !(plain && browser::has_keyboard_on_screen()) {
        // An on-screen keyboard has no Shift+Enter, so there Enter adds the line.
        submit(page);
    } else if !(plain && step(page, &name, &input)) {
        return;
    }
    key.prevent_default();
}

/// Steps through the history if Up or Down has no other line of the box to go to, and says if it
/// did.
fn step(page: Page, key: &str, input: &HtmlTextAreaElement) -> bool {
    if !matches!(key, "ArrowUp" | "ArrowDown") {
        return false;
    }
    let caret = input.selection_start().ok().flatten();
    if caret != input.selection_end().ok().flatten() {
        return false;
    }
    let (at_end, one_line) =
        (caret == Some(input.text_length()), input.scroll_height() < ONE_LINE_PIXELS);
    if key == "ArrowDown" {
        return (one_line || at_end)
            && untrack(|| page.lazy.get()).is_some_and(|it| (it.step_forward)(page));
    }
    let goes_back =
        one_line || caret == Some(0) || at_end && page.composer.history.read_value().stepping;
    if goes_back {
        page.lazy.run(move |it| (it.step_back)(page));
    }
    goes_back
}

/// Sends the message in the way that the box shows.
pub fn submit(page: Page) {
    send(page, untrack(|| when_busy::chosen(page)));
}

/// Sends the message, or holds it: it must not leave ahead of a change of mode.
pub fn send(page: Page, when_busy: WhenBusy) {
    let Some(conversation) = page.conversation_untracked() else { return };
    if untrack(|| page.composer.settings.is_changing(page)) {
        return page.composer.held.set(Some(when_busy));
    }
    page.composer.held.set(None);
    let mut message = page.message_in(conversation, MESSAGE);
    let uploads = untrack(|| attachments::unfinished(page));
    message.attachments.extend(uploads.into_iter().map(Upload::placeholder));
    // The model never reads what follows a command, so comments wait for the next message.
    let features = untrack(|| page.lazy.get()).filter(|_| command_name(&message.text).is_none());
    features.inspect(|it| (it.add_comments)(page, &mut message.text));
    let bytes = message.text.len();
    if bytes > PROMPT_BYTES {
        let refusal = format!("This message has {bytes} bytes, and the limit is {PROMPT_BYTES}.");
        page.error.set(Some(refusal));
    } else if let Err(refusal) = Attachment::check_count(message.attachments.len()) {
        page.error.set(Some(refusal.message));
    } else if untrack(|| page.has_draft()) {
        page.send(conversation, message, when_busy);
        page.leave_history(conversation);
        features.inspect(|it| (it.clear_comments)(page, conversation));
    }
}

impl Page {
    /// Calls off a send that waits for a setting. The message stays in the box.
    pub fn cancel_held_send(self) {
        self.composer.held.set(None);
    }
}

/// Sends a held message once what it waited for is over. After a failure, it stays in the box.
pub fn send_held(page: Page, succeeded: bool) {
    let held = page.composer.held.write().take();
    if let Some(when_busy) = held.filter(|_| succeeded) {
        send(page, when_busy);
    }
}
