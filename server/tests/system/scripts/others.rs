//! `atlas ls`, `atlas stop` and `atlas completions`, and all commands without a server.

use std::{collections::HashMap, process::Command};

use atlas_protocol::LIST_PAGE;
use atlas_testkit::*;
use serde_json::{Value, json};

use super::run::Run;

on_both_databases!(ls_lists_all_of_a_users_conversations, stop_exits_by_its_outcome);

async fn listed(atlas: &Atlas, arguments: &[&str]) -> Vec<Value> {
    let run = Run::start(atlas, &[&["ls", "--json"], arguments].concat()).exits(0).await;
    serde_json::from_str(&run.out()).unwrap()
}

async fn ls_lists_all_of_a_users_conversations(store: Store) {
    let atlas = Atlas::start(store).await;
    assert_eq!(Run::start(&atlas, &["ls"]).exits(0).await.out(), "");
    atlas.conversation().await.call::<()>("archive", json!({"archived": true})).await;
    for _ in 0..LIST_PAGE {
        atlas.conversation().await;
    }
    let asking = atlas.conversation().await;
    asking.prompt("ask 日本語").await;
    asking.permission().await;

    let rows = listed(&atlas, &[]).await;
    assert_eq!(rows.len(), LIST_PAGE as usize + 1);
    assert_eq!([&rows[0]["id"], &rows[0]["state"]], [&json!(asking.id), &json!("asking")]);
    assert_eq!(rows[1]["state"], "new");
    assert_eq!(listed(&atlas, &["--archived"]).await.len(), 1);
    atlas.user("guest").await;
    assert_eq!(listed(&atlas, &["--user", "guest"]).await.len(), 0);

    let table = Run::start(&atlas, &["ls"]).exits(0).await.out();
    let lines: Vec<_> = table.lines().collect();
    assert!(lines[1].starts_with(&asking.id.to_string()[..8]), "{table}");
    assert_eq!(lines[0].find("TITLE"), lines[1].find("ask 日本語"), "{table}");
}

async fn stop_exits_by_its_outcome(store: Store) {
    let atlas = Atlas::start(store).await;
    let mut by_digit = HashMap::new();
    let (idle, busy) = loop {
        let next = atlas.conversation().await;
        if let Some(earlier) = by_digit.insert(next.id.to_string().remove(0), next.clone()) {
            break (earlier, next);
        }
    };
    let (turn, _) = busy.hold("say one", "").await;
    let [idle_id, busy_id] = [&idle, &busy].map(|conversation| conversation.id.to_string());
    let stop = async |names: &[&str], code| {
        Run::start(&atlas, &[&["stop"], names].concat()).exits(code).await
    };

    assert_has(
        &stop(&[&busy_id[..1]], 1).await.err(),
        &["2 conversations", &idle_id[..8], &busy_id[..8]],
    );
    stop(&[""], 1).await;
    atlas.user("guest").await;
    stop(&["--user", "guest", &busy_id], 3).await;
    assert_has(&stop(&[&idle_id[..13]], 3).await.out(), &["not_found"]);
    assert_eq!(busy.state(turn).await, atlas_protocol::TurnState::Running);

    let run = stop(&["zz", &busy_id[..13].to_uppercase()], 1).await;
    assert_has(&(run.out() + &run.err()), &["aborted", "\"zz\""]);
    assert_eq!(busy.state(turn).await, atlas_protocol::TurnState::Stopped);
    busy.hold("say two", "").await;
    stop(&[&format!("{}/c/{busy_id}#e1", atlas.client.url())], 0).await;
}

#[tokio::test]
async fn without_a_server_each_command_says_so_and_writes_nothing() {
    let never = Setup::new(Store::Sqlite);
    let mut dead = Atlas::start(Store::Sqlite).await;
    dead.end(Signal::KILL).await;
    for setup in [&never, &dead] {
        for arguments in [&["ask", "hi"][..], &["ls"], &["stop", "a"]] {
            let run = Run::start(setup, arguments).exits(1).await;
            assert_has(&run.err(), &["No Atlas is running", setup.path("data").to_str().unwrap()]);
        }
    }
    assert!(!never.path("data").exists());
}

#[tokio::test]
async fn bash_completes_commands_and_flags() {
    let setup = Setup::new(Store::Sqlite);
    let script = Run::start(&setup, &["completions", "bash"]).exits(0).await.out();
    let file = setup.path("atlas.bash");
    let tries = "COMP_WORDS=(atlas as); COMP_CWORD=1; _atlas atlas as atlas; echo ${COMPREPLY[@]}
                 COMP_WORDS=(atlas ls --js); COMP_CWORD=2; _atlas atlas --js ls; echo ${COMPREPLY[@]}";
    std::fs::write(&file, script + tries).unwrap();
    assert_eq!(Command::new("bash").arg(file).output().unwrap().stdout, b"ask\n--json\n");
    for shell in ["zsh", "fish"] {
        assert_has(
            &Run::start(&setup, &["completions", shell]).exits(0).await.out(),
            &["archived"],
        );
    }
}
