//! The screen, and what an on-screen keyboard leaves of it.

use leptos::prelude::{document, window};

use super::{listen, report, set_pixels};

pub fn matches_media(query: &str) -> bool {
    report(window().match_media(query)).flatten().is_some_and(|media| media.matches())
}

/// Keeps the page inside the part of the screen that an on-screen keyboard leaves free.
pub fn fit_viewport() {
    let (Some(viewport), Some(body)) = (window().visual_viewport(), document().body()) else {
        return;
    };
    for event in ["resize", "scroll"] {
        let (seen, body) = (viewport.clone(), body.clone());
        listen(&viewport, event, move || {
            // A pinch shrinks the visual viewport too, and must magnify the page as it is.
            if seen.scale() < 1.01 {
                set_pixels(&body, "--height", seen.height());
                set_pixels(&body, "--top", seen.offset_top());
            }
        });
    }
}

pub fn has_keyboard_on_screen() -> bool {
    /// The least height of a keyboard: more than the bar that an iPad shows for a hardware one.
    const LEAST_HEIGHT: f64 = 150.0;
    let parts = window().visual_viewport().zip(document().document_element());
    parts.is_some_and(|(seen, page)| {
        f64::from(page.client_height()) - seen.height() * seen.scale() > LEAST_HEIGHT
    })
}
