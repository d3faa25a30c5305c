//! What rendered Markdown needs of the page: its diagrams' pictures, and the way to a footnote.

use atlas_protocol::Error;
use gloo_net::http::Request;
use leptos::{prelude::*, task::spawn_local};
use web_sys::Element;

use super::cut::text_of;
use crate::{
    api::Text,
    browser::{self, all, around, attribute, first, report, set_attribute},
    page::Page,
};

const UNDRAWN: &str = ".drawing:not([data-asked])";

pub fn watch(page: Page) {
    // The style sheet animates a drawing that is new. So none is searched for after each chunk.
    browser::on(&window(), "animationstart", |start| {
        browser::closest(&start, UNDRAWN).into_iter().for_each(draw);
    });
    browser::find(".log").iter().flat_map(|log| all(log, UNDRAWN)).for_each(draw);
    browser::on(&window(), "click", move |click| {
        if let Some(note) = browser::closest(&click, ".note-link").and_then(|link| footnote(&link))
        {
            page.transcript.scroll_to_entry(&note);
            browser::focus(Some(note));
        }
    });
}

fn footnote(link: &Element) -> Option<Element> {
    let label = attribute(link, "data-note");
    all(&around(link, ".entry")?, ".footnote").find(|note| attribute(note, "data-note") == label)
}

/// Shows a diagram's picture and folds its source, or says beside the source why there is none. Only
/// attributes change, since patches count on the nodes.
fn draw(drawing: Element) {
    set_attribute(&drawing, "data-asked", "");
    let parts = drawing.previous_element_sibling().zip(drawing.first_element_child());
    let Some((source, image)) = parts else { return };
    let text = first(&source, "code").and_then(|code| code.text_content()).unwrap_or_default();
    spawn_local(async move {
        let body = serde_json::to_string(&Text { text }).unwrap_or_default();
        let request = Request::post("/api/diagram").header("content-type", "application/json");
        let sent = async { request.body(body)?.send().await };
        let failure = || Error::unavailable("Atlas did not send the picture. Reload to try again.");
        match text_of(sent.await, failure).await {
            Ok(address) => {
                set_attribute(&image, "src", &address);
                set_attribute(&drawing, "tabindex", "0");
                report(source.remove_attribute("open"));
            }
            Err(error) => set_attribute(&drawing, "data-problem", &error.message),
        }
    });
}
