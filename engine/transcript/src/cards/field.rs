//! One field of a form, as the control that fits its schema.

use serde_json::Value;

use crate::{
    html::escape,
    reading::{Field, items, text},
};

/// More options to choose one from are a menu.
const MOST_RADIOS: usize = 8;
/// A text that may be longer than this gets several lines.
const SHORT_TEXT: u64 = 200;

pub fn draw(id: &str, field: &Field) -> String {
    let Field { name, title, description, required, options, schema } = field;
    let kind = text(&schema["type"]);
    let is_required = *required && kind != "boolean";
    let star =
        if is_required { r#"<span class="required" aria-hidden="true"></span>"# } else { "" };
    let title = escape(title) + star;
    let hint = [escape(description), bounds(schema)].join(" ");
    let (hint, described) = match hint.trim() {
        "" => Default::default(),
        hint => {
            (format!(r#"<small id="{id}">{hint}</small>"#), format!(r#" aria-describedby="{id}""#))
        }
    };
    // Without the prefix, a field named `closest` would hide that method of its form.
    let named =
        format!(r#" name=":{}"{}"#, escape(name), flag("required", is_required && kind != "array"));
    let labelled = |control: String| {
        format!(r#"<div class="ask"><label><span>{title}</span>{control}</label>{hint}</div>"#)
    };
    match kind {
        "boolean" => format!(
            r#"<div class="ask"><label class="option"><input type="checkbox" value="true"{named}{described}{}/><span>{title}</span></label>{hint}</div>"#,
            flag("checked", schema["default"] == true)
        ),
        "string" if options.len() > MOST_RADIOS => {
            labelled(format!("<select{named}{described}>{}</select>", menu(field)))
        }
        "string" | "array" if !options.is_empty() => format!(
            r#"<fieldset class="ask"{described}><legend>{title}</legend>{hint}{}</fieldset>"#,
            boxes(field, if kind == "array" { "checkbox" } else { "radio" }, &named)
        ),
        "string" | "number" | "integer" => labelled(input(schema, &(named + &described))),
        _ => format!(
            r#"<div class="ask"><span>{title}</span><small>Atlas cannot show a field of this kind.</small></div>"#
        ),
    }
}

fn flag(name: &str, is_set: bool) -> String {
    if is_set { format!(r#" {name}="""#) } else { String::new() }
}

fn is_default(field: &Field, value: &str) -> bool {
    let default = &field.schema["default"];
    default == value || items(default).iter().any(|default| default == value)
}

fn menu(field: &Field) -> String {
    let options = field.options.iter().map(|option| {
        let selected = flag("selected", is_default(field, &option.value));
        let (value, title) = (escape(&option.value), escape(&option.title));
        format!(r#"<option value="{value}"{selected}>{title}</option>"#)
    });
    r#"<option value="">Choose…</option>"#.to_owned() + &options.collect::<String>()
}

fn boxes(field: &Field, kind: &str, named: &str) -> String {
    let options = field.options.iter().map(|option| {
        let checked = flag("checked", is_default(field, &option.value));
        let [value, title, about] = [&option.value, &option.title, &option.description].map(|it| escape(it));
        let about = if about.is_empty() { about } else { format!(" <small>{about}</small>") };
        format!(
            r#"<label class="option"><input type="{kind}" value="{value}"{named}{checked}/><span>{title}{about}</span></label>"#
        )
    });
    options.collect()
}

/// A pattern is left to the server: a browser would anchor it, and JSON Schema does not.
fn input(schema: &Value, attributes: &str) -> String {
    let default = match &schema["default"] {
        Value::Number(number) => number.to_string(),
        other => escape(text(other)),
    };
    let limits = [("min", "minimum"), ("max", "maximum")];
    let limit = |(name, key)| Some(format!(r#" {name}="{}""#, schema.get(key)?.as_number()?));
    let attributes =
        attributes.to_owned() + &limits.into_iter().filter_map(limit).collect::<String>();
    let is_long = default.contains('\n') || schema["maxLength"].as_u64() > Some(SHORT_TEXT);
    let kind = match (text(&schema["type"]), text(&schema["format"])) {
        ("integer", _) => r#""number""#,
        ("number", _) => r#""number" step="any""#,
        (_, "email") => r#""email""#,
        (_, "uri") => r#""url""#,
        (_, "date") => r#""date""#,
        // The page puts the default in the reader's zone.
        (_, "date-time") => {
            return format!(
                r#"<input type="datetime-local" step="any" data-default="{default}"{attributes}/>"#
            );
        }
        // A browser drops a line break that comes right after the tag.
        _ if is_long => return format!("<textarea rows=\"4\"{attributes}>\n{default}</textarea>"),
        _ => r#""text" autocomplete="off" autocapitalize="off""#,
    };
    format!(r#"<input type={kind} value="{default}"{attributes}/>"#)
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
