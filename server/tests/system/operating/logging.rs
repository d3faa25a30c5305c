//! The server's own log.

use std::{fs::File, os::unix::fs::MetadataExt};

use atlas_testkit::*;
use serde_json::{Value, json};

use crate::cli::refusal;

const FORGERY: &str = "x\nERROR forged \u{1b}[2J\" turn=1";

/// Fails a turn in a way that has Atlas log the name of its folder.
async fn lose_a_folder(atlas: &Atlas) {
    let folder = atlas.path("project").join(FORGERY);
    std::fs::create_dir(&folder).unwrap();
    let chat = Conversation::create(&atlas.client, "scripted", folder.clone()).await;
    std::fs::remove_dir(folder).unwrap();
    chat.fails(chat.prompt("hello").await).await;
}

#[tokio::test]
async fn json_tells_each_turns_story_and_holds_no_link_or_prompt() {
    let mut atlas = Setup::new(Store::Sqlite).env("ATLAS_LOG_FORMAT", "json").start().await;
    let chat = atlas.conversation().await;
    let run = chat.resume().await;
    let turn = chat.prompt("stderr private-words\nexit 3").await;
    chat.fails(turn).await;
    lose_a_folder(&atlas).await;
    let complaint = refusal(atlas.command(&[])).await;
    atlas.end(Signal::INT).await;

    let log = atlas.log() + &complaint;
    let lines: Vec<Value> =
        log.lines().map(|line| serde_json::from_str(line).expect(line)).collect();
    let id = chat.id;
    for wanted in [
        json!({"level": "info", "message": "Atlas is starting", "version": env!("CARGO_PKG_VERSION")}),
        json!({"message": "a run has started", "conversation": id, "run": run, "agent": "scripted"}),
        json!({"message": "a turn has started", "conversation": id, "turn": turn}),
        json!({"message": "a run has ended", "conversation": id, "run": run, "cause": "Exited(3)"}),
        json!({"message": "a turn has ended", "conversation": id, "turn": turn, "state": "failed"}),
        json!({"level": "warn", "message": "a run could not be started"}),
        json!({"level": "error"}),
    ] {
        let fields = wanted.as_object().unwrap();
        let fits = |line: &Value| fields.iter().all(|(name, value)| line[name] == *value);
        assert!(lines.iter().any(fits), "{wanted}");
    }
    assert!(lines.iter().any(|line| line["cause"].as_str().is_some_and(|it| it.contains(FORGERY))));
    assert!(!log.contains("atlas_") && !log.contains("private-words"));
}

#[tokio::test]
async fn a_level_leaves_out_the_rest_and_a_folders_name_forges_no_line() {
    let atlas = Setup::new(Store::Sqlite).flag("--log-level", "warn").start().await;
    atlas.conversation().await.complete("hello").await;
    lose_a_folder(&atlas).await;
    let log = atlas.log();
    assert_has(&log, &[r#"x\nERROR forged \u{1b}[2J\" turn=1"#]);
    let printed =
        |line: &&str| line.starts_with("Atlas is listening") || line.starts_with("Log in");
    assert!(
        log.lines().filter(|line| !printed(line)).all(|line| line.contains("Z  WARN ")),
        "{log}"
    );
}

#[tokio::test]
async fn the_journal_gets_priorities_and_no_link() {
    let setup = Setup::new(Store::Sqlite);
    let journal = File::create(setup.path("log")).unwrap().metadata().unwrap();
    let stream = format!("{}:{}", journal.dev(), journal.ino());
    let service = setup.env("JOURNAL_STREAM", &stream).start().await;
    assert_has(&service.log(), &["<6>Atlas is listening", "atlas login-link"]);
    assert!(!service.log().contains("atlas_"));
    let journal = File::options().append(true).open(service.path("log")).unwrap();
    let mut failing = service.command(&["import", "absent"]);
    assert!(!failing.stderr(journal).status().unwrap().success());
    assert_has(&service.log(), &["\n<3>absent cannot be used"]);

    // A terminal on a desktop inherits the variable.
    let elsewhere = Setup::new(Store::Sqlite).env("JOURNAL_STREAM", stream).start().await;
    until("the link", async || elsewhere.log().contains("/login?")).await;
}

#[tokio::test]
async fn a_librarys_warning_is_logged_without_its_values() {
    let database = Database::create().into();
    let setup = Setup::on(&database);
    let url = format!("{}?sslpassword=sesame", database.url);
    let log = setup.flag("--database-url", &url).start().await.log();
    assert!(log.contains("connect parameter") && !log.contains("sesame"), "{log}");
}
