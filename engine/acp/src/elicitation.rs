//! Elicitations: a form or a link from the agent, and the check of what a person answers.

use std::collections::{BTreeMap, HashSet};

use atlas_protocol::{Form, FormAction, FormField};
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Number, Value, json};
use time::{OffsetDateTime, format_description::well_known::Rfc3339};
use url::Url;

use crate::{
    Bounds, Field, FieldKind, RpcError, TextFormat,
    json::{items, parse, text},
};

const FORM_BYTES: usize = 256 << 10;

/// An open elicitation, as it is stored until its answer has been checked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Elicitation {
    message: String,
    url: Option<String>,
    /// The JSON Schema of each field that is of a known kind.
    fields: BTreeMap<String, Value>,
    required: Vec<String>,
}

impl Elicitation {
    pub(super) fn read(params: &str) -> Result<Self, RpcError> {
        if params.len() > FORM_BYTES {
            let limit = FORM_BYTES >> 10;
            return Err(RpcError::invalid(format!("The limit of a form is {limit} KiB.")));
        }
        let request = parse(params);
        let message = text(&request["message"]).into();
        let mut form = Self { message, url: None, fields: BTreeMap::new(), required: Vec::new() };
        let schema = &request["requestedSchema"];
        match (request["mode"].as_str(), request["url"].as_str()) {
            (Some("url"), Some(url)) if is_web_address(url) => form.url = Some(url.into()),
            (Some("url"), _) => {
                return Err(RpcError::invalid("The url must be an http or https address."));
            }
            (Some("form"), _) if schema.is_object() => {
                let fields = schema["properties"].as_object().into_iter().flatten();
                let known = fields.filter(|(_, field)| FieldKind::of(field) != FieldKind::Unknown);
                form.fields = known.map(|(name, field)| (name.clone(), field.clone())).collect();
                form.required = strings(&schema["required"]).map(Into::into).collect();
            }
            _ => {
                return Err(RpcError::invalid(
                    "Atlas takes the mode form, with a schema, and the mode url.",
                ));
            }
        }
        match form.required.iter().find(|name| !form.fields.contains_key(*name)) {
            Some(name) => {
                Err(RpcError::invalid(format!("Atlas cannot show the required field {name:?}.")))
            }
            None => Ok(form),
        }
    }

    /// The form as the API lists it.
    pub fn outline(self) -> Form {
        let field = |(name, field): (String, Value)| FormField {
            required: self.required.contains(&name),
            name,
            kind: text(&field["type"]).into(),
            choices: choices(&field).into_iter().map(Into::into).collect(),
        };
        let fields = self.fields.into_iter().map(field).collect();
        Form { message: self.message, url: self.url, fields }
    }

    /// The result for the agent, as JSON, or what is wrong with the fields.
    pub fn result(&self, action: FormAction, given: &[(String, String)]) -> Result<String, String> {
        let mut result = json!({"action": action});
        if action == FormAction::Accept && self.url.is_none() {
            result["content"] = self.content(given)?.into();
        }
        Ok(result.to_string())
    }

    fn content(&self, given: &[(String, String)]) -> Result<Map<String, Value>, String> {
        let mut texts = BTreeMap::<&str, Vec<&str>>::new();
        for (name, text) in given {
            let field = self.fields.get(name);
            let field = field.ok_or_else(|| format!("The form has no field {name:?}."))?;
            if !text.is_empty() || choices(field).contains(&"") {
                texts.entry(name).or_default().push(text);
            }
        }
        let mut content = Map::new();
        for (name, schema) in &self.fields {
            let texts = texts.get(&**name).map_or(&[][..], Vec::as_slice);
            let title = schema["title"].as_str().unwrap_or(name);
            let value =
                typed(&Field::read(name, schema, self.required.contains(name)), schema, texts);
            let value = value.map_err(|error| format!("“{title}” {error}."))?;
            content.extend(value.map(|value| (name.clone(), value)));
        }
        Ok(content)
    }
}

fn is_web_address(text: &str) -> bool {
    Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
}

fn strings(list: &Value) -> impl Iterator<Item = &str> {
    items(list).iter().filter_map(Value::as_str)
}

