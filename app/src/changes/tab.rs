//! The tab. It is drawn anew whenever the files may have changed, around what the reader has open.

use atlas_protocol::{ChangesAction, ConversationId};
use leptos::{ev, html::Div, prelude::*, task::spawn_local};
use web_sys::Element;

use super::{GitOutput, comments, dialogs, field, lines, selector, show};
use crate::{
    api::{self, Part},
    browser::{self, all, attribute, first},
    erase::Erase,
    folder_watch,
    latest::Latest,
    page::Page,
    pane, press,
    route::Route,
    widgets::{Icon, Tone, aria, button, icon_button, notice},
};

const FIRST_FILES: usize = 300;

#[derive(Clone, Copy)]
struct Tab {
    page: Page,
    conversation: ConversationId,
    root: NodeRef<Div>,
    most: RwSignal<usize>,
    requests: Latest,
    loading: RwSignal<bool>,
    /// Why the last refresh failed.
    error: RwSignal<Option<String>>,
    /// The scope and the HTML on screen.
    shown: StoredValue<(String, String)>,
}

impl Tab {
    fn scope(self) -> String {
        self.page.pane_place(pane::Tab::Changes)
    }

    fn refresh(self) {
        let (scope, ticket) = (self.scope(), self.requests.begin());
        let part = Part::Files {
            turn: scope.parse().ok(),
            uncommitted: scope == "uncommitted",
            most: self.most.get(),
        };
        self.loading.set(true);
        spawn_local(async move {
            let answer = api::changes_view(self.conversation, part).await;
            if !self.requests.is(ticket) {
                return;
            }
            self.loading.set(false);
            self.error.set(answer.as_ref().err().map(|error| error.0.message.clone()));
            if let Ok(html) = answer {
                self.draw(scope, html.text.into_string());
                self.retry_lines();
            }
        });
    }

    /// Fetches the lines of the files that show an error in their place.
    fn retry_lines(self) {
        let Some(root) = self.root.get_untracked() else { return };
        let failed = all(&root, "details[open] > .patch:not(:empty, :has(*))");
        for file in failed.filter_map(|patch| patch.parent_element()) {
            lines::load(self.page, self.conversation, file);
        }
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
        let name = |file: &Element| attribute(file, "data-file");
        let earlier: Vec<_> = earlier.map(|it| (name(&it), it.client_height(), it)).collect();
        root.set_inner_html(&html);
        self.shown.set_value((scope, html));
        let sides = |file: &Element| attribute(file, "data-old") + &attribute(file, "data-new");
        for file in all(&root, if earlier.is_empty() { "details[data-unfold]" } else { "details" })
        {
            let own = name(&file);
            let open = match earlier.iter().find(|(name, ..)| *name == own) {
                Some((.., old)) if sides(old) == sides(&file) => {
                    browser::report(file.replace_with_with_node_1(old));
                    continue;
                }
                Some((_, height, old)) => {
                    // It keeps its room while its new lines load, so that the view does not jump.
                    browser::set_pixels(&file, "--earlier-height", f64::from(*height));
                    old.has_attribute("open")
                }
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
        let Self { page, conversation, .. } = self;
        page.changes.set_git_output(conversation, "Pushing…".into(), false);
        press::spawn(async move {
            match api::push(conversation).await {
                Ok(said) => page.changes.set_git_output(conversation, said.text, false),
                // Nobody might open the tab again, and a failure must not go unseen.
                Err(error) if self.loading.is_disposed() => {
                    page.fail(Route::Conversation(conversation), error.0)
                }
                Err(error) => page.changes.set_git_output(conversation, error.0.message, true),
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
    let (root, requests, loading, error, shown) = Default::default();
    let most = RwSignal::new(FIRST_FILES);
    let tab = Tab { page, conversation, root, most, requests, loading, error, shown };
    let (changes, stale) = (page.changes, folder_watch::watch(page, loading));
    Effect::new(move || {
        stale.track();
        changes.stale.track();
        // This view may hear of a switch before it ends.
        if page.is_open(conversation) {
            tab.refresh();
        }
    });
    on_cleanup(move || changes.clear_git_output(conversation));
    let failure = move || {
        let again = button("button", "Try again", move || changes.stale.notify());
        error.get().map(|message| notice(Tone::Danger, &message, Some(again)))
    };
    let said = move || {
        let own = changes.git_outputs.get().into_iter().find(|it| it.conversation == conversation);
        let GitOutput { text, has_failed, .. } = own?;
        let dismiss =
            icon_button(Icon::CLOSE, "Dismiss", move || changes.clear_git_output(conversation));
        Some(notice(if has_failed { Tone::Danger } else { Tone::Plain }, &text, Some(dismiss)))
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
        {failure}
        {said}
    }
    .erased()
}
