//! The dialogs that undo a turn, commit, and remove a worktree. Each acts on just what it showed.

use atlas_protocol::{ChangesAction, Conflicts, ConversationId, TurnId};
use leptos::{html::Div, prelude::*, task::spawn_local};
use web_sys::Element;

use super::{field, lines, selector};
use crate::{
    api::{self, ApiError, Part},
    browser::{self, all, first},
    page::Page,
    pane,
    widgets::{Dialog, dialog},
};

/// The name of the commit message as a draft.
pub const COMMIT_MESSAGE: &str = "commit";

fn values(fields: &Element, name: &str) -> Vec<String> {
    let selector = format!("[name={name}]:is(textarea, [type=hidden], :checked)");
    all(fields, &selector).map(|it| field(&it).value()).collect()
}

/// Opens a dialog with `text` over the fields that the server draws for `part`. On submission, `act`
/// gets the element that holds them.
fn ask(
    page: Page,
    conversation: ConversationId,
    part: Part,
    title: &str,
    text: String,
    verb: &str,
    act: impl AsyncFn(Element) -> Result<(), ApiError> + 'static,
) {
    let place = page.route.get_untracked();
    let content = move |dialog: Dialog| {
        let (root, is_commit) = (NodeRef::<Div>::new(), matches!(part, Part::Commit));
        let is_removal = matches!(part, Part::Worktree);
        let show_message = move || {
            let text = page.draft_in(conversation, COMMIT_MESSAGE);
            let fields = root.get_untracked()?;
            first(&fields, "textarea").inspect(|area| _ = browser::show_value(area, &text))
        };
        Effect::new(move || drop(show_message()));
        let load = move || {
            let request = api::changes_view(conversation, part.clone());
            async move {
                let answer = request.await;
                let Some(fields) = root.try_get_untracked().flatten() else { return };
                match &answer {
                    Ok(html) => fields.set_inner_html(&html.text),
                    Err(error) => fields.set_text_content(Some(&error.0.message)),
                }
                // The server discards nothing unasked, so a host that is away need not prevent this.
                if is_removal || answer.is_ok() {
                    browser::set_attribute(&fields, "data-ready", "");
                }
                browser::focus(untrack(show_message));
            }
        };
        spawn_local(load());
        let clicked = move |click: leptos::ev::MouseEvent| {
            lines::clicked(page, conversation, &click);
            browser::closest(&click, &selector(ChangesAction::TickAll))?;
            let boxes: Vec<_> = all(&browser::closest(&click, "section")?, "input").collect();
            let tick = boxes.iter().any(|it| !field(it).checked());
            boxes.iter().for_each(|it| field(it).set_checked(tick));
            Some(())
        };
        let typed = move |input: web_sys::Event| {
            if let Some(message) = browser::closest(&input, "textarea") {
                page.set_draft(conversation, COMMIT_MESSAGE, &field(&message).value());
            }
        };
        let submit = async move || {
            let Some(fields) = root.get_untracked() else { return Ok(()) };
            let outcome = act(fields.into()).await;
            // What was shown may be out of date. It is drawn before the refusal, which would
            // invite a tick that the drawing then wiped. A commit keeps its ticks for the next try.
            match &outcome {
                Err(error) if !dialog.is_open() => page.fail(place, error.0.clone()),
                Err(_) if !is_commit => load().await,
                _ => {}
            }
            outcome
        };
        let fields = view! {
            <p>{text}</p>
            <div class="fields" node_ref=root on:click=move |click| clicked(click).unwrap_or(()) on:input=typed></div>
        };
        let class = if is_removal { "button primary danger" } else { "button primary" };
        dialog.form(fields, class, verb, submit)
    };
    dialog("git", title, content);
}

pub fn undo(page: Page, conversation: ConversationId, turn: TurnId) {
    let (part, title) = (Part::Undo(turn), "Undo these changes?");
    ask(page, conversation, part, title, String::new(), "Undo", async move |fields| {
        let conflicts = Conflicts::from_name(&values(&fields, "conflicts").concat());
        api::undo(conversation, turn, values(&fields, "plan").concat(), conflicts).await?;
        if page.is_open(conversation) {
            page.toast("Undone.", None);
        }
        Ok(())
    });
}

pub fn commit(page: Page, conversation: ConversationId) {
    ask(page, conversation, Part::Commit, "Commit", String::new(), "Commit", async move |fields| {
        let (paths, message) = (values(&fields, "paths"), values(&fields, "message").concat());
        let output = api::commit(conversation, paths, message).await?.text;
        page.set_draft(conversation, COMMIT_MESSAGE, "");
        page.changes.set_git_output(conversation, output, false);
        if page.is_open(conversation) {
            pane::show(page, pane::Tab::Changes);
        }
        Ok(())
    });
}

pub fn remove_worktree(page: Page, conversation: ConversationId) {
    let text = "The transcript stays, but the conversation cannot go on without its folder.".into();
    let title = "Remove the worktree?";
    ask(page, conversation, Part::Worktree, title, text, "Remove", async move |fields| {
        api::remove_worktree(conversation, values(&fields, "discard").pop()).await
    });
}

/// Asks before deleting a conversation that was given a worktree. `delete` gets the yes to losing
/// the work in it, if that was ticked.
pub fn delete_with_worktree(
    page: Page,
    conversation: ConversationId,
    text: String,
    delete: impl AsyncFn(Option<String>) -> Result<(), ApiError> + 'static,
) {
    let title = "Delete the conversation?";
    ask(page, conversation, Part::Worktree, title, text, "Delete", async move |fields| {
        delete(values(&fields, "discard").pop()).await
    });
}
