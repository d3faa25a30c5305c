//! A frame of very many small values takes memory near its size, wherever in it they stand.

use std::fs;

use atlas_protocol::TurnState;
use atlas_testkit::*;
use serde_json::{Value, json};

/// About so many bytes of this item, with commas between.
fn many(item: &str, bytes: usize) -> String {
    format!("{item},").repeat(bytes / (item.len() + 1)) + item
}

fn update(fields: &str) -> String {
    format!(r#"{{"method":"session/update","params":{{"update":{{{fields}}}}}}}"#)
}

fn call(fields: &str) -> String {
    update(&format!(r#""sessionUpdate":"tool_call",{fields},"toolCallId":"a","title":"Marmot""#))
}

/// Has the agent send the line while a viewer is open, and then has every other reader read it.
async fn read_everywhere(atlas: &Atlas, line: &str) -> String {
    let chat = atlas.conversation().await;
    let mut viewer = chat.watch().await;
    let (turn, _) = chat.hold("", "say Walrus\nsend line").await;
    let id = atlas.received().last().unwrap().message["id"].to_string();
    fs::write(chat.folder.join("line"), line.replacen("$PROMPT", &id, 1) + "\n").unwrap();
    chat.open("go");
    viewer
        .until_status(|status| {
            status.latest.is_some_and(|it| it.id == turn) && status.running().is_none()
        })
        .await;
    assert!(chat.is_found_by("Walrus").await);
    assert_has(&chat.markdown().await, &["Walrus"]);
    chat.call::<Value>("inspect", json!({})).await;
    assert!(chat.get("frames").await.len() > line.len());
    chat.watch().await.html()
}

#[tokio::test]
async fn a_tool_result_of_30_megabytes_is_shown_and_indexed_in_300() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let line = call(&format!(r#""rawOutput":[{},42]"#, many(r#""seventy""#, 30_000_000)));
    assert_has(&read_everywhere(&atlas, &line).await, &["Marmot", ",42]", "Cut short"]);
    let peak = atlas.process().peak_memory();
    assert!(peak <= 300_000_000, "{peak} bytes");
}

/// As a whole tree, each of these takes about 100 MB or more in each reader.
#[tokio::test]
async fn many_values_are_as_cheap_in_any_other_place() {
    const BYTES: usize = 1_500_000;
    let list = format!("[{}]", many("[0]", BYTES));
    let objects = format!("[{}]", many(r#"{"a":0}"#, BYTES));
    let wide: String = (0..BYTES / 6).map(|key| format!(r#""{key:x}":[0],"#)).collect();
    let deep = "[".repeat(BYTES / 2) + &"]".repeat(BYTES / 2);
    let lines = r"\n".repeat(3_000_000);
    let request = |method: &str, params: String| {
        format!(r#"{{"id":"r","method":"{method}","params":{{{params}}}}}"#)
    };
    let shapes = [
        call(&format!(r#""rawInput":{{"paths":{list}}}"#)),
        call(&format!(r#""content":{objects}"#)),
        call(&format!(r#""locations":{list},"name":"\ud800""#)),
        call(&format!(r#""_meta":{deep}"#)),
        call(&format!(r#""_meta":{{"$serde_json::private::RawValue":"{list}"}}"#)),
        call(&format!(r#"{wide}"kind":"read""#)),
        call(&format!(
            r#""content":[{{"type":"diff","path":"a","oldText":"{lines}","newText":"{lines}a"}}]"#
        )),
        update(&format!(r#""sessionUpdate":"plan","entries":{objects}"#)),
        update(&format!(
            r#""sessionUpdate":"available_commands_update","availableCommands":{list}"#
        )),
        request("session/request_permission", format!(r#""options":{list}"#)),
        request("elicitation/create", format!(r#""requestedSchema":{{"required":{list}}}"#)),
        request("fs/read_text_file", format!(r#""path":"/a","_meta":{{"a":{list}}}"#)),
        format!(r#"{{"method":"$/cancel_request","params":{{"requestId":{list}}}}}"#),
        format!(r#"{{"id":$PROMPT,"result":{{{wide}"stopReason":"end_turn"}}}}"#),
        format!(r#"{{"id":$PROMPT,"error":{{"message":"No","data":{list}}}}}"#),
    ];
    for line in shapes {
        let atlas = Atlas::start(Store::Sqlite).await;
        let before = atlas.process().peak_memory();
        let page = read_everywhere(&atlas, &line).await;
        assert_eq!(page.contains("Marmot"), line.contains("Marmot"), "{line:.150}");
        let growth = atlas.process().peak_memory() - before;
        assert!(growth < 85_000_000 + 4 * line.len(), "{growth} bytes for {line:.150}");
    }
}

#[tokio::test]
async fn a_request_with_too_many_values_is_refused_and_not_served_in_part() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    let params = json!({"sessionId": "s", "command": "echo", "args": vec![""; 100_000]});
    let turn = chat.prompt(&format!("call terminal/create {params}")).await;
    chat.ends(turn, TurnState::Completed).await;
    assert_has(&chat.replies(turn).await[0]["error"].to_string(), &["limit of 100000 values"]);
}
