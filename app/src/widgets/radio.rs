//! A choice of one among a few chips.

use std::{rc::Rc, sync::Arc};

use leptos::prelude::*;

use crate::erase::Erase;

/// A group of radio buttons. Each option is a value and its label.
pub fn radio_group(
    legend: &'static str,
    options: Vec<(String, String)>,
    chosen: Arc<dyn Fn() -> Option<String> + Send + Sync>,
    choose: Rc<dyn Fn(String)>,
    note: Option<AnyView>,
) -> AnyView {
    let radio = |(value, label): (String, String)| {
        let (own, chosen, choose) = (value.clone(), chosen.clone(), choose.clone());
        let checked = move || chosen().as_ref() == Some(&own);
        view! {
            <label class="chip">
                <input
                    type="radio" name=legend checked=checked.clone() prop:checked=checked
                    on:change=move |_| choose(value.clone())
                />
                {label}
            </label>
        }
        .erased()
    };
    let radios: Vec<_> = options.into_iter().map(radio).collect();
    view! {
        <fieldset class="field"><legend>{legend}</legend><div class="chips">{radios}</div>{note}</fieldset>
    }
    .erased()
}
