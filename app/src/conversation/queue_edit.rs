//! Rewriting a queued prompt. The server holds the prompt meanwhile, and the new text is a draft, so
//! every device shows the editor and any of them can end the edit.

use atlas_protocol::{Attachment, ConversationId, Message, TurnId};
use leptos::{html::Textarea, prelude::*};

use super::{chips, queue::in_time};
use crate::{api, browser, erase::Erase, outbox::Call, page::Page, widgets::button};

/// The start of the names of an edit's drafts. The turn's id follows.
const PREFIX: &str = "edit ";

#[derive(Clone, Copy, PartialEq)]
struct Edit {
    conversation: ConversationId,
    turn: TurnId,
}

impl Edit {
    fn shown(page: Page) -> Option<Self> {
        let drafts = page.drafts_under(PREFIX);
        let turn = drafts.iter().find_map(|(name, _)| name.split(' ').next()?.parse().ok())?;
        Some(Self { conversation: page.conversation()?, turn })
    }

    fn name(self) -> String {
        format!("{PREFIX}{}", self.turn)
    }

    fn save(self, page: Page, send_now: bool) {
        let Self { conversation, turn } = self;
        let message = page.message_in(conversation, &self.name());
        if message.text.trim().is_empty() && message.attachments.is_empty() {
            return page
                .error
                .set(Some("The prompt is empty. Write something, or withdraw it.".into()));
        }
        let (text, attachments) = (message.text.clone(), Some(message.attachment_ids()));
        let edit =
            api::EditPrompt { conversation, turn, text, attachments, send_now: Some(send_now) };
        self.close(page, Call::new(&edit, "Edit: ", None), message);
    }

    fn cancel(self, page: Page) {
        let release =
            api::HoldPrompt { conversation: self.conversation, turn: self.turn, held: false };
        self.close(page, Call::new(&release, "Cancel the edit", None), Message::default());
    }

    fn close(self, page: Page, call: Call, typed: Message) {
        page.send_call(self.conversation, call, typed);
        page.clear_drafts(self.conversation, &self.name());
    }
}

pub fn open(page: Page, turn: TurnId) {
    match untrack(|| Edit::shown(page)) {
        Some(edit) if edit.turn == turn => focus(),
        Some(_) => page.error.set(Some("Save or cancel the open edit first.".into())),
        None => page.spawn_conversation_request(|conversation| async move {
            page.calls_delivered(conversation).await;
            let (held, message) = futures::join!(
                api::hold_prompt(conversation, turn, true),
                api::prompt_text(conversation, turn)
            );
            in_time(held?)?;
            let name = Edit { conversation, turn }.name();
            let marker = format!("{name} open");
            if untrack(|| page.draft_in(conversation, &marker)).is_empty() {
                page.set_message(conversation, &name, &message?);
                // An empty draft is none, and the editor must outlast the deletion of its text.
                page.set_draft(conversation, &marker, "yes");
            }
            focus();
            Ok(())
        }),
    }
}

fn focus() {
    browser::focus_soon(&[".editor textarea"]);
}

/// Sends the prompt now as it has been rewritten, if it is being edited, and says whether it is.
pub fn send_now(page: Page, turn: TurnId) -> bool {
    let edit = untrack(|| Edit::shown(page)).filter(|edit| edit.turn == turn);
    edit.map(|edit| edit.save(page, true)).is_some()
}

pub fn view(page: Page) -> AnyView {
    let shown = Memo::new(move |_| Edit::shown(page));
    (move || shown.get().map(|edit| editor(page, edit))).erased()
}

fn editor(page: Page, edit: Edit) -> AnyView {
    let (conversation, input) = (edit.conversation, NodeRef::<Textarea>::new());
    Effect::new(move || {
        let text = page.draft_in(conversation, &edit.name());
        if let Some(input) = input.get() {
            browser::show_value(&input, &text);
        }
    });
    let typed =
        move |event| page.set_draft(conversation, &edit.name(), &event_target_value(&event));
    let files = move || {
        let remove = move |gone: &Attachment| page.detach(conversation, &edit.name(), gone);
        let attached = page.attachments_in(conversation, &edit.name());
        chips::list(chips::of_stored(conversation, &attached, remove))
    };
    view! {
        <div class="panel editor">
            {files}
            <textarea aria-label="Queued prompt" rows="3" dir="auto" node_ref=input on:input=typed></textarea>
            <div class="actions">
                {button("button quiet", "Cancel", move || edit.cancel(page))}
                {button("button primary", "Save", move || edit.save(page, false))}
            </div>
        </div>
    }
    .erased()
}
