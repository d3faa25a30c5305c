//! A marker in each thing that a conversation holds, and a search of every byte afterwards.

use atlas_testkit::{Repository, Setup, Signal, Store, on_both_databases};
use serde_json::{Value, json};

use super::{bytes_below, delete, found, send_file, stores, vanish};

on_both_databases!(no_marker_is_left_in_the_data_folder_or_in_git);

const SECRET: &str = "zqsecretmarker";

async fn no_marker_is_left_in_the_data_folder_or_in_git(store: Store) {
    let setup = Setup::new(store).set("mcp.local.command", "sh").set("mcp.local.env.KEY", SECRET);
    let mut atlas = setup.start().await;
    let repository = Repository::of(&atlas, "echo first > tracked");
    let (chat, kept) = (repository.conversation(&atlas).await, atlas.conversation().await);
    kept.complete("zqkeptmarker").await;
    chat.complete("zqpromptmarker").await;
    send_file(&chat, "zqattachedmarker", 20_000).await;
    // In two halves, so that the prompts do not hold these.
    chat.work("printf zqoutput%s marker").await;
    let turn = chat.work("printf zqchanged%s marker | tee tracked > untracked").await;
    assert_eq!(chat.changed(json!({"turn": turn})).await, ["modified tracked", "added untracked"]);
    chat.complete("stderr zqstderrmarker").await;
    chat.call::<()>("rename", json!({"title": "zqtitlemarker"})).await;
    assert!(chat.is_found_by("zqoutputmarker").await);
    assert!(atlas.calls("session/new")[1].to_string().contains(SECRET));
    atlas.restart(Signal::INT).await;
    chat.hold("say zqrunningmarker", "").await;
    chat.prompt("zqqueuedmarker").await;
    let draft = json!({"id": "1", "name": "message", "base": "", "text": "zqdraftmarker"});
    chat.call::<Value>("save_drafts", json!({"writer": "pc", "changes": [draft]})).await;

    let kinds = [
        "prompt", "attached", "output", "changed", "stderr", "title", "running", "queued", "draft",
    ];
    let mut markers = kinds.map(|kind| format!("zq{kind}marker")).to_vec();
    // Frames and snapshots are compressed, but each row and each path has the id.
    let id = chat.id.to_string();
    markers.extend([SECRET.into(), id.clone()]);
    assert!(found(&atlas, &markers).contains("zqattachedmarker"));
    assert!([&id, "zqattachedmarker", "zqtitlemarker"].iter().all(|it| stores(&atlas, it)));
    delete(&chat).await;
    vanish(&atlas, &markers).await;

    let paths = repository.sh(&format!("find .git {}", atlas.path("data").display()));
    let objects = repository.sh("git cat-file --batch-all-objects --batch | tr -cd '[:print:]'");
    let files = String::from_utf8_lossy(&bytes_below(&repository.0.join(".git"))).into_owned();
    let rows = atlas.database.as_ref().map(|database| database.dump()).unwrap_or_default();
    for marker in &markers {
        let hex: String = marker.bytes().map(|byte| format!("{byte:02x}")).collect();
        for text in [&paths, &objects, &files, &rows] {
            assert!(!text.contains(marker) && !text.contains(&hex), "{marker} in {text}");
        }
    }
    assert!(!paths.contains("data/snapshots/"), "{paths}");
    assert!(objects.contains("first") && kept.is_found_by("zqkeptmarker").await);
}
