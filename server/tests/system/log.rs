//! The log keeps every line byte for byte, and the transcript keeps messages as they were written.

mod secrets;

use atlas_protocol::{Source, TurnState::*};
use atlas_testkit::*;
use futures::future::join_all;
use serde_json::json;

on_both_databases!(
    odd_lines_come_back_byte_for_byte,
    what_the_agent_read_is_what_the_log_says_was_sent,
    the_log_can_be_read_from_any_point,
    floods_in_several_conversations_lose_and_mix_nothing,
    the_markdown_has_messages_as_they_were_written,
);

async fn odd_lines_come_back_byte_for_byte(store: Store) {
    let lines: [&[u8]; 11] = [
        br#"{ "params" :{"z":1,"a":2 ,"a":3},	"method":"_odd","jsonrpc":"2.0" }  "#,
        br#"{"jsonrpc":"2.0","method":"_odd","params":["\u00e9\/\ud834\udd1e\u0000","\ud800"]}"#,
        br#"{"jsonrpc":"2.0","method":"_odd","params":[123456789012345678901234567890,1.0E+400,-0.0]}"#,
        b"{\"jsonrpc\":\"2.0\",\"method\":\"_odd\"}\r",
        b"",
        b"\r",
        b"Welcome to the agent!",
        b"\xef\xbb\xbf{\"cut\":",
        b"nul \0 inside",
        b"\xff\xfe not UTF-8 \xc3",
        b"[[[1,2,3]],null]",
    ];
    let hex = |line: &[u8]| line.iter().map(|byte| format!("\\x{byte:02x}")).collect::<String>();
    let script: String = lines.iter().map(|line| format!("raw {}\\n\n", hex(line))).collect();
    let mut atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    assert_eq!(chat.complete(&format!("{script}say still here")).await, "still here");

    atlas.restart(Signal::KILL).await;
    let frames = chat.frames().await;
    let from_agent = frames.iter().filter(|frame| frame.from == Source::Agent);
    let bodies: Vec<_> = from_agent.map(|frame| &frame.body[..]).collect();
    assert_eq!(bodies[bodies.len() - 2 - lines.len()..][..lines.len()], lines);
    assert!(!chat.markdown().await.contains("Welcome"));
}

async fn what_the_agent_read_is_what_the_log_says_was_sent(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let turn = chat.prompt("say é \0 \u{2028} 𝄞\ncall _unknown\nask\nask").await;
    assert!(chat.answer(chat.permission().await.id, "yes").await);
    chat.permission().await;
    assert_eq!(chat.stop(turn).await, ABORTED);
    chat.complete("next").await;

    let frames = chat.frames().await.into_iter().filter(|frame| frame.from == Source::Client);
    let logged: Vec<_> = frames.map(|frame| String::from_utf8(frame.body).unwrap()).collect();
    let read: Vec<_> = atlas.received().into_iter().map(|received| received.line).collect();
    assert_eq!(logged, read);
    assert_eq!(read.len(), 8);
}

async fn the_log_can_be_read_from_any_point(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    chat.complete("words 20\nwords 5 200").await;
    let all = chat.frames().await;
    assert!(all.len() > 25);
    for after in 0..=all.len() {
        assert_eq!(chat.frames_after(after as u64).await, all[after..]);
    }
    assert_eq!(chat.frames_after(all.len() as u64 + 100).await, []);
}

async fn floods_in_several_conversations_lose_and_mix_nothing(store: Store) {
    let atlas = &Atlas::start(store).await;
    join_all((3000..3004).map(|count| async move {
        let chat = atlas.conversation().await;
        let turn = chat.prompt(&format!("words 1500\ngate go\nwords {}", count - 1500)).await;
        chat.says(turn, "w1").await;
        let prefix = chat.frames().await;
        chat.open("go");
        chat.ends(turn, Completed).await;
        assert!(chat.frames().await.starts_with(&prefix));
        assert_words(&chat.said(turn).await, count);
        assert_words(&chat.markdown().await, count);
    }))
    .await;
}

async fn the_markdown_has_messages_as_they_were_written(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let text = "# Title\n\n* one  \n* <b>two</b> & é\n\n```rust\nfn main() {}\n```\n\n| a |\n|---|";
    let turn = chat.prompt(&format!("type 3\n{text}")).await;
    chat.ends(turn, Completed).await;
    assert_eq!(chat.markdown().await.matches(text).count(), 2, "the prompt and the answer");

    chat.hold("say so far", "").await;
    until("the open message", async || chat.markdown().await.matches("so far").count() == 2).await;
}

#[tokio::test]
async fn the_markdown_is_a_download_with_a_safe_name() {
    let chat_of = async |atlas: &Atlas, title: &str| {
        let chat = atlas.conversation().await;
        chat.call::<()>("rename", json!({"title": title})).await;
        format!("/api/conversations/{}/transcript.md", chat.id)
    };
    let atlas = Atlas::start(Store::Sqlite).await;
    for (title, name) in [(r#"../a "b"; é.exe"#, "atlas-a-b-%C3%A9-exe.md"), ("???", "atlas.md")] {
        let request = atlas.client.request(reqwest::Method::GET, &chat_of(&atlas, title).await);
        let disposition = &request.send().await.unwrap().headers()["content-disposition"].clone();
        assert_eq!(disposition, &format!("attachment; filename*=UTF-8''{name}"));
    }
}
