//! The log. The server renders its entries, and Leptos never looks inside it.

pub mod copy;
pub mod cut;
pub mod fields;
pub mod markdown;
mod matches;
mod patch;
pub mod pins;
mod progress;
pub mod reason;
pub mod requests;
mod scroll;
mod times;
mod typed;
pub mod window;

use atlas_protocol::{Entry, Html, Patch, Pins, Screen, Seq};
use leptos::{ev, html::Div, prelude::*};
pub use matches::fragment;
pub use pins::commands;
use wasm_bindgen::{JsCast, JsValue};
use web_sys::Element;
pub use window::seek;

use crate::{
    browser::{self, first},
    erase::Erase,
    latest::Latest,
    page::Page,
    widgets::button,
};

#[derive(Clone, Copy, Default)]
pub struct Transcript {
    log: NodeRef<Div>,
    scroller: NodeRef<Div>,
    has_entries: RwSignal<bool>,
    /// Whether there are entries before the first one held, and after the last.
    older: RwSignal<bool>,
    newer: RwSignal<bool>,
    /// Whether the reader has left the bottom, so that the view stays where it is.
    detached: RwSignal<bool>,
    /// Whether the open request, and the plan, are out of sight.
    request_away: RwSignal<bool>,
    plan_away: RwSignal<bool>,
    /// Whether a request has only just come or gone, so that a press may not have been meant for
    /// it.
    click_guard: RwSignal<bool>,
    click_guard_timers: Latest,
    /// The fetches of entries. Replacing the entries makes one obsolete too.
    fetches: Latest,
    pins: RwSignal<Pins>,
    /// The trigger for when entries have been added.
    pub inserted: Trigger,
    /// The latest event in words, for a screen reader, which is not read the log as it grows.
    announcement: RwSignal<String>,
    scroll_request: RwSignal<Option<ScrollRequest>>,
    /// The entry that the reader was last taken to.
    sought: RwSignal<Option<Seq>>,
    /// The trigger for each update that changes the entries.
    pub patched: Trigger,
    /// The trigger for when a request's fields have been typed in, or may have been drawn.
    fields_changed: Trigger,
    state: StoredValue<State>,
}

/// A move of the view that needs the whole page, and so is left to an effect.
#[derive(Clone, Copy)]
enum ScrollRequest {
    Seek,
    ReturnToEnd,
}

#[derive(Default)]
struct State {
    /// Whether the conversation's first screen has come.
    opened: bool,
    /// The patches that wait while entries are fetched.
    held: Option<Vec<Patch>>,
    /// The texts to mark in the sought entry, as the address spells them.
    matched: String,
    last_top: i32,
    /// The first entry in sight, and how far down the column it stood.
    anchor: Option<(Seq, f64)>,
    /// An address, and the text from it that the browser would not copy so long after the press.
    uncopied: Option<(String, String)>,
}

impl Transcript {
    pub fn clear(self) {
        self.state.write_value().opened = false;
        self.pins.set(Pins::default());
        self.sought.set(None);
        self.replace(Vec::new(), false, false);
        set(self.detached, false);
    }

    /// Applies an update, without reading the layout. The first one finds no log yet: its entries
    /// come as markup.
    pub fn apply(self, screen: Option<Screen>, patches: &[Patch]) -> Result<(), JsValue> {
        let log = self.log.get_untracked();
        let draws = screen.is_some() || patches.iter().any(|it| matches!(it, Patch::Put(_)));
        let focused = log.as_ref().filter(|_| draws).and_then(|log| first(log, "form :focus"));
        if let Some(screen) = screen {
            self.replace(screen.entries, screen.older, false);
            set(self.detached, false);
            if !std::mem::replace(&mut self.state.write_value().opened, true) {
                self.scroll_request.set(Some(ScrollRequest::Seek));
            }
        }
        if let Some(held) = &mut self.state.write_value().held {
            held.extend_from_slice(patches);
            return Ok(());
        }
        if !patches.is_empty() {
            self.patched.notify();
        }
        for change in patches {
            match (change, &log) {
                (Patch::Pins(pins), _) => self.pins.set(pins.clone()),
                (Patch::Gap, Some(log)) => self.skip_gap(log),
                (_, Some(log)) => patch::apply(log, change, !self.newer.get_untracked())?,
                _ => {}
            }
            // Any request moves the buttons of the one before it, not only the oldest open one.
            if let (Patch::Put(entry), Some(_)) = (change, &log)
                && patch::find(entry.id).is_some_and(|it| it.class_list().contains("request"))
            {
                self.guard_clicks();
            }
        }
        if draws {
            self.after_insert();
            browser::focus(focused.filter(|it| Some(it) != document().active_element().as_ref()));
        }
        Ok(())
    }

    fn replace(self, entries: Vec<Entry>, older: bool, newer: bool) {
        self.fetches.begin();
        self.state.update_value(|state| (state.held, state.anchor) = (None, None));
        set(self.older, older);
        set(self.newer, newer);
        if let Some(log) = self.log.get_untracked() {
            log.set_inner_html(&markup(entries));
            self.after_insert();
        }
    }

