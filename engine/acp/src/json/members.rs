//! Splits a list or an object into the texts of some of its members, without parsing those.

use std::{collections::VecDeque, fmt};

use serde::de::{Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

/// The JSON of each key and of its value.
type Fields<'a> = Vec<(&'a str, &'a str)>;

/// The first `most` items.
pub fn items(json: &str, most: usize) -> Option<Vec<&str>> {
    split(json, FirstItems(most))
}

/// The first and last fields of an object, `most` in all, and the number that it has.
pub fn fields(json: &str, most: usize) -> Option<(Fields<'_>, usize)> {
    split(json, OuterFields(most))
}

/// The JSON of the fields with these keys, or nothing if the text is not an object.
pub fn try_pick<'a, const N: usize>(
    json: &'a str,
    keys: [&str; N],
) -> Option<[Option<&'a str>; N]> {
    split(json, NamedFields(keys))
}

fn split<'a, V: Visitor<'a>>(json: &'a str, visitor: V) -> Option<V::Value> {
    let mut deserializer = serde_json::Deserializer::from_str(json);
    let members = deserializer.deserialize_any(visitor).ok()?;
    deserializer.end().ok().map(|()| members)
}

struct FirstItems(usize);

impl<'de> Visitor<'de> for FirstItems {
    type Value = Vec<&'de str>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let mut items = Vec::new();
        while items.len() < self.0 {
            let Some(item) = list.next_element::<&RawValue>()? else { return Ok(items) };
            items.push(item.get());
        }
        IgnoredAny.visit_seq(list).map(|_| items)
    }
}

struct OuterFields(usize);

impl<'de> Visitor<'de> for OuterFields {
    type Value = (Fields<'de>, usize);

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let (mut first, mut last, mut count) = (Vec::new(), VecDeque::new(), 0);
        while let Some((key, value)) = object.next_entry::<&RawValue, &RawValue>()? {
            count += 1;
            if first.len() < self.0 / 2 {
                first.push((key.get(), value.get()));
            } else {
                last.push_back((key.get(), value.get()));
            }
            if count > self.0 {
                last.pop_front();
            }
        }
        first.extend(last);
        Ok((first, count))
    }
}

struct NamedFields<'k, const N: usize>([&'k str; N]);

impl<'de, const N: usize> Visitor<'de> for NamedFields<'_, N> {
    type Value = [Option<&'de str>; N];

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let mut found = [None; N];
        while let Some((key, value)) = object.next_entry::<&RawValue, Option<&RawValue>>()? {
            let key = key.get();
            let unescaped = key.contains('\\').then(|| super::string(key)).flatten();
            let key = unescaped.as_deref().unwrap_or(key.trim_matches('"'));
            if let Some(index) = self.0.iter().position(|wanted| *wanted == key) {
                found[index] = value.map(RawValue::get);
            }
        }
        Ok(found)
    }
}
