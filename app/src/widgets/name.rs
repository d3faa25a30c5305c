//! The dialog that renames something.

use leptos::{html::Input, prelude::*};

use super::{Dialog, dialog};
use crate::api::ApiError;

/// Asks for a name of at most `longest` characters in place of `current`, and gives it to `rename`.
pub fn ask_name(
    title: &str,
    label: &'static str,
    current: &str,
    longest: usize,
    rename: impl AsyncFn(String) -> Result<(), ApiError> + 'static,
) {
    let current = current.to_owned();
    let form = move |dialog: Dialog| {
        let input = NodeRef::<Input>::new();
        input.on_load(|input| input.select());
        let field = view! {
            <label class="field">
                <span>{label}</span>
                <input node_ref=input value=current maxlength=longest.to_string() required autofocus />
            </label>
        };
        let typed = move || input.get_untracked().map(|input| input.value()).unwrap_or_default();
        dialog.form(field, "button primary", "Rename", async move || rename(typed()).await)
    };
    dialog("", title, form);
}
