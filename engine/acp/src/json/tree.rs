//! Builds a `Value` as serde_json does, but gives up once it has made too many.

use std::fmt;

use serde::de::{Deserialize, DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::MOST_VALUES;

/// Builds a tree, and takes each value out of `budget`. To run out is the only error that
/// `is_data`.
pub fn build(json: &str, budget: &mut usize) -> serde_json::Result<Value> {
    let mut deserializer = serde_json::Deserializer::from_str(json);
    let value = Tree(budget).deserialize(&mut deserializer)?;
    deserializer.end().map(|()| value)
}

/// A key that is safe in a tree. Wherever serde_json meets its private key, it parses the string
/// under it as further JSON, with its limit on nesting reset. So no tree holds that key as it is.
pub fn safe_key(key: String) -> String {
    if key == "$serde_json::private::RawValue" { key + " " } else { key }
}

/// A value within a struct that serde reads, which is an error past [`MOST_VALUES`].
pub struct Bounded(pub Value);

impl<'de> Deserialize<'de> for Bounded {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Tree(&mut { MOST_VALUES }).deserialize(deserializer).map(Self)
    }
}

struct Tree<'a>(&'a mut usize);

impl<'de> DeserializeSeed<'de> for Tree<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        let past = || Error::custom(format_args!("more than the limit of {MOST_VALUES} values"));
        *self.0 = self.0.checked_sub(1).ok_or_else(past)?;
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Tree<'_> {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element_seed(Tree(self.0))? {
            items.push(item);
        }
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some(key) = object.next_key()? {
            fields.insert(safe_key(key), object.next_value_seed(Tree(self.0))?);
        }
        Ok(Value::Object(fields))
    }
}
