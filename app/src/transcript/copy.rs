//! Copying an entry's text, or the link to a turn.

use std::time::Duration;

use leptos::prelude::*;
use web_sys::Element;

use super::cut::fetch;
use crate::{
    browser::{self, first, report},
    page::Page,
};

const CONFIRMATION: Duration = Duration::from_millis(1500);

/// Copies an entry's text. It is fetched if the server rendered it from Markdown or cut it short.
pub fn text(page: Page, button: Element) {
    let shown = button.next_element_sibling();
    let gap = shown.as_ref().and_then(|shown| first(shown, ".cut"));
    let Some(url) = gap.as_ref().unwrap_or(&button).get_attribute("data-url") else {
        let text = shown.and_then(|shown| shown.text_content()).unwrap_or_default();
        // With its last line break, a command would run as it is pasted.
        put(page, button, text.trim_end_matches('\n'));
        return;
    };
    let state = page.transcript.state;
    let waiting = state.write_value().uncopied.take();
    if let Some((_, text)) = waiting.filter(|(from, _)| *from == url) {
        put(page, button, &text);
        return;
    }
    page.spawn_request(async move {
        let text = fetch(&url).await?;
        if !put(page, button, &text) {
            state.write_value().uncopied = Some((url, text));
        }
        Ok(())
    });
}

pub fn link(page: Page, link: Element) {
    let address = location().origin().unwrap_or_default();
    let address = address + &link.get_attribute("href").unwrap_or_default();
    put(page, link, &address);
}

/// Copies text, and shows on the button whether that worked. Safari lets a page copy only during a
/// press, so after a fetch it takes a second one.
fn put(page: Page, button: Element, text: &str) -> bool {
    let (copied, announcement) = (browser::copy(text), page.transcript.announcement);
    let words = if copied { "Copied" } else { "Press again to copy" };
    browser::set_attribute(&button, "data-said", words);
    announcement.set(words.into());
    if copied {
        let forget = move || {
            report(button.remove_attribute("data-said"));
            announcement.set(String::new());
        };
        set_timeout(forget, CONFIRMATION);
    }
    copied
}
