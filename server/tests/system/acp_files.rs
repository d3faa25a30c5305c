//! `fs/*`: the regular files of the conversation's folder, and no others.

use std::{
    fs::{self, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
    process::Command,
};

use atlas_protocol::TurnState::*;
use atlas_testkit::*;
use serde_json::{Value, json};

use crate::real_schema::assert_valid;

on_both_databases!(
    files_are_read_by_lines_and_written_with_their_modes,
    a_request_that_meets_a_restart_is_served_once,
);

fn read(path: &str) -> String {
    format!("call fs/read_text_file {}\n", json!({"path": path}))
}

fn write(path: &str, content: &str) -> String {
    format!("call fs/write_text_file {}\n", json!({"path": path, "content": content}))
}

async fn is_refused(chat: &Conversation, script: &str, cause: &str) {
    let replies = chat.exchange(script).await;
    assert_eq!(replies.len(), script.lines().count());
    for reply in replies {
        let message = reply["error"]["message"].as_str().unwrap_or_default();
        assert!(message.contains(cause), "{script}: {reply}");
    }
}

async fn files_are_read_by_lines_and_written_with_their_modes(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let (tool, text) = (chat.folder.join("tool"), "\u{feff}one\r\ntwo \0 é\nthree");
    fs::write(&tool, text).unwrap();
    fs::set_permissions(&tool, Permissions::from_mode(0o750)).unwrap();
    symlink(&tool, chat.folder.join("link")).unwrap();
    for (range, expected) in [
        ("", text),
        (r#","line":2"#, "two \0 é\nthree"),
        (r#","line":2,"limit":1"#, "two \0 é\n"),
        (r#","line":0,"limit":1"#, "\u{feff}one\r\n"),
        (r#","limit":0"#, ""),
        (r#","line":4000000000"#, ""),
    ] {
        let script = format!(r#"call fs/read_text_file {{"path":"$CWD/link"{range}}}"#);
        assert_eq!(chat.exchange(&script).await[0]["result"]["content"], expected, "{range}");
    }
    assert_eq!(chat.exchange(&read("$CWD/absent")).await[0]["error"]["code"], -32002);

    chat.complete(&(write("$CWD/link", "new") + &write("$CWD/a/b/fresh", "é\n"))).await;
    assert_eq!(fs::read_to_string(&tool).unwrap(), "new");
    assert_eq!(fs::metadata(&tool).unwrap().permissions().mode() & 0o777, 0o750);
    assert!(chat.folder.join("link").is_symlink());
    assert_eq!(fs::read_to_string(chat.folder.join("a/b/fresh")).unwrap(), "é\n");
    assert_eq!(fs::read_dir(&chat.folder).unwrap().count(), 3, "a draft was left");
    assert_valid(&chat).await;
}

#[tokio::test]
async fn nothing_outside_the_folder_and_nothing_irregular_is_served() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    let outside = atlas.path("project/outside");
    fs::write(&outside, "private").unwrap();
    symlink(&outside, chat.folder.join("file")).unwrap();
    symlink("..", chat.folder.join("up")).unwrap();
    symlink("../unborn", chat.folder.join("dangling")).unwrap();
    assert!(Command::new("mkfifo").arg(chat.folder.join("pipe")).status().unwrap().success());
    for (path, cause) in [
        (outside.to_str().unwrap(), "outside the folder"),
        ("$CWD/../outside", "outside the folder"),
        ("$CWD/../unborn", "outside the folder"),
        ("$CWD-twin/unborn", "outside the folder"),
        ("$CWD/file", "outside the folder"),
        ("$CWD/up/outside", "outside the folder"),
        ("$CWD/up/unborn/below", "outside the folder"),
        ("$CWD/absent/../../unborn", "No such file"),
        ("$CWD/dangling", "leads nowhere"),
        ("$CWD/pipe", "not a regular file"),
        ("$CWD", "not a regular file"),
        ("relative", "must be absolute"),
    ] {
        is_refused(&chat, &(read(path) + &write(path, "changed")), cause).await;
    }
    is_refused(&chat, r#"call fs/write_text_file {"path":"$CWD/new"}"#, "content").await;
    assert_eq!(fs::read_to_string(outside).unwrap(), "private");
    assert_eq!(fs::read_dir(atlas.path("project")).unwrap().count(), 2);
}

#[tokio::test]
async fn atlass_own_files_are_not_served_even_inside_the_folder() {
    let setup = Setup::new(Store::Sqlite);
    let home = setup.path("");
    let atlas = setup.set("projects", json!([home])).start().await;
    let chat = Conversation::create(&atlas.client, "scripted", home.clone()).await;
    symlink("data", home.join("alias")).unwrap();
    fs::hard_link(home.join("config.toml"), home.join("twin")).unwrap();
    let config = fs::read(home.join("config.toml")).unwrap();
    for name in ["config.toml", "twin", "data/server.lock", "data/new", "alias/server.lock"] {
        let path = format!("$CWD/{name}");
        is_refused(&chat, &(read(&path) + &write(&path, "changed")), "Atlas's own").await;
    }
    assert_eq!(fs::read(home.join("config.toml")).unwrap(), config);
    assert_eq!(chat.exchange(&write("$CWD/database", "")).await[0]["result"], json!({}));
}

#[tokio::test]
async fn a_large_or_binary_file_is_refused_by_name_and_a_large_one_can_be_read_in_parts() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    fs::write(chat.folder.join("large"), "x".repeat(9 << 20) + "\nlast").unwrap();
    fs::write(chat.folder.join("binary"), b"\xff").unwrap();
    is_refused(&chat, &read("$CWD/binary"), "not UTF-8").await;
    let too_much = read("$CWD/large") + &write("$CWD/large", &"$MEGABYTE".repeat(9));
    is_refused(&chat, &too_much, "limit of 8 MiB").await;
    let part = chat.exchange(r#"call fs/read_text_file {"path":"$CWD/large","line":2}"#).await;
    assert_eq!(part[0]["result"]["content"], "last");
}

async fn a_request_that_meets_a_restart_is_served_once(store: Store) {
    let mut atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    let pair = |n: u32| write("$CWD/count", &n.to_string()) + &read("$CWD/count");
    let batch = |n: u32| format!("gate {n}\n{}", String::from_iter((n * 5..n * 5 + 5).map(pair)));
    let turn = chat.prompt(&(0..6).map(batch).collect::<String>()).await;
    // The kill falls in or after one batch, and the next is let in while no server runs.
    for round in 0..3 {
        chat.open(&(2 * round).to_string());
        until("the batch to begin", async || atlas.replies().len() > round * 20).await;
        any_moment(20).await;
        atlas.end(Signal::KILL).await;
        chat.open(&(2 * round + 1).to_string());
        atlas.start_again().await;
    }
    chat.ends(turn, Completed).await;
    let results: Vec<Value> = atlas.replies().iter().map(|it| it["result"].clone()).collect();
    let expected = (0..30).flat_map(|n| [json!({}), json!({"content": n.to_string()})]);
    assert_eq!(results, expected.collect::<Vec<_>>());
}

#[tokio::test]
async fn a_stopped_turn_writes_nothing_and_starts_nothing() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    let late = write("$CWD/late", "") + r#"call terminal/create {"command":"touch late"}"#;
    let (turn, _) = chat.hold("on-cancel ignore", &late).await;
    let release = async {
        atlas.called("session/cancel").await;
        chat.open("go");
    };
    assert_eq!(tokio::join!(chat.stop(turn), release).0, ABORTED);
    assert_eq!(chat.said(turn).await, "error: -32800\n\nerror: -32800");
    assert!(!chat.folder.join("late").exists());
}
