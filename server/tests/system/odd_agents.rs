//! Agents that bend the protocol, and are understood all the same.

use atlas_protocol::TurnState::*;
use atlas_testkit::*;
use serde_json::{Value, json};

on_both_databases!(broken_characters_are_kept_and_shown_with_a_mark_at_worst);

const CHUNK: &str = r#"{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"$SESSION","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":""#;
const CHUNK_END: &str = r#""}}}}\n"#;
const SPINNER: &str = r#"data-status="in_progress""#;

/// The command for a chunk that the prompt itself does not spell out.
fn word(number: u32) -> String {
    format!("say \\x77{number} ")
}

#[tokio::test]
async fn a_banner_blank_lines_and_crlf_are_logged_and_not_shown() {
    let flags = ["--crlf", "--before", "initialize", r"raw Welcome!\r\n\n"];
    let atlas = Setup::new(Store::Sqlite).agent("scripted", &flags).start().await;
    let chat = atlas.conversation().await;
    let turn = chat.prompt("words 3\nask").await;
    assert!(chat.answer(chat.permission().await.id, "yes").await);
    chat.ends(turn, Completed).await;

    assert!(chat.frames().await.iter().any(|frame| frame.body == b"Welcome!\r"));
    let html = chat.watch().await.html();
    assert_words(&html, 3);
    assert!(!html.contains("Welcome"));
}

async fn broken_characters_are_kept_and_shown_with_a_mark_at_worst(store: Store) {
    let mut atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let rest = format!(r"raw \xa9 \x771 \ud800 \x772 \u0000 \x773 \xff \x774{CHUNK_END}");
    let (turn, _) = chat.hold(&format!(r"raw {CHUNK}caf\xc3"), &rest).await;
    chat.open("go");
    chat.ends(turn, Completed).await;

    let bytes = b"caf\xc3\xa9 w1 \\ud800 w2 \\u0000 w3 \xff w4";
    let has_them = |frame: &Logged| frame.body.windows(bytes.len()).any(|part| part == bytes);
    assert!(chat.frames().await.iter().any(has_them));
    let before = chat.watch().await.html();
    atlas.restart(Signal::KILL).await;
    assert_eq!(chat.watch().await.html(), before);
    for shown in [before, chat.markdown().await] {
        assert!(shown.contains("café w1 \u{fffd}"), "{shown}");
        assert_words(&shown, 4);
    }
}

#[tokio::test]
async fn a_request_is_answered_with_its_very_id() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    // The small numbers are also the ids of Atlas's own requests, the open prompt among them.
    let ids = json!([0, 1, 2, 3, 4, "3", "", "é\"", -7, 9_007_199_254_740_993_u64]);
    let ids = ids.as_array().unwrap();
    let turn =
        chat.prompt(&ids.iter().map(|id| format!("next-id {id}\nask\n")).collect::<String>()).await;
    for _ in ids {
        assert!(chat.answer(chat.permission().await.id, "yes").await);
    }
    chat.ends(turn, Completed).await;
    let answered: Vec<Value> = atlas.replies().iter().map(|reply| reply["id"].clone()).collect();
    assert_eq!(&answered, ids);
}

#[tokio::test]
async fn a_method_that_was_not_advertised_gets_an_error() {
    let flags = ["--before", "session/new", "call _early"];
    let setup = Setup::new(Store::Sqlite).agent("scripted", &flags);
    let atlas = setup.set("agents.scripted.client_tools", false).start().await;
    let chat = atlas.conversation().await;
    chat.complete("call fs/write_text_file\ncall terminal/create\ncall _vendor/thing").await;
    let codes: Vec<_> =
        atlas.replies().iter().map(|reply| reply["error"]["code"].clone()).collect();
    assert_eq!(codes, [-32601; 4]);
}

#[tokio::test]
async fn unknown_kinds_unknown_fields_and_nulls_hide_nothing_else() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    let script = [
        r#"update {"sessionUpdate":"from_the_future","x":[1]}"#,
        r#"update {"sessionUpdate":"usage_update","used":null,"size":null}"#,
        r#"update {"sessionUpdate":"agent_message_chunk","new":1,"content":{"type":"text","text":"\u00771 ","new":null}}"#,
        r#"update {"sessionUpdate":"tool_call","toolCallId":"a","title":"\u00772","kind":"juggle","locations":[{"path":"/a","line":null}]}"#,
        "update null",
        &word(3),
    ];
    chat.complete(&script.join("\n")).await;
    assert_words(&chat.watch().await.html(), 3);
}

#[tokio::test]
async fn updates_outside_a_turn_are_shown_in_order_and_reopen_nothing() {
    let flags = ["--before", "session/new", &word(1)];
    let atlas = Setup::new(Store::Sqlite).agent("scripted", &flags).start().await;
    let chat = atlas.conversation().await;
    let turn = chat.prompt(&format!("{}\nend\n{}\ngate go\n{}", word(2), word(3), word(4))).await;
    chat.ends(turn, Completed).await;
    chat.open("go");
    chat.shows("w4").await;
    assert_eq!(chat.state(turn).await, Completed);

    chat.complete(&word(5)).await;
    assert_words(&chat.markdown().await, 5);
    assert_words(&chat.watch().await.html(), 5);
    assert_eq!(chat.ending(turn).await.state, Completed);
}

#[tokio::test]
async fn a_tool_call_has_one_entry_and_no_spinner_outlives_its_turn() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    let update = |status| {
        format!(
            r#"update {{"sessionUpdate":"tool_call_update","toolCallId":"a","title":"\u0055nannounced","status":"{status}"}}"#
        )
    };
    let mut viewer = chat.watch().await;
    let (turn, _) = chat.hold(&[update("pending"), update("in_progress")].join("\n"), "").await;
    viewer.shows(SPINNER).await;
    chat.open("go");
    chat.ends(turn, Completed).await;

    viewer.until(|viewer| !viewer.html().contains(SPINNER)).await;
    assert_eq!(viewer.entries.values().filter(|html| html.contains("Unannounced")).count(), 1);
}

#[tokio::test]
async fn a_permission_request_between_turns_can_be_answered() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    chat.complete("end\ngate go\nask").await;
    chat.open("go");
    assert!(chat.answer(chat.permission().await.id, "yes").await);
    chat.shows("chosen: yes").await;
}
