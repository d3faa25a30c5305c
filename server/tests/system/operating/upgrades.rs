//! Replacing the binary and restarting, under running turns.

use std::{fs, sync::Arc};

use atlas_protocol::TurnState::Completed;
use atlas_testkit::*;
use futures::future::join_all;
use reqwest::Method;
use serde_json::json;

use crate::login::header;

#[tokio::test]
async fn a_rolling_restart_of_three_hosts_loses_no_turn_and_no_word() {
    const WORDS: usize = 200;
    let database = Arc::new(Database::create());
    let start = |name| Setup::on(&database).flag("--host", name).start();
    let mut hosts = join_all(["a", "b", "c"].map(start)).await;
    let script: String = (0..3).map(|gate| format!("gate {gate}\nwords {WORDS} 200\n")).collect();

    // Each turn runs on one host, and is watched through all three.
    let (mut turns, mut viewers) = (Vec::new(), Vec::new());
    for (host, name) in hosts.iter().zip(["a", "b", "c"]) {
        let (folder, client) = (host.path("project"), host.client.clone());
        let body = json!({"host": name, "agent": "scripted", "cwd": folder});
        let id = client.call::<atlas_protocol::Created>("create_conversation", body).await.id;
        let chat = Conversation { id, folder, client };
        let running = chat.prompt(&format!("{script}gate end\nstreamed")).await;
        for (through, other) in hosts.iter().enumerate() {
            viewers.push((through, chat.via(&other.client).watch().await));
        }
        turns.push((chat, vec![running]));
    }

    for down in 0..3 {
        let up = (down + 1) % 3;
        turns.iter().for_each(|(chat, _)| chat.open(&down.to_string()));
        for (_, viewer) in &mut viewers {
            viewer.shows(&format!("w{}", down * WORDS + 1)).await;
        }
        assert!(hosts[down].end(Signal::TERM).await.success());
        for (through, viewer) in viewers.iter_mut().filter(|(through, _)| *through == down) {
            viewer.reconnect(&hosts[up].client).await;
            *through = up;
        }
        for (chat, prompted) in &mut turns {
            prompted.push(chat.via(&hosts[up].client).prompt(&format!("queued {down}")).await);
        }
        hosts[down].start_again().await;
    }

    turns.iter().for_each(|(chat, _)| chat.open("end"));
    for (host, (chat, prompted)) in hosts.iter().zip(&turns) {
        for turn in prompted {
            chat.ends(*turn, Completed).await;
        }
        assert_words(&chat.said(prompted[0]).await, 3 * WORDS);
        assert_eq!(host.prompts(), ["streamed", "queued 0", "queued 1", "queued 2"]);
        assert_eq!(host.calls("initialize").len(), 1, "one agent all along");
    }
    for (_, viewer) in &mut viewers {
        viewer.shows("echo: queued 2").await;
        assert_words(&viewer.html(), 3 * WORDS);
    }
}

#[tokio::test]
async fn the_binary_is_replaced_under_a_server_and_its_keepers() {
    let setup = Setup::new(Store::Sqlite);
    let (installed, new) = (setup.path("atlas"), setup.path("atlas.new"));
    // By another process: one that this one forks meanwhile would hold the copy open for writing.
    let install = || {
        let copied = std::process::Command::new("cp").arg(binary("atlas")).arg(&new).status();
        assert!(copied.unwrap().success());
        fs::rename(&new, &installed).unwrap();
    };
    install();
    let instead = ["sh", "-c", r#"shift; exec "$0" "$@""#, installed.to_str().unwrap()];
    let mut atlas = setup.under(&instead).start().await;
    let (before, between) = (atlas.conversation().await, atlas.conversation().await);
    let (first, _) = before.hold("words 5", "words 5").await;

    install();
    let (second, _) = between.hold("words 5", "words 5").await;
    atlas.restart(Signal::TERM).await;
    for (chat, turn) in [(before, first), (between, second)] {
        chat.open("go");
        chat.ends(turn, Completed).await;
        assert_words(&chat.said(turn).await, 10);
    }
}

#[tokio::test]
async fn a_file_of_another_version_is_sought_a_few_times_and_then_missing() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let (mut query, mut statuses) = (String::new(), Vec::new());
    for _ in 0..16 {
        let path = format!("/assets/atlas-0000000000000000.js{query}");
        let response = atlas.client.anonymous(Method::GET, &path).send().await.unwrap();
        assert_eq!(header(&response, "cache-control"), "no-store");
        query = header(&response, "location").to_owned();
        statuses.push(response.status().as_u16());
    }
    assert_eq!(statuses, [&[307; 15][..], &[404]].concat());
}
