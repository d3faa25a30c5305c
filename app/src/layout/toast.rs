//! A passing word on what has just been done, with a way to take it back.

use std::time::Duration;

use leptos::prelude::*;

use crate::{
    erase::Erase,
    latest::Latest,
    page::Page,
    widgets::{Command, button},
};

const SHOWN_FOR: Duration = Duration::from_secs(8);

#[derive(Clone, Copy, Default)]
pub struct Toast {
    shown: RwSignal<Option<(&'static str, Option<Command>)>>,
    timers: Latest,
}

impl Page {
    pub fn toast(self, text: &'static str, action: Option<Command>) {
        let Toast { shown, timers } = self.toast;
        shown.set(Some((text, action)));
        let ticket = timers.begin();
        let hide = move || {
            if timers.is(ticket) {
                shown.set(None);
            }
        };
        set_timeout(hide, SHOWN_FOR);
    }
}

pub fn view(page: Page) -> AnyView {
    let shown = page.toast.shown;
    let content = move || {
        let (text, action) = shown.get()?;
        let action = action.map(|action| {
            button("button quiet", &action.label.clone(), move || {
                shown.set(None);
                action.run();
            })
        });
        Some(view! { <p>{text}</p>{action} }.erased())
    };
    view! { <div class="toast" aria-live="polite">{content}</div> }.erased()
}
