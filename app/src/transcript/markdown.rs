//! What rendered Markdown needs of the page: its diagrams' pictures, and the way to a footnote.

use std::time::Duration;

use atlas_protocol::Error;
use leptos::{prelude::*, task::spawn_local};
use web_sys::Element;

use crate::{
    api::{self, Text},
    browser::{self, all, around, attribute, first, report, set_attribute},
    page::Page,
    retry,
};

const UNDRAWN: &str = ".drawing:not([data-asked])";
/// The time between two tries for a picture. A page may have many.
const PAUSE: Duration = Duration::from_secs(2);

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
        let request = async || {
            if !drawing.is_connected() {
                return Err(Error::conflict("The diagram has left the page.").into());
            }
            let reply = api::post("/api/diagram", body.clone()).await;
            reply.inspect_err(|error| set_attribute(&drawing, "data-problem", &error.0.message))
        };
        if let Ok(address) = retry::while_unavailable(PAUSE, request).await {
            set_attribute(&image, "src", &address);
            set_attribute(&drawing, "tabindex", "0");
            report(drawing.remove_attribute("data-problem"));
            report(source.remove_attribute("open"));
        }
    });
}
