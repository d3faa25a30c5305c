//! The one parser of an agent's JSON. It reads as much of a line as can be read in bounded memory.
//!
//! A [`Value`] takes up to a few hundred bytes for each two of text, so a tree has at most
//! [`MOST_VALUES`]. What is flawed or has more is taken apart as text, and read part by part.

mod members;
#[cfg(test)]
mod tests;
mod tree;

use std::fmt;

pub use members::try_pick;
use serde::{Deserializer, de::Visitor};
use serde_json::Value;
pub use tree::Bounded;

/// The numbers, strings, lists and objects that are read of one line.
const MOST_VALUES: usize = 100_000;
/// The fields that are read of an object which is taken apart.
const MOST_FIELDS: usize = 1000;
/// The depth to which a line is taken apart. Each level reads its text once more.
const DEEPEST: usize = 8;
/// The fields that are shown as text, so that nothing of them has to be left out.
const SHOWN_AS_TEXT: [&str; 2] = ["rawInput", "rawOutput"];

/// Reads as much as it can. A value that is beyond reading becomes null, and a lone surrogate a
/// replacement mark. Past the limit, a list keeps its first items and an object its smaller fields
/// whole.
pub fn parse(json: &str) -> Value {
    read(json, &mut { MOST_VALUES }, DEEPEST, Excess::Dropped)
}

/// The JSON of these fields of an object, which costs no memory however much they hold. A field
/// that is null is absent.
pub fn pick<'a, const N: usize>(json: &'a str, keys: [&str; N]) -> [Option<&'a str>; N] {
    try_pick(json, keys).unwrap_or([None; N])
}

/// All of the value or an error, for a request that must not be carried out in part.
pub fn parse_whole(json: &str) -> serde_json::Result<Value> {
    tree::build(json, &mut { MOST_VALUES })
}

/// The fate of a list or an object that has too many values.
#[derive(Clone, Copy, PartialEq)]
enum Excess {
    Dropped,
    /// A string of its JSON, unless it is an object with few enough fields.
    TextOfFields,
    /// A string of its JSON.
    Text,
}

/// Reads any value, and takes the values that it makes out of `budget`.
fn read(json: &str, budget: &mut usize, depth: usize, excess: Excess) -> Value {
    let mut left = *budget;
    let is_too_large = match tree::build(json, &mut left) {
        Ok(value) => {
            *budget = left;
            return value;
        }
        Err(error) => error.is_data(),
    };
    *budget = budget.saturating_sub(1);
    let keeps_text = is_too_large && excess != Excess::Dropped;
    let value = match json.trim_start().as_bytes().first() {
        Some(b'"') => serde_json::Deserializer::from_str(json).deserialize_bytes(Surrogates).ok(),
        _ if depth == 0 || (is_too_large && excess == Excess::Text) => None,
        Some(b'{') => read_object(json, budget, depth - 1, excess),
        Some(b'[') if !keeps_text => read_list(json, budget, depth - 1, excess),
        _ => None,
    };
    value.or_else(|| keeps_text.then(|| json.into())).unwrap_or_default()
}

/// Takes an object apart. The shortest fields are read first, and the longer ones share what those
/// leave.
fn read_object(json: &str, budget: &mut usize, depth: usize, excess: Excess) -> Option<Value> {
    let (fields, count) = members::fields(json, MOST_FIELDS.min(*budget))?;
    if count > fields.len() && excess != Excess::Dropped {
        return Some(json.into());
    }
    let mut read_fields: Vec<_> = fields
        .iter()
        .map(|(key, _)| (tree::safe_key(string(key).unwrap_or_default()), Value::Null))
        .collect();
    let mut order: Vec<_> = (0..fields.len()).collect();
    order.sort_by_key(|index| fields[*index].1.len());
    for (done, index) in order.into_iter().enumerate() {
        let (key, value) = &mut read_fields[index];
        let excess = match excess {
            Excess::Dropped if SHOWN_AS_TEXT.contains(&key.as_str()) => Excess::TextOfFields,
            Excess::Dropped => Excess::Dropped,
            _ => Excess::Text,
        };
        *value = read_part(fields[index].1, budget, fields.len() - done, depth, excess);
    }
    Some(read_fields.into_iter().collect())
}

/// Takes a list apart. An item may take half of what is left, so that a large one does not hide the
/// next.
fn read_list(json: &str, budget: &mut usize, depth: usize, excess: Excess) -> Option<Value> {
    let inner = if excess == Excess::Dropped { excess } else { Excess::Text };
    let mut items = Vec::new();
    for item in members::items(json, *budget + 1)? {
        match *budget {
            0 if excess == Excess::Dropped => break,
            0 => return Some(json.into()),
            _ => items.push(read_part(item, budget, 2, depth, inner)),
        }
    }
    Some(items.into())
}

/// Reads with one of so many equal `shares` of the budget.
fn read_part(json: &str, budget: &mut usize, shares: usize, depth: usize, excess: Excess) -> Value {
    let mut share = budget.div_ceil(shares);
    *budget -= share;
    let value = read(json, &mut share, depth, excess);
    *budget += share;
    value
}

/// The string that this JSON is, if it is one.
pub fn string(json: &str) -> Option<String> {
    match json.starts_with('"').then(|| read(json, &mut 1, 0, Excess::Dropped))? {
        Value::String(text) => Some(text),
        _ => None,
    }
}

pub fn string_field(object: &str, key: &str) -> Option<String> {
    string(pick(object, [key])[0]?)
}

/// A visitor that mends lone surrogates. serde_json gives up a string that has one only as bytes,
/// in which it is 0xED and two more.
struct Surrogates;

impl Visitor<'_> for Surrogates {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Value, E> {
        let pieces = bytes.utf8_chunks().flat_map(|chunk| {
            [chunk.valid(), if chunk.invalid().starts_with(&[0xed]) { "\u{fffd}" } else { "" }]
        });
        Ok(Value::String(pieces.collect()))
    }
}

/// A string, or nothing.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// An array's items, or none.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Takes a field out of what may not be an object.
pub fn take(value: &mut Value, key: &str) -> Value {
    value.get_mut(key).map(Value::take).unwrap_or_default()
}

/// Takes a field out if it is a string, which spares a copy.
pub fn take_string(value: &mut Value, key: &str) -> Option<String> {
    match value.get_mut(key)? {
        Value::String(text) => Some(std::mem::take(text)),
        _ => None,
    }
}
