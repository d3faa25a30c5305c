//! The parser's errors without the values that they quote, any of which may be a misplaced secret.

use clap::{
    Error,
    error::{ContextKind, ContextValue},
};

const HIDDEN: &str = "…";
/// The longest text that is quoted as a name. It is longer than any flag or subcommand.
const LONGEST_NAME: usize = 20;

pub fn without_values(mut error: Error) -> Error {
    use clap::error::ErrorKind::{InvalidSubcommand, UnknownArgument};
    let quoted = match error.kind() {
        InvalidSubcommand => ContextKind::InvalidSubcommand,
        UnknownArgument => ContextKind::InvalidArg,
        _ => ContextKind::InvalidValue,
    };
    let Some(ContextValue::String(text)) = error.get(quoted) else { return error };
    // A mistyped name is the place of its error.
    let is_name = quoted != ContextKind::InvalidValue
        && text.len() <= LONGEST_NAME
        && text.chars().all(|c| c.is_ascii_lowercase() || c == '-');
    if !text.is_empty() && !is_name {
        error.insert(quoted, ContextValue::String(HIDDEN.into()));
        error.remove(ContextKind::Suggested);
    }
    error
}
