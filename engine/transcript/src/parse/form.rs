//! The answer to a form, in words.

use atlas_acp::{Answer, Field, FieldKind, Form};
use atlas_protocol::{FormAction, abridged};

const VALUE_BYTES: usize = 64 << 10;

/// The outcome of a form, as a state and in words.
pub fn form_decision(form: &Form, answer: &Answer) -> (&'static str, &'static str) {
    match answer.action {
        Some(FormAction::Accept) if form.visit.is_some() => ("allowed", "Opened"),
        Some(FormAction::Accept) => ("allowed", "Answered"),
        Some(FormAction::Decline) => ("rejected", "Declined"),
        Some(FormAction::Cancel) => ("withdrawn", "Cancelled"),
        None => ("withdrawn", "Request withdrawn"),
    }
}

/// The title of each field that was filled in, and its value in the words that were offered.
pub fn form_answers<'a>(form: &'a Form, answer: &Answer) -> Vec<(&'a str, String)> {
    let given =
        |field: &'a Field| Some((&*field.title, words(field, answer.values.get(&field.name)?)));
    form.fields.iter().filter_map(given).collect()
}

fn words(field: &Field, values: &[String]) -> String {
    let title = |value: &String| {
        let option = field.options.iter().find(|option| option.value == *value);
        abridged(option.map_or(value, |option| &option.title), VALUE_BYTES)
    };
    match (field.kind, values) {
        (_, []) => "None".into(),
        (FieldKind::Boolean, [value]) => if value == "true" { "Yes" } else { "No" }.into(),
        _ => values.iter().map(title).collect::<Vec<_>>().join(", "),
    }
}
