//! Modal dialogs. The browser traps the focus in one, closes it on Escape and gives the focus back.

use std::{cell::Cell, rc::Rc};

use leptos::{ev, prelude::*};
use wasm_bindgen::JsCast;
use web_sys::HtmlDialogElement;

use super::{Icon, Tone, icon, notice, paragraph};
use crate::{api::ApiError, browser, erase::Erase, press};

/// An open dialog. Its content's signals and effects end when it closes.
#[derive(Clone, Copy)]
pub struct Dialog(StoredValue<HtmlDialogElement, LocalStorage>);

impl Dialog {
    /// Opens a dialog that holds only `content`, over any that are open.
    pub fn open(
        class: &str,
        name: &str,
        content: impl FnOnce(Self) -> AnyView,
    ) -> Option<HtmlDialogElement> {
        let element = browser::report(document().create_element("dialog"))?;
        let element: HtmlDialogElement = element.unchecked_into();
        element.set_class_name(class);
        browser::set_attribute(&element, "aria-label", name);
        // It has no parent, so it outlives the row or button that opened it.
        let owner = Owner::default();
        let dialog = || Self(StoredValue::new_local(element.clone()));
        let mut state = owner.with(|| untrack(|| content(dialog())).build());
        state.mount(&element, None);
        let (held, closed) = (Cell::new(Some((state, owner))), element.clone());
        browser::listen(&element, "close", move || {
            closed.remove();
            drop(held.take());
        });
        close_on_backdrop(&element);
        browser::report(document().body()?.append_child(&element));
        browser::report(element.show_modal());
        Some(element)
    }

    pub fn is_open(self) -> bool {
        self.0.try_get_value().is_some_and(|element| element.open())
    }

    /// Closes the dialog, if it is still open.
    pub fn close(self) {
        if let Some(element) = self.0.try_get_value() {
            element.close();
        }
    }

    pub fn close_button(self) -> impl IntoView {
        view! {
            <button type="button" class="icon-button" aria-label="Close" on:click=move |_| self.close()>
                {icon(Icon::CLOSE)}
            </button>
        }
    }

    /// A form of `fields` over Cancel and `verb`. It closes once `action` succeeds, or says why not.
    pub fn form(
        self,
        fields: impl IntoView,
        class: &'static str,
        verb: &str,
        action: impl AsyncFn() -> Result<(), ApiError> + 'static,
    ) -> AnyView {
        let action = Rc::new(action);
        let error = RwSignal::new(None::<String>);
        let submit = move |submit: ev::SubmitEvent| {
            submit.prevent_default();
            let action = action.clone();
            press::spawn(async move {
                match action().await {
                    Ok(()) => self.close(),
                    Err(refusal) => drop(error.try_set(Some(refusal.0.message))),
                }
            });
        };
        view! {
            <form on:submit=submit>
                {fields}
                {move || error.get().map(|message| notice(Tone::Danger, &message, None))}
                <footer>
                    <button type="button" class="button" autofocus on:click=move |_| self.close()>
                        "Cancel"
                    </button>
                    <button class=class>{verb.to_owned()}</button>
                </footer>
            </form>
        }
        .erased()
    }
}

/// Closes the dialog at a press on its backdrop. Its content fills it, so no other press has it as
/// its target.
fn close_on_backdrop(dialog: &HtmlDialogElement) {
    // A drag that selects text and ends outside is a click on the dialog too.
    let began_outside = Rc::new(Cell::new(false));
    for event in ["pointerdown", "click"] {
        let (target, began_outside) = (dialog.clone(), began_outside.clone());
        let listener = move |press: web_sys::Event| {
            let outside = press.target().as_ref() == Some(target.as_ref());
            if began_outside.replace(outside) && outside && event == "click" {
                target.close();
            }
        };
        browser::on(dialog, event, listener);
    }
}

/// Opens a dialog with a heading and a close button. `class` is added to its body.
pub fn dialog<V: IntoView>(class: &'static str, title: &str, content: impl FnOnce(Dialog) -> V) {
    let framed = |dialog: Dialog| {
        view! {
            <header>
                <h2>{title.to_owned()}</h2>
                {dialog.close_button()}
            </header>
            <div class=class>{content(dialog).erased()}</div>
        }
        .erased()
    };
    Dialog::open("dialog", title, framed);
}

/// Asks before something that cannot be undone.
pub fn confirm(
    title: &str,
    text: &str,
    verb: &str,
    action: impl AsyncFn() -> Result<(), ApiError> + 'static,
) {
    let form = |dialog: Dialog| dialog.form(paragraph(text), "button primary danger", verb, action);
    dialog("", title, form);
}
