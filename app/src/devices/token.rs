//! Makes a named token, and shows it once.

use leptos::prelude::*;

use super::Logins;
use crate::{
    api, browser,
    erase::Erase,
    page::Page,
    widgets::{Dialog, command_line, copy_button, dialog, hint},
};

pub(super) fn open(page: Page, logins: Logins) {
    let form = |dialog: Dialog| {
        let name = RwSignal::new(String::new());
        let typed = move |input| name.set(event_target_value(&input));
        let field = view! {
            <label class="field">
                <span>"What is it for?"</span>
                <input required autofocus autocomplete="off" on:input=typed />
            </label>
        };
        let create = move || async move {
            let token = api::create_token(name.get_untracked()).await?.text;
            logins.load();
            // First, so that the focus returns to the list and not to a form that is gone.
            dialog.close();
            show(page, token);
            Ok(())
        };
        let create = Box::new(move || Box::pin(create()) as _);
        dialog.form(field.erased(), "button primary", "Create", create)
    };
    dialog("", "New token", Box::new(form));
}

fn show(page: Page, token: String) {
    let content = |dialog: Dialog| {
        view! {
            {hint("Copy it now: it is not shown again. Whoever has it can run commands as you.")}
            {command_line(&token)}
            <footer>
                {copy_button("button", "Copy", token)}
                {page.button("button primary", "Done", move || dialog.close())}
            </footer>
        }
        .erased()
    };
    dialog("secret", "Your new token", Box::new(content));
    browser::focus(browser::find(".secret footer button"));
}
