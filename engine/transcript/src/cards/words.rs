//! Sizes, durations and times, as a person reads them.

pub fn size(bytes: u64) -> String {
    match bytes {
        ..1000 => format!("{bytes} B"),
        1000..999_500 => format!("{:.0} KB", bytes as f64 / 1e3),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}

pub fn duration(milliseconds: i64) -> String {
    match milliseconds {
        ..10_000 => format!("{:.1} s", milliseconds.max(100) as f64 / 1e3),
        _ => atlas_protocol::duration_words(milliseconds / 1000),
    }
}

/// Only the page knows the reader's zone, so it writes the words.
pub fn time(milliseconds: i64) -> String {
    format!(r#"<time data-at="{milliseconds}"></time>"#)
}
