//! An agent's question: a form to fill in, or an address to visit.

use serde_json::Value;

use super::{
    abridged, headline,
    json::{items, text},
};

const MOST_FIELDS: usize = 100;
const MOST_OPTIONS: usize = 500;
const MOST_WORDS: usize = 64 << 10;
/// The page repeats a field's name for each of its options.
const LONGEST_NAME: usize = 1000;

pub struct Form {
    pub message: String,
    /// The title and the description of the whole, where it has them.
    pub about: Vec<String>,
    pub fields: Vec<Field>,
    /// The fields past the limits.
    pub left_out: usize,
    /// The address, and the id by which the agent says that the visit is over.
    pub visit: Option<(String, String)>,
}

pub struct Field {
    pub name: String,
    pub title: String,
    pub description: String,
    pub required: bool,
    pub options: Vec<FieldOption>,
    pub schema: Value,
}

pub struct FieldOption {
    pub value: String,
    pub title: String,
    pub description: String,
}

impl Form {
    pub(super) fn read(params: &Value) -> Self {
        let schema = &params["requestedSchema"];
        let field = |(name, property): (&String, &Value)| Field {
            name: name.clone(),
            title: headline(property["title"].as_str().unwrap_or(name), 1000),
            description: abridged(text(&property["description"]), MOST_WORDS),
            required: items(&schema["required"]).iter().any(|required| required == name),
            options: options(property.get("items").unwrap_or(property)),
            schema: property.clone(),
        };
        let properties = schema["properties"].as_object();
        let shown = properties.into_iter().flatten().filter(|(name, _)| name.len() <= LONGEST_NAME);
        let fields: Vec<_> = shown.take(MOST_FIELDS).map(field).collect();
        let about = [&schema["title"], &schema["description"]].map(text);
        let visit = || (text(&params["url"]).to_owned(), text(&params["elicitationId"]).to_owned());
        Self {
            message: abridged(text(&params["message"]), MOST_WORDS),
            about: (about.into_iter().filter(|words| !words.is_empty()))
                .map(|words| abridged(words, MOST_WORDS))
                .collect(),
            left_out: properties.map_or(0, |all| all.len() - fields.len()),
            fields,
            visit: (params["mode"] == "url").then(visit),
        }
    }

    /// How it ended, as a state and in words. `result` is null if there was no answer.
    pub fn verdict(&self, result: &Value) -> (&'static str, &'static str) {
        match text(&result["action"]) {
            "accept" if self.visit.is_some() => ("allowed", "Opened"),
            "accept" => ("allowed", "Answered"),
            "decline" => ("rejected", "Declined"),
            "cancel" => ("withdrawn", "Cancelled"),
            _ => ("withdrawn", "Request withdrawn"),
        }
    }

    /// The title of each field that was filled in, and its value in the words that were offered.
    pub fn answers(&self, result: &Value) -> Vec<(&str, String)> {
        let given = self.fields.iter().map(|field| (field, &result["content"][&field.name]));
        let given = given.filter(|(_, value)| !value.is_null());
        given.map(|(field, value)| (&*field.title, field.words(value))).collect()
    }
}

impl Field {
    fn words(&self, value: &Value) -> String {
        match value {
            Value::Bool(true) => "Yes".to_owned(),
            Value::Bool(false) => "No".to_owned(),
            Value::Array(values) if values.is_empty() => "None".to_owned(),
            Value::Array(values) => {
                values.iter().map(|value| self.words(value)).collect::<Vec<_>>().join(", ")
            }
            Value::String(value) => {
                let option = self.options.iter().find(|option| option.value == *value);
                abridged(option.map_or(value, |option| &option.title), MOST_WORDS)
            }
            other => other.to_string(),
        }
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
        })
    };
    let list = lists.into_iter().find(|list| !list.is_empty()).unwrap_or_default();
    list.iter().filter_map(option).take(MOST_OPTIONS).collect()
}
