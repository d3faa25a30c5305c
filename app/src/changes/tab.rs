//! The tab. It is drawn anew whenever the files may have changed, around what the reader has open.

use atlas_protocol::{ChangesAction, ConversationId};
use leptos::{ev, html::Div, prelude::*, task::spawn_local};
use web_sys::Element;

use super::{comments, dialogs, field, lines, selector, show};
use crate::{
    api::{self, Part},
    browser::{self, all, attribute, first},
    erase::Erase,
    latest::Latest,
    page::Page,
    press,
    widgets::{Icon, Tone, aria, icon_button, notice},
};

const FIRST_FILES: usize = 300;

#[derive(Clone, Copy)]
struct Tab {
    page: Page,
    conversation: ConversationId,
    root: NodeRef<Div>,
    most: RwSignal<usize>,
    requests: Latest,
    /// The scope and the HTML on screen.
    shown: StoredValue<(String, String)>,
}

impl Tab {
    fn scope(self) -> String {
        let chosen = self.page.changes.scope.get().filter(|(of, _)| *of == self.conversation);
        chosen.map(|(_, scope)| scope).unwrap_or_default()
    }

    fn refresh(self) {
        let (scope, ticket) = (self.scope(), self.requests.begin());
        let part = Part::Files {
            turn: scope.parse().ok(),
            uncommitted: scope == "uncommitted",
            most: self.most.get(),
        };
        spawn_local(async move {
            let answer = api::changes_view(self.conversation, part).await;
            match answer {
                _ if !self.requests.is(ticket) => {}
                Ok(html) => self.draw(scope, html.text.into_string()).unwrap_or(()),
                Err(error) => self.page.changes.git_output.set(Some((error.0.message, true))),
            }
        });
    }

    fn draw(self, scope: String, html: String) -> Option<()> {
        let (root, (old_scope, old_html)) = (self.root.get_untracked()?, self.shown.get_value());
        // Leaving the comment brings this to run again.
        if html == old_html || first(&root, ".comment textarea:focus").is_some() {
            return None;
        }
        let same = scope == old_scope;
        let earlier = all(&root, "details[open], details[data-unfold]").filter(|_| same);
        let top = first(&root, ".review").filter(|_| same).map_or(0, |list| list.scroll_top());
        let focused = first(&root, ":focus");
        root.set_inner_html(&html);
        self.shown.set_value((scope, html));
        let name = |file: &Element| attribute(file, "data-file");
        let sides = |file: &Element| attribute(file, "data-old") + &attribute(file, "data-new");
        let earlier: Vec<_> = earlier.map(|file| (name(&file), file)).collect();
        for file in all(&root, if earlier.is_empty() { "details[data-unfold]" } else { "details" })
        {
            let own = name(&file);
            let open = match earlier.iter().find(|(name, _)| *name == own) {
                Some((_, old)) if sides(old) == sides(&file) => {
                    browser::report(file.replace_with_with_node_1(old));
                    continue;
                }
                Some((_, old)) => old.has_attribute("open"),
                None => file.has_attribute("data-unfold"),
            };
            if open {
                browser::set_attribute(&file, "open", "");
                lines::load(self.page, self.conversation, file);
            }
        }
        first(&root, ".review").inspect(|list| list.set_scroll_top(top));
        mark_split(&root);
        let focused = focused?;
        let twin = first(&root, &format!("[data-do='{}']", attribute(&focused, "data-do")));
        browser::focus(Some(focused).filter(|it| it.is_connected()).or(twin));
        Some(())
    }

    fn clicked(self, click: &ev::MouseEvent) -> Option<()> {
        let Self { page, conversation, .. } = self;
        lines::clicked(page, conversation, click);
        let button = browser::closest(click, "button[data-do]").or_else(|| lines::tapped(click))?;
        match ChangesAction::from_name(&attribute(&button, "data-do"))? {
            ChangesAction::Comment => comments::open(page, &button),
            ChangesAction::CloseComment => self.leave_comment(&button, false),
            ChangesAction::RemoveComment => self.leave_comment(&button, true),
            ChangesAction::Refresh => page.changes.stale.notify(),
            ChangesAction::ShowMore => self.most.update(|most| *most *= 4),
            ChangesAction::ShowAll => show(page, String::new()),
            ChangesAction::Undo => {
                dialogs::undo(page, conversation, untrack(|| self.scope()).parse().ok()?)
            }
            ChangesAction::Commit => dialogs::commit(page, conversation),
            ChangesAction::RemoveWorktree => dialogs::remove_worktree(page, conversation),
            ChangesAction::Push => self.push(),
            ChangesAction::Split => {
                let root: Element = self.root.get_untracked()?.into();
                lines::toggle_split();
                mark_split(&root);
                all(&root, "details:not([open]) > .patch")
                    .for_each(|patch| patch.set_inner_html(""));
                all(&root, "details[open]").for_each(|file| lines::load(page, conversation, file));
            }
            ChangesAction::Scope | ChangesAction::WholeFile | ChangesAction::TickAll => {}
        }
        Some(())
    }

    fn leave_comment(self, inside: &Element, remove: bool) {
        comments::close(self.page, inside, remove);
        self.page.changes.stale.notify();
    }

    fn keydown(self, key: &ev::KeyboardEvent) {
        lines::keydown(key);
        let leaves =
            key.key() == "Escape" || key.key() == "Enter" && (key.ctrl_key() || key.meta_key());
        if let Some(area) =
            browser::closest(key, "textarea").filter(|_| leaves && !browser::is_composing(key))
        {
            key.stop_propagation();
            key.prevent_default();
            self.leave_comment(&area, false);
        }
    }

    fn push(self) {
        let changes = self.page.changes;
        changes.git_output.set(Some(("Pushing…".into(), false)));
        press::spawn(async move {
            let said = match api::push(self.conversation).await {
                Ok(said) => (said.text, false),
                Err(error) => (error.0.message, true),
            };
            if self.page.is_open(self.conversation) {
                changes.git_output.set(Some(said));
                changes.stale.notify();
            }
        });
    }
}

fn mark_split(root: &Element) {
    if let Some(button) = first(root, &selector(ChangesAction::Split)) {
        browser::set_attribute(&button, "aria-pressed", aria(lines::is_split()));
    }
}

pub fn view(page: Page, conversation: ConversationId) -> AnyView {
    let (root, requests, shown) = Default::default();
    let tab = Tab { page, conversation, root, most: RwSignal::new(FIRST_FILES), requests, shown };
    let changes = page.changes;
    let latest = Memo::new(move |_| page.with_status(|status| status.latest));
    Effect::new(move || {
        // A memo that is tracked but never read never runs.
        latest.with(|_| ());
        changes.stale.track();
        if page.screen.visible.get() {
            tab.refresh();
        }
    });
    on_cleanup(move || changes.git_output.set(None));
    let said = move || {
        let (text, failed) = changes.git_output.get()?;
        let dismiss = icon_button(Icon::CLOSE, "Dismiss", move || {
            changes.git_output.set(None);
            changes.stale.notify();
        });
        Some(notice(if failed { Tone::Danger } else { Tone::Plain }, &text, Some(dismiss)))
    };
    let input = move |input: web_sys::Event| match browser::closest(&input, "select") {
        Some(select) => show(page, field(&select).value()),
        None => comments::typed(page, &event_target(&input)).unwrap_or(()),
    };
    view! {
        <div
            class="changes" node_ref=root on:input=input
            on:click=move |click| tab.clicked(&click).unwrap_or(())
            on:keydown=move |key| tab.keydown(&key)
        ></div>
        {said}
    }
    .erased()
}
