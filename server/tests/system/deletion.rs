//! What is deleted is gone: from every byte of the data folder, and from the host.

mod away;
mod markers;
mod steps;

use std::{collections::BTreeSet, fs, path::Path};

use atlas_protocol::{Prompted, TurnState};
use atlas_testkit::{Atlas, Conversation, Setup, Store, new_turn, until};
use futures::future::join_all;
use serde_json::json;

/// Every byte of every file below `folder`. A file that goes meanwhile has none.
pub fn bytes_below(folder: &Path) -> Vec<u8> {
    let read = |entry: fs::DirEntry| match entry.file_type() {
        Ok(kind) if kind.is_dir() => bytes_below(&entry.path()),
        // The reserve is never written to.
        Ok(kind) if kind.is_file() && entry.file_name() != "reserve" => {
            fs::read(entry.path()).unwrap_or_default()
        }
        _ => Vec::new(),
    };
    fs::read_dir(folder).into_iter().flatten().flatten().map(read).collect::<Vec<_>>().concat()
}

/// Those of the markers that are in the data folder.
pub fn found(setup: &Setup, markers: &[impl AsRef<str>]) -> BTreeSet<String> {
    let bytes = bytes_below(&setup.path("data"));
    let text = String::from_utf8_lossy(&bytes);
    markers.iter().map(|it| it.as_ref().to_owned()).filter(|it| text.contains(it)).collect()
}

/// Whether the installation's database holds the text: in SQLite's files, or in a row on Postgres.
pub fn stores(setup: &Setup, text: &str) -> bool {
    let Some(database) = &setup.database else { return !found(setup, &[text]).is_empty() };
    let hex: String = text.bytes().map(|byte| format!("{byte:02x}")).collect();
    let dump = database.dump();
    dump.contains(text) || dump.contains(&hex)
}

/// Waits until none of the markers is in the data folder. The wait's bound is the promised minute.
pub async fn vanish(atlas: &Atlas, markers: &[impl AsRef<str>]) {
    let mut last = BTreeSet::new();
    until("the markers to go", async || {
        let left = found(atlas, markers);
        if left != last {
            println!("still in the data folder: {left:?}");
        }
        last = left;
        last.is_empty()
    })
    .await;
}

pub async fn delete(chat: &Conversation) {
    chat.call::<()>("delete", json!({})).await;
}

pub fn database_size(atlas: &Atlas) -> u64 {
    let size = |name| fs::metadata(atlas.path(name)).map_or(0, |file| file.len());
    size("data/atlas.db") + size("data/atlas.db-wal")
}

/// Uploads and sends a file of this text, repeated to that size.
async fn send_file(chat: &Conversation, text: &str, size: usize) {
    let file = chat.upload(text, text.repeat(size / text.len()).as_bytes()).await;
    let prompt = json!({"turn": new_turn(), "text": "look", "attachments": [file.id]});
    chat.ends(chat.call::<Prompted>("prompt", prompt).await.turn, TurnState::Completed).await;
}

#[tokio::test]
async fn the_record_of_a_crash_goes_with_its_conversation() {
    let mut atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    let record = atlas.path(&format!("data/reading/{}.7.7.renderer", chat.id));
    fs::write(&record, "1").unwrap();
    atlas.restart(atlas_testkit::Signal::KILL).await;
    assert!(record.exists());
    delete(&chat).await;
    assert!(!record.exists());
}

/// Rows of many conversations share pages, which SQLite splits and merges as rows come and go.
#[tokio::test]
async fn nothing_stays_of_conversations_whose_rows_lay_among_others() {
    let (atlas, mut rng) = (Atlas::start(Store::Sqlite).await, fastrand::Rng::with_seed(1));
    let mut chats = Vec::new();
    for letter in 'a'..='l' {
        chats.push((atlas.conversation().await, format!("zq{letter}{letter}marker")));
    }
    for round in 0..3 {
        for _ in 0..6 {
            // The index stores only how a term differs from the one before, so each has two copies.
            let mut word = |marker: &str| format!("{marker}{}{marker}", rng.u32(..));
            let prompts: Vec<_> = (chats.iter().zip(round..))
                .map(|((_, marker), place)| {
                    (0..1 + place * 7 % 23).map(|_| word(marker)).collect::<Vec<_>>().join(" ")
                })
                .collect();
            let turns = chats.iter().zip(&prompts).map(async |((chat, marker), prompt)| {
                chat.complete(prompt).await;
                let title = &prompt[..prompt.len().min(90)];
                chat.call::<()>("rename", json!({"title": title})).await;
                assert!(chat.is_found_by(marker).await);
            });
            join_all(turns).await;
        }
        rng.shuffle(&mut chats);
        let (deleted, mut markers): (Vec<_>, Vec<_>) = chats.drain(..3).unzip();
        // Every row has the id, whether or not the rest is compressed.
        markers.extend(deleted.iter().map(|chat| chat.id.to_string()));
        assert_eq!(found(&atlas, &markers).len(), 6);
        for chat in &deleted {
            delete(chat).await;
        }
        vanish(&atlas, &markers).await;
    }
    for (chat, marker) in &chats {
        assert!(chat.is_found_by(marker).await && chat.markdown().await.contains(marker));
    }
}

#[tokio::test]
async fn the_room_comes_back() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let (large, later) = (atlas.conversation().await, atlas.conversation().await);
    send_file(&large, "first", 8 << 20).await;
    send_file(&later, "kept", 1 << 10).await;
    let unsent = later.upload("unsent", &vec![7; 4 << 20]).await;
    assert!(database_size(&atlas) > 12 << 20);

    delete(&large).await;
    until("the conversation's room", async || database_size(&atlas) < 5 << 20).await;
    let discard = later.client.request(reqwest::Method::DELETE, &unsent.path(later.id));
    assert!(discard.send().await.unwrap().status().is_success());
    until("the upload's room", async || database_size(&atlas) < 2 << 20).await;
    assert!(later.is_found_by("look").await);
}
