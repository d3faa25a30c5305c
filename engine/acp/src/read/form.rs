//! An elicitation as it is shown: a form to fill in, or a link to visit.

use atlas_protocol::{abridged, headline};
use serde::{Deserialize, Serialize};
use serde_json::{Number, Value};

use crate::json::{items, text};

const MOST_FIELDS: usize = 100;
const MOST_OPTIONS: usize = 500;
const TEXT_BYTES: usize = 64 << 10;
/// The longest name of a field. The page repeats it for each of the field's options.
const NAME_BYTES: usize = 1000;

#[derive(Clone, Serialize, Deserialize)]
pub struct Form {
    pub message: String,
    /// A plan that it asks to approve, or its beginning, as Markdown. It may be empty.
    pub plan: String,
    /// The title and the description of the whole, where it has them.
    pub about: Vec<String>,
    pub fields: Vec<Field>,
    /// The number of fields past the limits.
    pub left_out: usize,
    /// The address, and the id by which the agent says that the visit is over.
    pub visit: Option<(String, String)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    pub title: String,
    pub description: String,
    pub required: bool,
    pub kind: FieldKind,
    pub options: Vec<FieldOption>,
    /// The default as text, such as `true` or `3`. Only a list has several.
    pub default: Vec<String>,
    /// The limits of a number, of a text's characters, and of a list's items.
    pub range: Bounds,
    pub length: Bounds,
    pub count: Bounds,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum FieldKind {
    Boolean,
    Text(TextFormat),
    Integer,
    Number,
    List,
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum TextFormat {
    Plain,
    Email,
    Uri,
    Date,
    DateTime,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Bounds {
    pub least: Option<Number>,
    pub most: Option<Number>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct FieldOption {
    pub value: String,
    pub title: String,
    pub description: String,
    /// A sketch or a piece of code that shows what the option means. It may be empty.
    pub preview: String,
}

impl Form {
    pub(super) fn read(params: &Value) -> Self {
        let schema = &params["requestedSchema"];
        let field = |(name, property): (&String, &Value)| {
            Field::read(name, property, items(&schema["required"]).iter().any(|it| it == name))
        };
        let properties = schema["properties"].as_object();
        let shown = properties.into_iter().flatten().filter(|(name, _)| name.len() <= NAME_BYTES);
        let mut fields: Vec<_> = shown.take(MOST_FIELDS).map(field).collect();
        // omp gives the field of each of its questions this name, and no title.
        if let [only] = &mut fields[..]
            && only.title == "value"
        {
            only.title = "Your answer".into();
        }
        let (message, plan) = split_plan(text(&params["message"]));
        let repeating = fields.iter_mut().filter(|field| field.title == message);
        repeating.for_each(|field| field.title = "Your answer".into());
        let about = [&schema["title"], &schema["description"]].map(text);
        let visit = || (text(&params["url"]).to_owned(), text(&params["elicitationId"]).to_owned());
        Self {
            message: abridged(message, TEXT_BYTES),
            plan: abridged(plan, TEXT_BYTES),
            about: (about.into_iter().filter(|words| !words.is_empty()))
                .map(|words| abridged(words, TEXT_BYTES))
                .collect(),
            left_out: properties.map_or(0, |all| all.len() - fields.len()),
            fields,
            visit: (params["mode"] == "url").then(visit),
        }
    }
}

/// A message, and the plan that follows it where omp asks to approve one.
fn split_plan(message: &str) -> (&str, &str) {
    let is_approval = |(question, _): &(&str, &str)| {
        question.starts_with("Approve plan \"") && question.ends_with("start implementation?")
    };
    message.split_once("\n\n").filter(is_approval).unwrap_or((message, ""))
}

impl FieldKind {
    pub(crate) fn of(schema: &Value) -> Self {
        match (text(&schema["type"]), text(&schema["format"])) {
            ("boolean", _) => Self::Boolean,
            ("string", "email") => Self::Text(TextFormat::Email),
            ("string", "uri") => Self::Text(TextFormat::Uri),
            ("string", "date") => Self::Text(TextFormat::Date),
            ("string", "date-time") => Self::Text(TextFormat::DateTime),
            ("string", _) => Self::Text(TextFormat::Plain),
            ("integer", _) => Self::Integer,
            ("number", _) => Self::Number,
            ("array", _) => Self::List,
            _ => Self::Unknown,
        }
    }
}

impl Field {
    pub(crate) fn read(name: &str, schema: &Value, required: bool) -> Self {
        let bounds = |least: &str, most: &str| Bounds {
            least: schema[least].as_number().cloned(),
            most: schema[most].as_number().cloned(),
        };
        Self {
            name: name.into(),
            title: headline(schema["title"].as_str().unwrap_or(name), 1000),
            description: abridged(text(&schema["description"]), TEXT_BYTES),
            required,
            kind: FieldKind::of(schema),
            options: options(schema.get("items").unwrap_or(schema)),
            default: texts(&schema["default"]),
            range: bounds("minimum", "maximum"),
            length: bounds("minLength", "maxLength"),
            count: bounds("minItems", "maxItems"),
        }
    }
}

/// A field's value as text, with one for each item of a list.
pub fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::Null | Value::Object(_) => Vec::new(),
        Value::Array(values) => values.iter().flat_map(texts).collect(),
        Value::String(text) => vec![text.clone()],
        other => vec![other.to_string()],
    }
}

fn options(schema: &Value) -> Vec<FieldOption> {
    let lists = ["oneOf", "anyOf", "enum"].map(|key| items(&schema[key]));
    let option = |option: &Value| {
        let value = option.as_str().or(option["const"].as_str())?;
        Some(FieldOption {
            value: value.to_owned(),
            title: headline(option["title"].as_str().unwrap_or(value), 1000),
            description: abridged(text(&option["description"]), 4000),
            preview: abridged(
                text(&option["_meta"]["_claude/askUserQuestionOption"]["preview"]),
                16 << 10,
            ),
        })
    };
    let list = lists.into_iter().find(|list| !list.is_empty()).unwrap_or_default();
    list.iter().filter_map(option).take(MOST_OPTIONS).collect()
}
