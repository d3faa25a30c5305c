//! Loading what an entry has cut short.

use atlas_protocol::Error;
use gloo_net::http::Request;
use web_sys::Element;

use crate::{api::ApiError, browser::report, page::Page};

pub fn show_more(page: Page, button: Element) {
    page.spawn_request(load_more(button));
}

/// Loads the next part of what was cut, into the element before the button.
pub async fn load_more(button: Element) -> Result<(), ApiError> {
    let (Some(url), Some(loaded)) =
        (button.get_attribute("data-url"), button.previous_element_sibling())
    else {
        return Ok(());
    };
    let reached = |loaded: &Element| loaded.last_element_child()?.get_attribute("data-to");
    let (before, to) = (reached(&loaded), button.get_attribute("data-to").unwrap_or_default());
    let from = before.clone().or(button.get_attribute("data-from")).unwrap_or_default();
    let html = fetch(&format!("{url}?from={from}&to={to}")).await?;
    // A second press may have asked for the same.
    if reached(&loaded) == before {
        report(loaded.insert_adjacent_html("beforeend", &html));
        button.set_text_content(Some("Cut short. Show more"));
        report(button.toggle_attribute_with_force("hidden", reached(&loaded) == Some(to)));
    }
    Ok(())
}

pub async fn fetch(url: &str) -> Result<String, ApiError> {
    let unreachable = || Error::unavailable("Atlas did not send the text. Try again.");
    let response = Request::get(url).send().await.map_err(|_| unreachable())?;
    let text = response.text().await.map_err(|_| unreachable())?;
    match response.ok() {
        true => Ok(text),
        false => Err(serde_json::from_str(&text).unwrap_or_else(|_| unreachable()).into()),
    }
}
