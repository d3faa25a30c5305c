//! A choice of one among a few chips.

use leptos::prelude::*;

use crate::erase::Erase;

pub fn radio_group(legend: &'static str, radios: Vec<AnyView>, note: Option<AnyView>) -> AnyView {
    view! {
        <fieldset class="field">
            <legend>{legend}</legend>
            <div class="chips">{radios}</div>
            {note}
        </fieldset>
    }
    .erased()
}

pub fn radio(
    name: &'static str,
    label: String,
    chosen: Signal<bool>,
    choose: Box<dyn Fn()>,
) -> AnyView {
    let checked = move || chosen.try_get().unwrap_or(false);
    view! {
        <label class="chip">
            <input
                type="radio"
                name=name
                checked=checked
                prop:checked=checked
                on:change=move |_| choose()
            />
            {label}
        </label>
    }
    .erased()
}
