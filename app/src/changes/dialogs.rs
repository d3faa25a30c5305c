//! The dialogs that undo a turn, commit, and remove a worktree. Each acts on just what it showed.

use std::rc::Rc;

use atlas_protocol::{Conflicts, ConversationId, TurnId};
use futures::future::LocalBoxFuture;
use leptos::{html::Div, prelude::*, task::spawn_local};
use web_sys::Element;

use super::{field, lines};
use crate::{
    api::{self, ApiError, Part},
    browser::{self, all, first},
    erase::Erase,
    page::Page,
    widgets::{Action, Dialog, dialog},
};

type Outcome = LocalBoxFuture<'static, Result<(), ApiError>>;

struct GitDialog {
    title: &'static str,
    /// Stands over the fields.
    text: String,
    part: Part,
    verb: &'static str,
    danger: bool,
    /// Gets the element that holds the fields.
    act: Rc<dyn Fn(Element) -> Outcome>,
}

fn values(fields: &Element, name: &str) -> Vec<String> {
    let selector = format!("[name={name}]:is(textarea, [type=hidden], :checked)");
    all(fields, &selector).map(|it| field(&it).value()).collect()
}

pub fn message_key(conversation: ConversationId) -> String {
    format!("atlas.commit.{conversation}")
}

fn ask(page: Page, conversation: ConversationId, question: GitDialog) {
    let GitDialog { title, text, part, verb, danger, act } = question;
    let content = move |dialog: Dialog| {
        let (root, is_commit) = (NodeRef::<Div>::new(), matches!(part, Part::Commit));
        // The server discards nothing unasked, so a host that is away need not prevent a deletion.
        let is_optional = matches!(part, Part::Worktree);
        let load = move || {
            let request = api::changes_view(conversation, part.clone());
            async move {
                let answer = request.await;
                let Some(fields) = root.try_get_untracked().flatten() else { return };
                match &answer {
                    Ok(html) => fields.set_inner_html(&html.text),
                    Err(error) => fields.set_text_content(Some(&error.0.message)),
                }
                if is_optional || answer.is_ok() {
                    browser::report(fields.set_attribute("data-ready", ""));
                }
                if let Some(message) = first(&fields, "textarea") {
                    field(&message).set_value(&browser::stored(&message_key(conversation)));
                    browser::focus(Some(message));
                }
            }
        };
        spawn_local(load());
        let clicked = move |click: leptos::ev::MouseEvent| {
            lines::clicked(page, conversation, &click);
            browser::closest(&click, "[data-do=tick]")?;
            let boxes: Vec<_> = all(&browser::closest(&click, "section")?, "input").collect();
            let tick = boxes.iter().any(|it| !field(it).checked());
            boxes.iter().for_each(|it| field(it).set_checked(tick));
            Some(())
        };
        let typed = move |input: web_sys::Event| {
            if let Some(message) = browser::closest(&input, "textarea") {
                browser::store(&message_key(conversation), &field(&message).value());
            }
        };
        let submit = move || {
            let (acting, load) =
                (root.get_untracked().map(|fields| act(fields.into())), load.clone());
            Box::pin(async move {
                let outcome = match acting {
                    Some(acting) => acting.await,
                    None => Ok(()),
                };
                // What was shown may be out of date. It is drawn before the refusal, which would
                // invite a tick that the drawing then wiped. A commit keeps its ticks for the next try.
                if outcome.is_err() && !is_commit {
                    load().await;
                }
                page.changes.stale.notify();
                outcome
            }) as Outcome
        };
        let fields = view! {
            <p>{text}</p>
            <div class="fields" node_ref=root on:click=move |click| clicked(click).unwrap_or(()) on:input=typed></div>
        };
        let class = if danger { "button primary danger" } else { "button primary" };
        dialog.form(fields.erased(), class, verb, Box::new(submit))
    };
    dialog("git", title, Box::new(content));
}

pub fn undo(page: Page, conversation: ConversationId, turn: TurnId) {
    let act = move |fields: Element| {
        let conflicts = Conflicts::from_name(&values(&fields, "conflicts").concat());
        let request = api::undo(conversation, turn, values(&fields, "plan").concat(), conflicts);
        Box::pin(async move { request.await.map(|_| page.toast("Undone.", None)) }) as Outcome
    };
    let (title, part, act) = ("Undo these changes?", Part::Undo(turn), Rc::new(act));
    ask(
        page,
        conversation,
        GitDialog { title, text: String::new(), part, verb: "Undo", danger: false, act },
    );
}

pub fn commit(page: Page, conversation: ConversationId) {
    let act = move |fields: Element| {
        let request = api::commit(
            conversation,
            values(&fields, "paths"),
            values(&fields, "message").concat(),
        );
        Box::pin(async move {
            let said = request.await?.text;
            browser::store(&message_key(conversation), "");
            if page.is_open(conversation) {
                crate::pane::show(page, "changes");
                page.changes.git_output.set(Some((said, false)));
            }
            Ok(())
        }) as Outcome
    };
    let (title, part, act) = ("Commit", Part::Commit, Rc::new(act));
    ask(
        page,
        conversation,
        GitDialog { title, text: String::new(), part, verb: "Commit", danger: false, act },
    );
}

pub fn remove_worktree(page: Page, conversation: ConversationId) {
    let act = move |fields: Element| {
        Box::pin(api::remove_worktree(conversation, values(&fields, "discard").pop())) as Outcome
    };
    let text = "The transcript stays, but the conversation cannot go on without its folder.".into();
    let (title, part, act) = ("Remove the worktree?", Part::Worktree, Rc::new(act));
    ask(page, conversation, GitDialog { title, text, part, verb: "Remove", danger: true, act });
}

/// Asks before deleting a conversation that was given a worktree.
pub fn delete_with_worktree(
    page: Page,
    conversation: ConversationId,
    text: String,
    delete: Action,
) {
    let act = move |fields: Element| {
        let (discard, deleting) = (values(&fields, "discard").pop(), delete());
        Box::pin(async move {
            if discard.is_some() {
                api::remove_worktree(conversation, discard).await?;
            }
            deleting.await
        }) as Outcome
    };
    let (title, part, act) = ("Delete the conversation?", Part::Worktree, Rc::new(act));
    ask(page, conversation, GitDialog { title, text, part, verb: "Delete", danger: true, act });
}
