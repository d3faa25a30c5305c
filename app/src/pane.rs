//! The pane beside a conversation. It is a sheet on a narrow screen, and its state is in the address.

use atlas_protocol::ConversationId;
use leptos::{ev, prelude::*};
use web_sys::Element;

use crate::{
    browser, changes,
    erase::Erase,
    files,
    inspector::{frames, stderr},
    page::Page,
    widgets::{Command, Icon, icon_button},
};

struct Tab {
    /// In the address.
    name: &'static str,
    label: &'static str,
    /// In menus and the palette.
    command: &'static str,
    /// Made anew for each conversation.
    view: fn(Page, ConversationId) -> AnyView,
}

/// A line here is all that a new tab needs.
const TABS: &[Tab] = &[
    Tab { name: "changes", label: "Changes", command: "Review changes", view: changes::view },
    Tab { name: "files", label: "Files", command: "Browse files", view: files::view },
    Tab { name: "frames", label: "Frames", command: "Inspect frames", view: frames::view },
    Tab { name: "stderr", label: "Stderr", command: "Inspect stderr", view: stderr::view },
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pane {
    open: bool,
    /// Kept while it is closed, so that it opens where it was.
    tab: usize,
    wide: bool,
}

impl Pane {
    pub fn of_query(query: &str) -> Self {
        let mut parts = query.trim_start_matches('?').split('&');
        let name = parts.clone().find_map(|part| part.strip_prefix("pane="));
        let tab = TABS.iter().position(|tab| Some(tab.name) == name);
        Self { open: tab.is_some(), tab: tab.unwrap_or(0), wide: parts.any(|part| part == "wide") }
    }

    pub fn query(self) -> String {
        match self.open {
            true => ["?pane=", TABS[self.tab].name, if self.wide { "&wide" } else { "" }].concat(),
            false => String::new(),
        }
    }

    pub fn closed(self) -> Self {
        Self { open: false, ..self }
    }
}

impl Page {
    pub fn pane_is_open(self) -> bool {
        self.pane.get().open && self.conversation().is_some()
    }
}

thread_local! {
    /// Where the focus returns when the pane closes.
    static OPENER: std::cell::Cell<Option<Element>> = const { std::cell::Cell::new(None) };
}

fn set(page: Page, pane: Pane) {
    let was_open = std::mem::replace(&mut *page.pane.write(), pane).open;
    page.show_pane_in_address();
    if pane.open && !was_open {
        page.screen.list_open.set(false);
        OPENER.set(document().active_element());
        request_animation_frame(|| browser::focus(browser::find(".pane [aria-selected=true]")));
    } else if !pane.open && browser::find(".pane:focus-within").is_some() {
        let opener = OPENER.take().filter(|it| it.is_connected() && it.tag_name() != "BODY");
        request_animation_frame(|| browser::focus(opener.or(browser::find("main"))));
    }
}

pub fn toggle(page: Page) {
    let pane = page.pane.get_untracked();
    set(page, Pane { open: !pane.open, ..pane });
}

fn choose(page: Page, tab: usize) {
    set(page, Pane { open: true, tab, ..page.pane.get_untracked() });
}

pub fn show(page: Page, name: &str) {
    TABS.iter().position(|tab| tab.name == name).inspect(|tab| choose(page, *tab));
}

fn widen(page: Page) {
    let pane = page.pane.get_untracked();
    set(page, Pane { open: true, wide: !pane.wide, ..pane });
}

pub fn tabs(page: Page) -> Vec<Command> {
    let command = |(index, tab): (_, &Tab)| Command::new(tab.command, move || choose(page, index));
    TABS.iter().enumerate().map(command).collect()
}

pub fn commands(page: Page) -> Vec<Command> {
    let own = vec![
        Command::new("Show or hide the side pane", move || toggle(page)).keys("I"),
        Command::new("Widen or narrow the side pane", move || widen(page)),
    ];
    if page.conversation_untracked().is_some() { [own, tabs(page)].concat() } else { Vec::new() }
}

pub fn view(page: Page) -> AnyView {
    let open = Memo::new(move |_| page.pane_is_open());
    (move || open.get().then(|| untrack(|| framed(page)))).erased()
}

fn framed(page: Page) -> AnyView {
    let chosen = Memo::new(move |_| page.pane.get().tab);
    let tab = |(index, tab): (_, &Tab)| {
        view! {
            <button
                type="button"
                role="tab"
                aria-selected=move || if chosen.get() == index { "true" } else { "false" }
                tabindex=move || if chosen.get() == index { "0" } else { "-1" }
                on:click=move |_| choose(page, index)
            >
                {tab.label}
            </button>
        }
        .erased()
    };
    let keydown = move |key: ev::KeyboardEvent| {
        let step = match &*key.key() {
            "ArrowRight" => 1,
            "ArrowLeft" => TABS.len() - 1,
            _ => return,
        };
        let next = (chosen.get_untracked() + step) % TABS.len();
        choose(page, next);
        browser::focus(browser::find(&format!(".pane [role=tab]:nth-of-type({})", next + 1)));
    };
    let content = move || {
        let (view, conversation) = (TABS[chosen.get()].view, page.conversation()?);
        Some(untrack(|| view(page, conversation)))
    };
    view! {
        <div
            class=move || if page.pane.get().wide { "pane wide" } else { "pane" }
            role=move || if page.pane_covers() { "dialog" } else { "complementary" }
            aria-modal=move || page.pane_covers().then_some("true")
            aria-label="Side pane"
        >
            <div class="bar">
                <div role="tablist" on:keydown=keydown>{TABS.iter().enumerate().map(tab).collect::<Vec<_>>()}</div>
                {icon_button(Icon::WIDEN, "Widen or narrow the pane", move || widen(page))}
                {icon_button(Icon::CLOSE, "Close the pane", move || toggle(page))}
            </div>
            <div role="tabpanel" aria-label=move || TABS[chosen.get()].label>{content}</div>
        </div>
    }
    .erased()
}

#[test]
fn the_address_holds_the_pane() {
    let pane = Pane { open: true, tab: 1, wide: true };
    assert_eq!(Pane::of_query(&pane.query()), pane);
    assert_eq!(Pane::of_query("?x=1&pane=nonsense"), Pane::default());
}