    /// Completes newly added entries, and drops those that are too many.
    fn after_insert(self) {
        if let Some(log) = self.log.get_untracked() {
            set(self.has_entries, log.first_element_child().is_some());
            self.complete_entries(&log);
            self.trim(&log);
            self.fields_changed.notify();
        }
    }

    /// Adds to new entries what only this page knows.
    fn complete_entries(self, log: &Element) {
        typed::restore(log);
        times::localize(log);
        self.inserted.notify();
    }
}

fn set(flag: RwSignal<bool>, value: bool) {
    if flag.get_untracked() != value {
        flag.set(value);
    }
}

fn markup(entries: Vec<Entry>) -> Html {
    entries.into_iter().map(|entry| entry.html).collect()
}

pub fn view(page: Page, entries: Html) -> AnyView {
    let transcript = page.transcript;
    transcript.has_entries.set(!entries.is_empty());
    Effect::new(move || {
        untrack(|| {
            transcript.after_insert();
            transcript.take_over_scrolling();
        })
    });
    Effect::new(move || {
        transcript.scroll_request.track();
        let scroll_request = transcript.scroll_request.write_untracked().take();
        match scroll_request {
            Some(ScrollRequest::Seek) => untrack(|| seek(page)),
            Some(ScrollRequest::ReturnToEnd) => page.feed.switch(page.conversation_untracked()),
            None => {}
        }
    });
    pins::watch(page);
    let more = move |shown: RwSignal<bool>, class, label, direction| {
        let load = move || page.lazy.run(move |it| (it.load_entries)(page, direction));
        move || shown.get().then(|| button(class, label, load))
    };
    let scrolled = move |_| {
        if let Some(direction) = transcript.scrolled() {
            page.lazy.if_loaded(|it| (it.load_entries)(page, direction));
        }
    };
    view! {
        <div class="reader" class:click-guard=move || transcript.click_guard.get()>
            <div class="scroller" node_ref=transcript.scroller on:scroll=scrolled>
                <div class="column">
                    {more(transcript.older, "button quiet earlier", "Show earlier", window::Direction::Older)}
                    <fieldset
                        disabled=move || !page.hydrated.get()
                        on:click=move |click| clicked(page, &click)
                        on:input=move |input| typed::keep(transcript, &input)
                        on:submit=move |submit| requests::submitted(page, &submit)
                    >
                        <div
                            class="log"
                            role="log"
                            aria-label="Transcript"
                            aria-live="off"
                            node_ref=transcript.log
                            inner_html=entries.into_string()
                        ></div>
                    </fieldset>
                    <div class="foot">
                        {more(transcript.newer, "button quiet later", "Show later", window::Direction::Newer)}
                        {progress::view(page)}
                    </div>
                    {move || invitation(page)}
                </div>
            </div>
            {page.lazy.view(move |it| (it.pins)(page))}
        </div>
    }
    .erased()
}

/// Follows the address's fragment, and the keys that answer a request.
pub fn listen(page: Page) {
    browser::listen(&window(), "hashchange", move || seek(page));
    browser::on(&window(), "keydown", move |key| requests::key_pressed(page, key.unchecked_ref()));
}

fn invitation(page: Page) -> Option<AnyView> {
    if page.status.read().is_none() {
        return Some(view! { <div class="blank loading"><p>"Loading…"</p></div> }.erased());
    }
    let text = page.with_status(|status| {
        let unused = status.latest.is_none() && status.queue.is_empty();
        unused
            .then(|| format!("Tell {} what to do in {}.", status.agent, page.folder_label(status)))
    })?;
    // An adopted or forked conversation has a history, though it has had no turn. A page that
    // hydrates learns of that only from its log, so the element is there either way.
    let hidden = move || page.transcript.has_entries.get();
    let invitation =
        view! { <div class="blank" hidden=hidden><h2>"Ready when you are"</h2><p>{text}</p></div> };
    Some(invitation.erased())
}

fn clicked(page: Page, click: &ev::MouseEvent) {
    let on = |selector| browser::closest(click, selector);
    if let Some(choice) = on(".choices > :not([type=submit])") {
        requests::chosen(page, &choice, click);
    } else if let Some(button) = on(".copy") {
        page.lazy.run(move |it| (it.copy_entry)(page, button));
    } else if let Some(link) = on(".link").filter(|_| !click.ctrl_key() && !click.meta_key()) {
        click.prevent_default();
        page.lazy.run(move |it| (it.copy_link)(page, link));
    } else if let Some(opener) = on("summary, button.cut") {
        // What the reader unfolds must stay under the pointer.
        page.transcript.detach();
        if opener.has_attribute("data-url") {
            page.lazy.run(move |it| (it.show_more)(page, opener));
        }
    }
}