/// Every value that a field's schema allows, of which a [`Field`] shows only so many.
fn choices(schema: &Value) -> Vec<&str> {
    let holder = schema.get("items").unwrap_or(schema);
    let titled = items(&holder["oneOf"]).iter().chain(items(&holder["anyOf"]));
    let titled = titled.filter_map(|option| option["const"].as_str());
    strings(&holder["enum"]).chain(titled).collect()
}

/// The field's value, if it has one. An error reads on from the field's name.
fn typed(field: &Field, schema: &Value, texts: &[&str]) -> Result<Option<Value>, String> {
    let choices = choices(schema);
    if !choices.is_empty() && texts.iter().any(|text| !choices.contains(text)) {
        return Err(format!("must be one of {}", choices.join(", ")));
    }
    let number = |number: Option<Number>, what: &str| {
        let number = number.ok_or(format!("must be {what}"))?;
        within(&field.range, number.as_f64().unwrap_or_default(), "be", "")?;
        Ok::<_, String>(Value::Number(number))
    };
    Ok(Some(match (field.kind, texts) {
        (FieldKind::Boolean, []) => false.into(),
        // With a default, leaving the field out would undo what the person unticked.
        (FieldKind::List, _)
            if field.required || !texts.is_empty() || schema["default"].is_array() =>
        {
            if texts.iter().collect::<HashSet<_>>().len() < texts.len() {
                return Err("has a choice twice".into());
            }
            within(&field.count, texts.len() as f64, "have", " chosen")?;
            texts.into()
        }
        (_, []) if field.required => return Err("is required".into()),
        (_, []) => return Ok(None),
        (FieldKind::Boolean, [text]) => {
            text.parse::<bool>().map_err(|_| "must be true or false")?.into()
        }
        (FieldKind::Integer, [text]) => {
            number(text.trim().parse::<i64>().ok().map(Into::into), "a whole number")?
        }
        (FieldKind::Number, [text]) => {
            let fraction = || text.trim().parse().ok().and_then(Number::from_f64);
            number(text.trim().parse().ok().or_else(fraction), "a number")?
        }
        (_, [text]) => check_text(field, schema, text).map(|()| (*text).into())?,
        _ => return Err("takes one value".into()),
    }))
}

fn within(bounds: &Bounds, amount: f64, verb: &str, unit: &str) -> Result<(), String> {
    match [&bounds.least, &bounds.most].map(|bound| bound.as_ref()?.as_f64()) {
        [Some(least), _] if amount < least => Err(format!("must {verb} at least {least}{unit}")),
        [_, Some(most)] if amount > most => Err(format!("must {verb} at most {most}{unit}")),
        _ => Ok(()),
    }
}

fn check_text(field: &Field, schema: &Value, text: &str) -> Result<(), String> {
    within(&field.length, text.chars().count() as f64, "have", " characters")?;
    // A pattern that needs more than `regex` has, such as a look-ahead, is left to the agent.
    let pattern = schema["pattern"].as_str().and_then(|pattern| Regex::new(pattern).ok());
    if let Some(pattern) = pattern.filter(|pattern| !pattern.is_match(text)) {
        return Err(format!("must match the pattern {pattern}"));
    }
    let is_time = |text: &str| OffsetDateTime::parse(text, &Rfc3339).is_ok();
    let is_address = |(user, host): (&str, &str)| {
        !user.is_empty() && !text.contains(char::is_whitespace) && url::Host::parse(host).is_ok()
    };
    let FieldKind::Text(format) = field.kind else { return Ok(()) };
    let wanted = match format {
        TextFormat::Email if !text.split_once('@').is_some_and(is_address) => "an email address",
        TextFormat::Uri if Url::parse(text).is_err() => "an address such as https://example.com",
        TextFormat::Date if !is_time(&format!("{text}T00:00:00Z")) => "a date such as 2030-01-31",
        TextFormat::DateTime if !is_time(text) => "a time such as 2030-01-31T09:30:00Z",
        _ => return Ok(()),
    };
    Err(format!("must be {wanted}"))
}
