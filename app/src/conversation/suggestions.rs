//! The list over the message box: the agent's commands after `/`, and files after `@`.

use std::time::Duration;

use atlas_protocol::ConversationId;
use leptos::{html::Textarea, prelude::*, task::spawn_local};
use web_sys::HtmlTextAreaElement;

use super::{
    completion::{self, Completion, Sigil, Typed},
    composer,
};
use crate::{
    api, browser,
    erase::Erase,
    latest::{Latest, Ticket},
    page::Page,
    widgets::{aria, paragraph, printable},
};

/// The time between requests to a host that is still reading the folder.
const PAUSE: Duration = Duration::from_millis(150);
const UNCHOSEN: &str = "Choose a file, or go on to leave the word as it is.";

#[derive(Clone, Copy, Default)]
pub struct Suggestions {
    typed: RwSignal<Option<Typed>>,
    list: RwSignal<List>,
    /// The option that Enter would take. Without one, Enter sends the message.
    at: RwSignal<Option<usize>>,
    requests: Latest,
}

#[derive(Default)]
struct List {
    items: Vec<Completion>,
    note: String,
    /// The request that the items answer.
    answered: Ticket,
    /// Whether a person has moved the choice since the items came.
    is_picked: bool,
    /// A key that was pressed before the answer came: true for Tab, and false for Enter.
    pending_key: Option<bool>,
}

impl Suggestions {
    pub fn close(self) {
        self.typed.set(None);
        self.list.set(List { answered: self.ask(), ..List::default() });
        self.at.set(None);
    }

    pub fn follow_caret(self, input: &HtmlTextAreaElement) {
        let caret = input.selection_start().ok().flatten().unwrap_or(0);
        let typed = Typed::at(&input.value(), caret);
        let place = |typed: &Option<Typed>| typed.as_ref().map(|typed| (typed.sigil, typed.start));
        if place(&typed) != self.typed.with_untracked(place) {
            self.close();
        }
        self.typed.set(typed);
    }

    /// The id of the option that Enter would take.
    pub fn chosen(self) -> Option<String> {
        self.at.get().map(|at| format!("suggestion{at}"))
    }

    fn ask(self) -> Ticket {
        self.list.write_untracked().pending_key = None;
        self.requests.begin()
    }

    fn show_now(self, items: Vec<Completion>, note: String) {
        self.show(self.ask(), items, note);
    }

    /// Shows a request's answer, unless that to a later one is shown already.
    fn show(self, ticket: Ticket, items: Vec<Completion>, note: String) {
        let mut list = self.list.write();
        if ticket >= list.answered {
            // The choice stays on its file while a slow search adds more.
            let picked = self.at.get_untracked().and_then(|at| list.items.get(at));
            let picked = picked.filter(|_| ticket == list.answered && list.is_picked);
            let picked = items.iter().position(|item| Some(item) == picked);
            let first = self.typed.get_untracked().zip(items.first());
            let meant = first.filter(|(typed, first)| typed.clearly_means(first)).map(|_| 0);
            self.at.set(picked.or(meant));
            list.is_picked = picked.is_some();
            (list.items, list.note, list.answered) = (items, note, ticket);
        }
    }

    /// Acts on a key if it is meant for the list, and says whether it was.
    pub fn take_key(self, key: &str, input: &HtmlTextAreaElement) -> bool {
        let Some(typed) = self.typed.get_untracked() else { return false };
        let (list, at) = (self.list.read_untracked(), self.at.get_untracked());
        let (count, waits) = (list.items.len(), !self.requests.is(list.answered));
        let chosen = at.and_then(|at| list.items.get(at));
        let sends = chosen.is_none_or(|item| typed.is_whole_command(item));
        let is_picked = list.is_picked;
        drop(list);
        let pick = |index| {
            self.list.write_untracked().is_picked = true;
            self.at.set(Some(index % count));
        };
        match key {
            "Escape" => self.close(),
            "ArrowLeft" | "ArrowRight" | "Home" | "End" => {
                self.close();
                return false;
            }
            // What is listed fits fewer letters than were typed, and may be another file.
            "Enter" | "Tab" if waits && !is_picked => {
                self.list.write_untracked().pending_key = Some(key == "Tab");
            }
            "Enter" | "Tab" if count == 0 => return false,
            "Enter" if sends => return false,
            "Enter" | "Tab" => self.take(at.unwrap_or(0), key == "Tab", input),
            "ArrowDown" if count > 0 => pick(at.map_or(0, |at| at + 1)),
            "ArrowUp" if count > 0 => pick(at.unwrap_or(0) + count - 1),
            _ => return false,
        }
        true
    }

