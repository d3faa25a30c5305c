//! Frames with more values than are read as a tree.

use atlas_protocol::Source;
use serde_json::{Map, Value, json};

use crate::log::Log;

/// The values that are read of one line.
const MOST_VALUES: usize = 100_000;

fn numbers() -> Value {
    (0..MOST_VALUES * 2).collect()
}

fn wide() -> Map<String, Value> {
    (0..MOST_VALUES * 2).map(|number| (format!("k{number}"), 0.into())).collect()
}

#[test]
fn a_tool_s_input_and_output_lose_nothing() {
    let input = json!({"command": "ls", "list": numbers()});
    for output in [numbers(), wide().into()] {
        let mut log = Log::in_turn();
        log.announce("a", json!({"rawOutput": output, "status": "failed"}));
        let page = log.page();
        assert_eq!(page.find(r#"data-status="failed""#).len(), 1);
        let whole = log.whole(page.find("data-from")[0]).plain().unwrap();
        let expected = output.to_string();
        assert!(whole == expected);
    }
    let mut log = Log::in_turn();
    let page = log.ask(json!(1), json!({"toolCallId": "a", "rawInput": input})).page();
    let whole = log.whole(page.find("data-from")[0]).plain().unwrap();
    assert!(whole == format!("list: {}", numbers()));
}

#[test]
fn a_long_list_keeps_its_first_items_and_a_wide_object_its_ends() {
    let steps = vec![json!({"content": "Step", "status": "completed"}); MOST_VALUES];
    let mut update = Map::from_iter([("sessionUpdate".into(), "plan".into())]);
    update.extend(wide());
    update.insert("entries".into(), steps.into());
    let mut log = Log::in_turn();
    log.json(Source::Extension, json!({"event": "update", "update": update}));
    assert!(log.page().entries().concat().contains("200 of 200 done"));
}

#[test]
fn a_change_amid_very_many_lines_has_its_own_numbers() {
    let same = "\n".repeat(400_000);
    let [old, new] = ["old", "new"].map(|word| format!("{same}{word}\n{same}"));
    let diff = json!({"type": "diff", "path": "/a", "oldText": old, "newText": new});
    let page = Log::in_turn().announce("a", json!({"content": [diff]})).page();
    assert_eq!(page.texts(r#"del data-old="400001""#), ["-old\n"]);
    assert_eq!(page.texts(r#"ins data-line="400001""#), ["+new\n"]);
}
