//! An open conversation: the transcript, over a dock with notices, the queue and the message box.

mod composer;
mod draft;
mod notices;
mod queue;

use leptos::prelude::*;

use crate::{page::Page, stop, transcript};

#[derive(Clone, Copy, Default)]
pub struct Composer {}

pub fn view(page: Page, entries: String) -> AnyView {
    view! {
        <div class="conversation">
            {transcript::view(page, entries)}
            <div class="dock">
                <div class="tray">
                    <div>
                        {move || page.read(|status| notices::background(page, status))}
                        {queue::view(page)}
                        {notices::view(page)}
                        {move || stop::outcome(page)}
                        {page.error_notice()}
                    </div>
                </div>
                {composer::view(page)}
            </div>
        </div>
    }
    .into_any()
}