    fn take(self, index: usize, go_inside: bool, input: &HtmlTextAreaElement) {
        let item = self.list.read_untracked().items.get(index).cloned();
        let (Some(typed), Some(item)) = (self.typed.get_untracked(), item) else { return };
        let (text, back) = item.insertion(go_inside);
        browser::report(input.set_selection_range(typed.start, typed.end));
        browser::insert_text(&text);
        let caret = typed.start + completion::units(&text) - back;
        browser::report(input.set_selection_range(caret, caret));
        self.follow_caret(input);
    }

    /// Does what the key would have done, had the answer been there.
    fn flush_pending_key(self, page: Page, input: NodeRef<Textarea>) {
        let pending_key = self.list.write_untracked().pending_key.take();
        let Some(is_tab) = pending_key else { return };
        let Some(input) = input.get_untracked() else { return };
        if is_tab || self.at.get_untracked().is_some() {
            self.take(0, is_tab, &input);
        } else if !browser::has_keyboard_on_screen() {
            composer::submit(page);
        }
    }

    async fn search(
        self,
        page: Page,
        ticket: Ticket,
        conversation: ConversationId,
        query: String,
        input: NodeRef<Textarea>,
    ) {
        while self.requests.is(ticket) {
            let found = match api::mentions(conversation, query.clone()).await {
                Ok(found) => found,
                Err(refusal) => return self.show(ticket, Vec::new(), refusal.0.message),
            };
            let note = match found.paths.is_empty() {
                _ if found.searching => "Reading the folder…",
                _ if found.cut => {
                    "Only a part of this large folder was searched. Start with a subfolder/ to search there."
                }
                true => "No file matches.",
                false => "",
            };
            let items = found.paths.iter().map(|path| Completion::file(path)).collect();
            self.show(ticket, items, note.into());
            if self.requests.is(ticket) && !(found.searching && found.paths.is_empty()) {
                self.flush_pending_key(page, input);
            }
            if !found.searching {
                return;
            }
            browser::sleep(PAUSE).await;
        }
    }
}

pub fn view(page: Page, input: NodeRef<Textarea>) -> AnyView {
    let this = page.composer.suggestions;
    Effect::new(move || match (this.typed.get(), page.conversation_untracked()) {
        (Some(Typed { sigil: Sigil::File, query, .. }), Some(conversation)) => {
            spawn_local(this.search(page, this.ask(), conversation, query, input));
        }
        (Some(typed), _) => {
            let (items, hint) = typed.commands(&page.composer.settings.controls.read().commands);
            this.show_now(items, hint);
        }
        (None, _) => {}
    });
    Effect::new(move || {
        if let Some(option) = this.chosen().and_then(|id| document().get_element_by_id(&id)) {
            browser::reveal(&option);
        }
    });
    let option = move |(index, item): (usize, &Completion)| {
        let take = move |_| input.get_untracked().iter().for_each(|at| this.take(index, false, at));
        let selected = aria(this.at.get() == Some(index));
        view! {
            <div role="option" id=format!("suggestion{index}") aria-selected=selected on:click=take>
                <b>{printable(&item.name)}</b>
                <i>{printable(&item.hint)}</i>
                <small>{printable(&item.detail)}</small>
            </div>
        }
        .erased()
    };
    view! {
        // The box keeps the focus, and with it an on-screen keyboard.
        <div class="suggestions" on:mousedown=|press| press.prevent_default()>
            <div
                role="listbox" id="suggestions" aria-label="Suggestions" tabindex="0"
                hidden=move || this.list.read().items.is_empty()
            >
                {move || this.list.read().items.iter().enumerate().map(option).collect::<Vec<_>>()}
            </div>
            <div aria-live="polite">
                {move || {
                    let list = this.list.read();
                    let is_open = !list.items.is_empty() && this.at.get().is_none();
                    let note = if is_open && list.note.is_empty() { UNCHOSEN } else { &list.note };
                    (!note.is_empty()).then(|| paragraph(note))
                }}
            </div>
        </div>
    }
    .erased()
}
