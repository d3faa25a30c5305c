//! The pane beside a conversation. It is a sheet on a narrow screen, and its state is in the address.

use atlas_protocol::ConversationId;
use leptos::{ev, prelude::*};
use web_sys::Element;

use crate::{
    browser, changes,
    erase::Erase,
    files,
    history::Step,
    inspector::{frames, stderr},
    page::Page,
    widgets::{Command, Icon, aria, button, icon_button},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tab {
    #[default]
    Changes,
    Files,
    Frames,
    Stderr,
}

/// The tabs, in the order of their variants.
const TABS: [Tab; 4] = [Tab::Changes, Tab::Files, Tab::Frames, Tab::Stderr];

impl Tab {
    /// The tab's label, which in lower case is its name in the address, and the label of its command.
    fn labels(self) -> (&'static str, &'static str) {
        match self {
            Self::Changes => ("Changes", "Review changes"),
            Self::Files => ("Files", "Browse files"),
            Self::Frames => ("Frames", "Inspect frames"),
            Self::Stderr => ("Stderr", "Inspect stderr"),
        }
    }

    fn name(self) -> String {
        self.labels().0.to_ascii_lowercase()
    }

    /// The tab's content, which is made anew for each conversation.
    fn view(self, page: Page, conversation: ConversationId) -> AnyView {
        match self {
            Self::Changes => changes::view(page, conversation),
            Self::Files => files::view(page, conversation),
            Self::Frames => frames::view(page, conversation),
            Self::Stderr => stderr::view(page, conversation),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pane {
    pub open: bool,
    /// The chosen tab, which is kept while the pane is closed.
    tab: Tab,
    wide: bool,
}

/// What each tab shows, as the end of an address: a file and its line, or the changes' scope.
pub type Places = [String; TABS.len()];

/// What comes before the chosen tab's place in the address.
const AT: &str = "&at=";

impl Pane {
    fn of_query(query: &str) -> (Self, &str) {
        let (query, place) = query.split_once(AT).unwrap_or((query, ""));
        let mut parts = query.trim_start_matches('?').split('&');
        let name = parts.clone().find_map(|part| part.strip_prefix("pane="));
        let tab = TABS.into_iter().find(|tab| Some(&*tab.name()) == name);
        let wide = parts.any(|part| part == "wide");
        (Self { open: tab.is_some(), tab: tab.unwrap_or_default(), wide }, place)
    }

    fn query(self, place: &str) -> String {
        let (wide, at) =
            (if self.wide { "&wide" } else { "" }, if place.is_empty() { "" } else { AT });
        match self.open {
            true => ["?pane=", &self.tab.name(), wide, at, place].concat(),
            false => String::new(),
        }
    }

    pub fn closed(self) -> Self {
        Self { open: false, ..self }
    }
}

/// The pane's part of the address.
pub fn query(page: Page) -> String {
    let pane = page.pane.get_untracked();
    pane.query(&page.pane_places.read_untracked()[pane.tab as usize])
}

/// Gives the pane as the address has it, and takes over its tab's place.
pub fn read_address(page: Page) -> Pane {
    let query = location().search().unwrap_or_default();
    let (pane, place) = Pane::of_query(&query);
    if !pane.open {
        return page.pane.get_untracked().closed();
    }
    page.pane_places.write()[pane.tab as usize] = place.into();
    pane
}

impl Page {
    pub fn pane_is_open(self) -> bool {
        self.pane.get().open && self.conversation().is_some()
    }

    pub fn pane_place(self, tab: Tab) -> String {
        self.pane_places.read()[tab as usize].clone()
    }
}

thread_local! {
    /// Where the focus returns when the pane closes.
    static OPENER: std::cell::Cell<Option<Element>> = const { std::cell::Cell::new(None) };
}

/// Changes the pane and the address. `step` counts if it neither opens nor closes.
fn set(page: Page, pane: Pane, step: Step) {
    let was_open = page.pane.get_untracked().open;
    apply(page, pane);
    page.record_address(match (was_open, pane.open) {
        (false, true) => Step::Deeper,
        (true, false) => Step::Close,
        _ => step,
    });
}

/// Changes the pane, and moves the focus into it or back.
pub fn apply(page: Page, pane: Pane) {
    let was_open = std::mem::replace(&mut *page.pane.write(), pane).open;
    if pane.open && !was_open {
        page.screen.list_open.set(false);
        OPENER.set(document().active_element());
        browser::focus_soon(&[".pane [aria-selected=true]"]);
    } else if !pane.open && browser::find(".pane:focus-within").is_some() {
        let opener = OPENER.take().filter(|it| it.is_connected() && it.tag_name() != "BODY");
        request_animation_frame(|| browser::focus(opener.or(browser::find("main"))));
    }
}

pub fn toggle(page: Page) {
    let pane = page.pane.get_untracked();
    set(page, Pane { open: !pane.open, ..pane }, Step::Replace);
}

pub fn show(page: Page, tab: Tab) {
    set(page, Pane { open: true, tab, ..page.pane.get_untracked() }, Step::Replace);
}

/// Shows a tab at a place. Back leads to the one before.
pub fn show_at(page: Page, tab: Tab, place: String) {
    let before = query(page);
    let pane = Pane { open: true, tab, ..page.pane.get_untracked() };
    let step = if pane.query(&place) == before { Step::Replace } else { Step::Deeper };
    page.pane_places.write()[tab as usize] = place;
    set(page, pane, step);
}

fn widen(page: Page) {
    let pane = page.pane.get_untracked();
    set(page, Pane { open: true, wide: !pane.wide, ..pane }, Step::Replace);
}

pub fn tabs(page: Page) -> Vec<Command> {
    TABS.map(|tab| Command::new(tab.labels().1, move || show(page, tab))).into()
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
    let pane = move || match page.lazy.get() {
        Some(features) => untrack(|| (features.pane)(page)),
        None => view! {
            <aside class="pane" aria-label="Side pane">
                {page.lazy.placeholder()}
                {button("button quiet", "Close the pane", move || toggle(page))}
            </aside>
        }
        .erased(),
    };
    (move || open.get().then(pane)).erased()
}

/// The open pane: its bar, and the chosen tab.
pub fn open_view(page: Page) -> AnyView {
    let chosen = Memo::new(move |_| page.pane.get().tab);
    let tab = |tab: Tab| {
        view! {
            <button
                type="button"
                role="tab"
                aria-selected=move || aria(chosen.get() == tab)
                tabindex=move || if chosen.get() == tab { "0" } else { "-1" }
                on:click=move |_| show(page, tab)
            >
                {tab.labels().0}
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
        let next = (chosen.get_untracked() as usize + step) % TABS.len();
        show(page, TABS[next]);
        browser::focus(browser::find(&format!(".pane [role=tab]:nth-of-type({})", next + 1)));
    };
    let content = move || {
        let (tab, conversation) = (chosen.get(), page.conversation()?);
        Some(untrack(|| tab.view(page, conversation)))
    };
    view! {
        <div
            class=move || if page.pane.get().wide { "pane wide" } else { "pane" }
            role=move || if page.pane_covers() { "dialog" } else { "complementary" }
            aria-modal=move || page.pane_covers().then_some("true")
            aria-label="Side pane"
        >
            <div class="bar">
                <div role="tablist" on:keydown=keydown>{Vec::from(TABS.map(tab))}</div>
                {icon_button(Icon::WIDEN, "Widen or narrow the pane", move || widen(page))}
                {icon_button(Icon::CLOSE, "Close the pane", move || toggle(page))}
            </div>
            <div role="tabpanel" aria-label=move || chosen.get().labels().0>{content}</div>
        </div>
    }
    .erased()
}

#[test]
fn the_address_holds_the_pane() {
    let pane = Pane { open: true, tab: Tab::Files, wide: true };
    assert_eq!(Pane::of_query(&pane.query("a.rs&line=2")), (pane, "a.rs&line=2"));
    assert_eq!(Pane::of_query("?x=1&pane=nonsense"), (Pane::default(), ""));
}
