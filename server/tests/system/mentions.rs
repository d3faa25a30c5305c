//! Finding files to mention, and what the agent gets for a mention.

use std::{fs, os::unix::fs::symlink, path::Path};

use atlas_protocol::{ErrorKind, Mentions};
use atlas_testkit::*;
use serde_json::{Value, json};

on_both_databases!(
    the_search_is_fuzzy_and_honours_ignore_files,
    nothing_of_the_data_folder_is_listed_or_linked,
    mentions_of_the_folders_files_reach_the_agent_as_links,
);

fn write(folder: &Path, files: &[(&str, &str)]) {
    for (name, text) in files {
        fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
        fs::write(folder.join(name), text).unwrap();
    }
}

async fn find(chat: &Conversation, query: &str) -> Vec<String> {
    let ask = async || chat.call::<Mentions>("mentions", json!({"query": query})).await;
    eventually("a whole answer", async || Some(ask().await).filter(|found| !found.searching))
        .await
        .paths
}

fn links(atlas: &Atlas) -> Vec<Value> {
    atlas.calls("session/prompt").pop().unwrap()["prompt"].as_array().unwrap()[1..].to_vec()
}

async fn the_search_is_fuzzy_and_honours_ignore_files(store: Store) {
    let atlas = Atlas::start(store).await;
    let (chat, plain) = (atlas.conversation().await, atlas.conversation().await);
    let files = [
        (".gitignore", "target/\r\n*.log\r\n!kept.log\r\n"),
        ("src/deep/.gitignore", "secret.rs"),
        ("src/deep/secret.rs", ""),
        ("src/deep/down/main.rs", ""),
        ("target/main.rs", ""),
        ("a.log", ""),
        ("kept.log", ""),
        (".github/workflows/ci.yml", ""),
        ("my notes/План 日本語.md", ""),
        ("line\nbreak", ""),
    ];
    write(&chat.folder, &[(".git/config", "")]);
    write(&atlas.path("project"), &[("elsewhere/outside.txt", "")]);
    for chat in [&chat, &plain] {
        write(&chat.folder, &files);
        symlink(atlas.path("project/elsewhere"), chat.folder.join("link")).unwrap();
        assert_eq!(find(chat, "MAINRS").await, ["src/deep/down/main.rs"]);
        assert_eq!(find(chat, ".log").await, ["kept.log"]);
        assert_eq!(find(chat, "ciyml").await, [".github/workflows/ci.yml"]);
        for query in ["план", "ПЛАН", "日本", "notes md"] {
            assert_eq!(find(chat, query).await, ["my notes/План 日本語.md"], "{query}");
        }
        for query in ["secret", "config", "outside", "break", "../", "\0\\^$!'"] {
            assert_eq!(find(chat, query).await, [""; 0], "{query}");
        }
    }
    let other_user = chat.via(&atlas.user("other").await);
    let refusal = other_user.try_call::<Mentions>("mentions", json!({"query": ""})).await;
    assert_eq!(refusal.unwrap_err().kind, ErrorKind::NotFound);
}

async fn nothing_of_the_data_folder_is_listed_or_linked(store: Store) {
    let setup = Setup::new(store);
    let home = setup.path("");
    let atlas = setup.set("projects", json!([home])).start().await;
    write(&home, &[("project/reserved", "")]);
    let chat = Conversation::create(&atlas.client, "scripted", home.clone()).await;
    assert!(home.join("data/reserve").exists());
    assert_eq!(find(&chat, "reserve").await, ["project/reserved"]);
    chat.complete("@config.toml @data/reserve @data/ @project/../data/reserve").await;
    assert_eq!(links(&atlas), [] as [Value; 0]);
    let inside = Conversation::create(&atlas.client, "scripted", home.join("data")).await;
    assert_eq!(find(&inside, "").await, [""; 0]);
}

async fn mentions_of_the_folders_files_reach_the_agent_as_links(store: Store) {
    let atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    write(&chat.folder, &[("src/a.rs", ""), ("my notes/é #1.md", ""), ("../outside", "")]);
    symlink(atlas.path("project/outside"), chat.folder.join("link")).unwrap();
    let text = "See (@src/a.rs:12), @\"my notes/é #1.md\" and @src/. Again @src/a.rs, not me@src \
                or @missing @ @../outside @link";
    chat.complete(text).await;
    assert_eq!(atlas.prompts(), [text]);
    let link = |name: &str, path: &str| {
        let uri = format!("file://{}/{path}", chat.folder.display());
        json!({"type": "resource_link", "name": name, "uri": uri})
    };
    let spaced = link("my notes/é #1.md", "my%20notes/%C3%A9%20%231.md");
    assert_eq!(links(&atlas), [link("src/a.rs", "src/a.rs"), spaced, link("src/", "src")]);
}

#[tokio::test]
async fn an_edge_searches_the_hosts_files_and_sees_them_come_and_go() {
    let cluster = Cluster::start().await;
    let [_, edge, _] = cluster.conversation().await;
    write(&edge.folder, &[("old.txt", "")]);
    assert_eq!(find(&edge, "txt").await, ["old.txt"]);
    fs::rename(edge.folder.join("old.txt"), edge.folder.join("new.txt")).unwrap();
    until("the new name", async || find(&edge, "txt").await == ["new.txt"]).await;
}
