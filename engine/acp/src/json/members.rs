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
    let (mut first, mut last, mut count) = (Vec::new(), VecDeque::new(), 0);
    let take = |key, value| {
        count += 1;
        if first.len() < most / 2 {
            first.push((key, value));
        } else {
            last.push_back((key, value));
        }
        if count > most {
            last.pop_front();
        }
    };
    split(json, EachField(take))?;
    first.extend(last);
    Some((first, count))
}

/// The JSON of the fields with these keys, or nothing if the text is not an object.
pub fn try_pick<'a, const N: usize>(
    json: &'a str,
    keys: [&str; N],
) -> Option<[Option<&'a str>; N]> {
    let mut found = [None; N];
    let take = |key: &str, value| {
        let unescaped = key.contains('\\').then(|| super::string(key)).flatten();
        let key = unescaped.as_deref().unwrap_or(key.trim_matches('"'));
        if let Some(index) = keys.iter().position(|wanted| *wanted == key) {
            found[index] = (value != "null").then_some(value);
        }
    };
    split(json, EachField(take)).map(|()| found)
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

/// A visitor that gives the JSON of each key and of its value to a function.
struct EachField<F>(F);

impl<'de, F: FnMut(&'de str, &'de str)> Visitor<'de> for EachField<F> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut object: A) -> Result<(), A::Error> {
        while let Some((key, value)) = object.next_entry::<&RawValue, &RawValue>()? {
            self.0(key.get(), value.get());
        }
        Ok(())
    }
}
