//! The pieces of markup that files and changes are both drawn with.

use atlas_transcript::escape_exactly;

pub fn icon(outline: &str) -> String {
    format!(
        r#"<svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d="{outline}"/></svg>"#
    )
}

/// An attribute's value that reads back exactly, whatever control characters a name holds.
pub fn attribute(value: &str) -> String {
    let write = |c: char| match c {
        '\0'..' ' | '"' | '&' | '<' | '>' => format!("&#{};", u32::from(c)),
        _ => c.into(),
    };
    value.chars().map(write).collect()
}

/// A name on one line, with nothing in it that hides or reorders text.
pub fn name(name: &str) -> String {
    escape_exactly(name).replace('\n', "␊")
}
