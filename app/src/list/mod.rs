//! The list at the side: the user's conversations by project, each with its live state.

mod actions;
pub mod attention;
pub mod groups;
mod lines;
mod redraw;

use std::time::Duration;

pub use actions::{ActionTarget, HEADER_MENU, commands, header_menu, row_menu};
use atlas_protocol::{ConversationId, List, Status, Summary};
use groups::{Heading, OpenRow};
use leptos::{ev, html::Div, prelude::*};
use lines::{Line, LineContext};
use web_sys::Element;

use crate::{
    browser,
    erase::Erase,
    page::Page,
    palette,
    widgets::{Icon, brand, button, distinct_name, hint, icon, icon_button, menu_button, rove},
};

const FOLDED: &str = "atlas.folded";

#[derive(Clone, Copy, Default)]
pub struct ListState {
    /// Whether the archived conversations are shown instead of the others.
    archive: RwSignal<bool>,
    /// The ids of the folded headings, each followed by a space.
    folded: RwSignal<String>,
    /// The trigger that tells the rows that a minute has passed.
    aged: Trigger,
    /// The urgent heading under which the open conversation stood when it was opened.
    held: StoredValue<Option<Heading<'static>>>,
}

pub fn view(page: Page) -> AnyView {
    let ListState { archive, folded, aged, .. } = page.list;
    let holder = NodeRef::<Div>::new();
    Effect::new(move || {
        folded.set(browser::stored(FOLDED));
        set_interval(move || aged.notify(), Duration::from_secs(60));
    });
    // The open conversation's row is scrolled to once, as soon as it is there.
    Effect::new(move |revealed: Option<Option<Element>>| {
        aged.track();
        let Some(holder) = holder.get().filter(|_| page.screen.visible.get()) else {
            return revealed.flatten();
        };
        browser::report(with_lines(page, |lines| redraw::redraw(&holder, lines)));
        let open = browser::first(&holder, "[aria-current=page]");
        if open != revealed.flatten() {
            open.iter().for_each(browser::reveal);
        }
        open
    });
    // The server's lines go in as markup, which hydration leaves alone for `redraw` to take over.
    let to_html = |lines: &[Line]| lines.iter().map(|line| line.view().to_html()).collect();
    let markup: String = match cfg!(feature = "ssr") {
        true => untrack(|| with_lines(page, to_html)),
        false => String::new(),
    };
    let ending = Memo::new(move |_| {
        let (list, archive) = (page.listing.read(), archive.get());
        let more = if archive { list.more_archived } else { list.more };
        (more, list.conversations.iter().all(|row| row.archived != archive), archive)
    });
    let end = move || match ending.get() {
        (true, ..) => button("button quiet", "Show older", move || show_older(page)),
        (_, true, true) => hint("Nothing is archived."),
        (_, true, false) => hint("No conversations yet."),
        _ => ().erased(),
    };
    let top = move || {
        if archive.get() {
            let back = move || show_archive(page, false);
            return button("button back", "Back from the archive", back);
        }
        view! { <a class="button" href="/" data-route>{icon(Icon::PLUS)}"New conversation"</a> }
            .erased()
    };
    let keydown = move |key: ev::KeyboardEvent| {
        if let Some(holder) = holder.get_untracked() {
            rove(&holder, "a, .fold", &key);
        }
    };
    let sheet = move || page.screen.list_covers();
    let settings = move |anchor| page.lazy.run(move |it| (it.settings_menu)(page, &anchor));
    view! {
        <div
            class="list"
            role=move || if sheet() { "dialog" } else { "complementary" }
            aria-modal=move || sheet().then_some("true")
            aria-label="Conversations"
            inert=move || page.pane_covers()
        >
            <div class="bar">
                {brand()}
                {icon_button(Icon::LEFT_PANE, "Hide conversations", move || page.show_list(false))}
            </div>
            {top}
            <nav aria-label="Conversations">
                <fieldset
                    disabled=move || !page.hydrated.get()
                    on:click=move |click| clicked(page, &click)
                    on:keydown=keydown
                >
                    <div node_ref=holder inner_html=markup></div>
                </fieldset>
                {end}
            </nav>
            <footer>
                <span>{page.user.get_value()}</span>
                {icon_button(Icon::ARCHIVE, "Archived conversations", move || {
                    show_archive(page, !archive.get_untracked());
                })}
                {icon_button(Icon::DEVICES, "Devices", move || page.lazy.run(|it| (it.open_devices)()))}
                {menu_button(Icon::SLIDERS, palette::SETTINGS_MENU, settings)}
            </footer>
        </div>
    }
    .erased()
}

fn with_lines<T>(page: Page, read: impl FnOnce(&[Line]) -> T) -> T {
    let (list, folded) = (page.listing.read(), page.list.folded.read());
    let (open, projects) = (page.conversation(), &projects(&list));
    let context = LineContext { open, folded: &folded, now: browser::now(), projects };
    read(&lines::lines(&groups::groups(&list, page.list.archive.get(), page.open_row()), &context))
}

fn projects(list: &List) -> Vec<&str> {
    list.conversations.iter().map(|row| &*row.project).collect()
}

impl Page {
    /// The name that tells a project from the others in the list.
    pub fn project_name(self, path: &str) -> String {
        distinct_name(path, &projects(&self.listing.read())).into()
    }

    /// The words for where a conversation works.
    pub fn folder_label(self, status: &Status) -> String {
        self.project_name(&status.project)
            + if status.cwd == status.project { "" } else { " (worktree)" }
    }

    /// Keeps the row of the conversation that was just opened under its present heading.
    pub fn hold_row(self) {
        let row = untrack(|| self.row(self.conversation()?));
        self.list.held.set_value(row.as_ref().and_then(Heading::urgent));
    }

    fn open_row(self) -> OpenRow {
        Some((self.conversation()?, self.list.held.get_value()))
    }

    /// A conversation's row, unless it is older than the list reaches.
    pub fn row(self, id: ConversationId) -> Option<Summary> {
        self.listing.read().conversations.iter().find(|row| row.id == id).cloned()
    }
}

fn clicked(page: Page, click: &ev::MouseEvent) {
    let Some(button) = browser::closest(click, "button") else { return };
    let row = |name| untrack(|| page.row(button.get_attribute(name)?.parse().ok()?));
    if let Some(row) = row("data-menu") {
        page.lazy.run(move |it| (it.row_menu)(page, &button, &row));
    } else if let Some(row) = row("data-like") {
        actions::start_like(page, row);
    } else if let Some(id) = button.get_attribute("data-fold").map(|id| id + " ") {
        let mut folded = page.list.folded.write();
        *folded = if folded.contains(&id) { folded.replace(&id, "") } else { id + &folded };
        browser::store(FOLDED, &folded);
    }
}

fn show_archive(page: Page, archive: bool) {
    page.list.archive.set(archive);
    page.feed.adjust(|cursor| cursor.depth.archived = archive.into());
    page.enter_list();
}

fn show_older(page: Page) {
    let archive = page.list.archive.get_untracked();
    page.feed.adjust(|cursor| {
        let pages = if archive { &mut cursor.depth.archived } else { &mut cursor.depth.older };
        *pages = pages.saturating_add(1);
    });
}
