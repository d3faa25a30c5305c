//! Durations and times, as a person reads them.

use atlas_protocol::{Html, html};

pub fn duration(milliseconds: i64) -> String {
    match milliseconds {
        ..10_000 => format!("{:.1} s", milliseconds.max(100) as f64 / 1e3),
        _ => atlas_protocol::duration_words(milliseconds / 1000),
    }
}

/// An empty `time` element. Only the page knows the reader's zone, so it writes the words.
pub fn time(milliseconds: i64) -> Html {
    html! { time data-at=(milliseconds) {} }
}
