//! The limit on the size of a tree.

use serde_json::{Map, Value, json};

use super::{MOST_VALUES, parse};

fn count(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(count).sum(),
        Value::Object(fields) => fields.values().map(count).sum(),
        _ => 0,
    }
}

#[test]
fn no_tree_is_larger_than_the_limit_and_the_fields_around_a_large_value_stay() {
    let numbers: Value = (0..MOST_VALUES * 2).collect();
    let wide: Map<_, _> = (0..MOST_VALUES * 2).map(|key| (format!("k{key}"), 0.into())).collect();
    let some: Value = (0..MOST_VALUES / 20).collect();
    let siblings: Map<_, _> = (0..40).map(|key| (key.to_string(), some.clone())).collect();
    let hidden = json!({"$serde_json::private::RawValue": numbers.to_string()});
    for large in [numbers, wide.into(), vec![some; 40].into(), siblings.into(), hidden] {
        for key in ["_meta", "rawOutput"] {
            let line = json!({"before": [1], key: large, "after": {"a": "b"}});
            let read = parse(&line.to_string());
            let copy: Value = serde_json::from_str(&read.to_string()).unwrap();
            assert!(count(&copy) <= MOST_VALUES, "{} values", count(&copy));
            assert_eq!([&read["before"], &read["after"]], [&line["before"], &line["after"]]);
        }
    }
}
