//! One field of a form, as the control that fits its schema.

use atlas_protocol::{Html, html, html::printable};
use serde_json::Value;

use crate::reading::{Field, items, text};

/// The most options that are radio buttons. More are a menu.
const MOST_RADIOS: usize = 8;
/// The longest text that gets a single line.
const SHORT_TEXT: u64 = 200;

/// The attributes that every kind of control has.
struct Control<'a> {
    name: Html,
    required: Option<&'static str>,
    /// The id of the hint that describes it.
    hint: Option<&'a str>,
}

pub fn draw(id: &str, field: &Field) -> Html {
    let Field { name, title, description, required, options, schema } = field;
    let kind = text(&schema["type"]);
    let is_required = *required && kind != "boolean";
    let title = html! {
        (printable(title))
        @if is_required { span class="required" aria-hidden="true" {} }
    };
    let words = format!("{description} {}", bounds(schema));
    let control = Control {
        // Without the prefix, a field named `closest` would hide that method of its form.
        name: html! { ":" (printable(name)) },
        required: flag(is_required && kind != "array"),
        hint: (!words.trim().is_empty()).then_some(id),
    };
    let hint = html! { @if control.hint.is_some() { small id=(id) { (printable(words.trim())) } } };
    let labelled =
        |input: Html| html! { div class="ask" { label { span { (title) } (input) } (hint) } };
    match kind {
        "boolean" => html! {
            div class="ask" {
                label class="option" { (checkbox(schema, &control)) span { (title) } }
                (hint)
            }
        },
        "string" if options.len() > MOST_RADIOS => labelled(menu(field, &control)),
        "string" | "array" if !options.is_empty() => html! {
            fieldset class="ask" aria-describedby=[control.hint] {
                legend { (title) }
                (hint)
                (boxes(field, if kind == "array" { "checkbox" } else { "radio" }, &control))
            }
        },
        "string" | "number" | "integer" => labelled(input(schema, &control)),
        _ => html! {
            div class="ask" { span { (title) } small { "Atlas cannot show a field of this kind." } }
        },
    }
}

/// The value of a boolean attribute.
fn flag(is_set: bool) -> Option<&'static str> {
    is_set.then_some("")
}

fn is_default(field: &Field, value: &str) -> bool {
    let default = &field.schema["default"];
    default == value || items(default).iter().any(|default| default == value)
}

fn checkbox(schema: &Value, Control { name, hint, .. }: &Control) -> Html {
    let checked = flag(schema["default"] == true);
    html! { input type="checkbox" value="true" name=(name) aria-describedby=[hint] checked=[checked]; }
        .self_closed()
}

fn menu(field: &Field, Control { name, required, hint }: &Control) -> Html {
    html! {
        select name=(name) required=[required] aria-describedby=[hint] {
            option value="" { "Choose…" }
            @for it in &field.options {
                option value=(printable(&it.value)) selected=[flag(is_default(field, &it.value))] {
                    (printable(&it.title))
                }
            }
        }
    }
}

fn boxes(field: &Field, kind: &str, Control { name, required, .. }: &Control) -> Html {
    let input = |value: &str| {
        html! {
            input type=(kind) value=(printable(value)) name=(name) required=[required]
                checked=[flag(is_default(field, value))];
        }
    };
    html! {
        @for it in &field.options {
            label class="option" {
                (input(&it.value).self_closed())
                span {
                    (printable(&it.title))
                    @if !it.description.is_empty() { " " small { (printable(&it.description)) } }
                }
            }
        }
    }
}

/// The control for a text or a number. A pattern is left to the server: a browser would anchor it,
/// and JSON Schema does not.
fn input(schema: &Value, Control { name, required, hint }: &Control) -> Html {
    let default = match &schema["default"] {
        Value::Number(number) => html! { (number) },
        other => printable(text(other)),
    };
    let is_long = default.contains('\n') || schema["maxLength"].as_u64() > Some(SHORT_TEXT);
    let (kind, step) = match (text(&schema["type"]), text(&schema["format"])) {
        ("integer", _) => ("number", None),
        ("number", _) => ("number", Some("any")),
        (_, "email") => ("email", None),
        (_, "uri") => ("url", None),
        (_, "date") => ("date", None),
        (_, "date-time") => ("datetime-local", Some("any")),
        // A browser drops a line break that comes right after the tag.
        _ if is_long => {
            return html! {
                textarea rows="4" name=(name) required=[required] aria-describedby=[hint] {
                    "\n" (default)
                }
            };
        }
        _ => ("text", None),
    };
    let off = (kind == "text").then_some("off");
    // The page puts a time's default in the reader's zone.
    let is_time = kind == "datetime-local";
    html! {
        input type=(kind) step=[step] autocomplete=[off] autocapitalize=[off]
            data-default=[is_time.then_some(&default)] value=[(!is_time).then_some(&default)]
            name=(name) required=[required] aria-describedby=[hint]
            min=[schema["minimum"].as_number()] max=[schema["maximum"].as_number()];
    }
    .self_closed()
}

/// The schema's limits in words.
fn bounds(schema: &Value) -> String {
    let pairs = [
        ("minimum", "maximum", ""),
        ("minLength", "maxLength", " characters"),
        ("minItems", "maxItems", " of these"),
    ];
    let words = |(least, most, unit): (&str, &str, &str)| {
        Some(match (schema[least].as_number(), schema[most].as_number()) {
            (Some(least), Some(most)) => format!("From {least} to {most}{unit}."),
            (Some(least), None) => format!("At least {least}{unit}."),
            (None, most) => format!("At most {}{unit}.", most?),
        })
    };
    pairs.into_iter().find_map(words).unwrap_or_default()
}
