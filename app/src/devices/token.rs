//! Makes a named token, and shows it once.

use leptos::prelude::*;

use super::Logins;
use crate::{
    api, browser,
    widgets::{Dialog, button, command_line, copy_button, dialog, hint},
};

pub(super) fn open(logins: Logins) {
    let form = |dialog: Dialog| {
        let name = RwSignal::new(String::new());
        let typed = move |input| name.set(event_target_value(&input));
        let field = view! {
            <label class="field">
                <span>"What is it for?"</span>
                <input required autofocus autocomplete="off" on:input=typed />
            </label>
        };
        let create = async move || {
            let token = api::create_token(name.get_untracked()).await?.text;
            logins.refetch();
            // First, so that the focus returns to the list and not to a form that is gone.
            dialog.close();
            show(token);
            Ok(())
        };
        dialog.form(field, "button primary", "Create", create)
    };
    dialog("", "New token", form);
}

fn show(token: String) {
    let content = |dialog: Dialog| {
        view! {
            {hint("Copy it now: it is not shown again. Whoever has it can run commands as you.")}
            {command_line(&token)}
            <footer>
                {copy_button("button", "Copy", token)}
                {button("button primary", "Done", move || dialog.close())}
            </footer>
        }
    };
    dialog("secret", "Your new token", content);
    browser::focus(browser::find(".secret footer button"));
}
