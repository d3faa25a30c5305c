//! One field of a form, as the control that fits its schema.

use atlas_acp::{Bounds, Field, FieldKind, TextFormat};
use atlas_protocol::{Html, html, html::printable};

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
    let Field { name, title, description, required, options, .. } = field;
    let kind = field.kind;
    let has_previews = options.iter().any(|option| !option.preview.is_empty());
    let is_required = *required && kind != FieldKind::Boolean;
    let title = html! {
        (printable(title))
        @if is_required { span class="required" aria-hidden="true" {} }
    };
    let words = format!("{description} {}", bounds(field));
    let control = Control {
        // Without the prefix, a field named `closest` would hide that method of its form.
        name: html! { ":" (printable(name)) },
        required: flag(is_required && kind != FieldKind::List),
        hint: (!words.trim().is_empty()).then_some(id),
    };
    let hint = html! { @if control.hint.is_some() { small id=(id) { (printable(words.trim())) } } };
    let labelled =
        |input: Html| html! { div class="ask" { label { span { (title) } (input) } (hint) } };
    match kind {
        FieldKind::Boolean => html! {
            div class="ask" {
                label class="option" { (checkbox(field, &control)) span { (title) } }
                (hint)
            }
        },
        FieldKind::Text(_) if options.len() > MOST_RADIOS && !has_previews => {
            labelled(menu(field, &control))
        }
        FieldKind::Text(_) | FieldKind::List if !options.is_empty() => html! {
            fieldset class="ask" aria-describedby=[control.hint] {
                legend { (title) }
                (hint)
                (boxes(field, if kind == FieldKind::List { "checkbox" } else { "radio" }, &control))
            }
        },
        FieldKind::Text(_) | FieldKind::Number | FieldKind::Integer => {
            labelled(input(field, &control))
        }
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
    field.default.iter().any(|default| default == value)
}

fn checkbox(field: &Field, Control { name, hint, .. }: &Control) -> Html {
    let checked = flag(is_default(field, "true"));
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
            @if !it.preview.is_empty() { pre class="preview" { code { (printable(&it.preview)) } } }
        }
    }
}

/// The control for a text or a number. A pattern is left to the server: a browser would anchor it,
/// and JSON Schema does not.
fn input(field: &Field, Control { name, required, hint }: &Control) -> Html {
    let default = printable(field.default.first().map_or("", |default| default));
    let longest = field.length.most.as_ref().and_then(|most| most.as_u64());
    let is_long = default.contains('\n') || longest > Some(SHORT_TEXT);
    let (kind, step) = match field.kind {
        FieldKind::Integer => ("number", None),
        FieldKind::Number => ("number", Some("any")),
        FieldKind::Text(TextFormat::Email) => ("email", None),
        FieldKind::Text(TextFormat::Uri) => ("url", None),
        FieldKind::Text(TextFormat::Date) => ("date", None),
        FieldKind::Text(TextFormat::DateTime) => ("datetime-local", Some("any")),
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
            min=[field.range.least.as_ref()] max=[field.range.most.as_ref()];
    }
    .self_closed()
}

/// The field's limits in words.
fn bounds(field: &Field) -> String {
    let pairs = [(&field.range, ""), (&field.length, " characters"), (&field.count, " of these")];
    let words = |(bounds, unit): (&Bounds, &str)| {
        Some(match (bounds.least.as_ref(), bounds.most.as_ref()) {
            (Some(least), Some(most)) => format!("From {least} to {most}{unit}."),
            (Some(least), None) => format!("At least {least}{unit}."),
            (None, most) => format!("At most {}{unit}.", most?),
        })
    };
    pairs.into_iter().find_map(words).unwrap_or_default()
}
