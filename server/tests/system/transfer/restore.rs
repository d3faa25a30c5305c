//! `atlas restore`.

use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use atlas_protocol::TurnState::*;
use atlas_testkit::*;
use serde_json::json;

use super::{copy, entries, listed, release};
use crate::cli::refusal;

on_both_databases!(a_backup_takes_the_folders_place_with_its_snapshots_and_the_rest_is_kept);

/// The folder that a restore's report names.
fn kept(report: &str) -> PathBuf {
    report.split_once("before is in ").unwrap().1.split_once(". Delete").unwrap().0.into()
}

fn contents(folder: &Path) -> Vec<(String, Vec<u8>)> {
    let read = |name: String| (name.clone(), fs::read(folder.join(name)).unwrap_or_default());
    entries(folder).into_iter().map(read).collect()
}

async fn a_backup_takes_the_folders_place_with_its_snapshots_and_the_rest_is_kept(store: Store) {
    let source = Atlas::start(store).await;
    let repository = Repository::of(&source, "echo one > a");
    let chat = Conversation::create(&source.client, "scripted", repository.0.clone()).await;
    let turn = chat.prompt("run echo two > a").await;
    chat.ends(turn, Completed).await;
    assert_eq!(chat.changed(json!({"turn": turn})).await, ["modified a"]);
    source.run(&["backup", "backup"]).await;
    let backup = super::path(&source, "backup");
    let untouched = contents(backup.as_ref());
    assert_eq!(entries(backup.as_ref()), ["atlas.db", "snapshots"]);

    let projects = json!([source.path("project")]);
    let mut atlas = Setup::new(Store::Sqlite).set("projects", projects).start().await;
    let lost = Conversation::create(&atlas.client, "scripted", source.path("project")).await;
    let (held, agent) = lost.hold("say hello", "").await;
    assert_has(&refusal(atlas.command(&["restore", &backup])).await, &["running Atlas"]);
    assert!(agent.is_alive());
    atlas.end(Signal::KILL).await;

    let report = atlas.run(&["restore", &backup]).await;
    assert_has(&report, &["Restored 1 conversation "]);
    assert_eq!(atlas.processes(), []);
    assert!(contents(backup.as_ref()) == untouched);
    assert_eq!(kept(&report).parent(), atlas.path("data").canonicalize().unwrap().parent());
    atlas.start_again().await;
    let restored = chat.via(&atlas.client.with_token(source.client.token.clone()));
    assert_eq!(restored.changed(json!({"turn": turn})).await, ["modified a"]);

    // What was kept is a backup too, WAL and all.
    atlas.end(Signal::INT).await;
    atlas.run(&["restore", kept(&report).to_str().unwrap()]).await;
    atlas.start_again().await;
    assert_eq!(lost.state(held).await, Interrupted);
    assert_has(&lost.markdown().await, &["hello"]);
}

#[tokio::test]
async fn a_bad_backup_changes_nothing() {
    let mut atlas = Atlas::start(Store::Sqlite).await;
    atlas.conversation().await.complete("words 2000").await;
    atlas.run(&["backup", "backup"]).await;
    atlas.run(&["export", "all.atlas"]).await;
    atlas.end(Signal::INT).await;
    let (before, around) = (contents(&atlas.path("data")), entries(&atlas.path("")));

    for (backup, cause) in [
        ("nowhere", "No such file"),
        ("project", "no atlas.db"),
        ("all.atlas", "atlas import"),
        ("data", "the data folder itself"),
    ] {
        assert_has(&refusal(atlas.command(&["restore", backup])).await, &[backup, cause]);
    }
    let mut to_postgres = atlas.command(&["restore", "backup"]);
    to_postgres.env("ATLAS_DATABASE_URL", "postgres:///atlas");
    assert_has(&refusal(to_postgres).await, &["Postgres", "atlas import"]);

    let whole = fs::read(atlas.path("backup/atlas.db")).unwrap();
    let mut scratched = whole.clone();
    scratched[whole.len() / 4..whole.len() / 2].fill(7);
    for damaged in [&whole[..whole.len() / 2], &scratched, b"", &[b'x'; 5000]] {
        fs::write(atlas.path("backup/atlas.db"), damaged).unwrap();
        let complaint = refusal(atlas.command(&["restore", "backup"])).await;
        assert_has(&complaint, &["backup is damaged", "Nothing was restored"]);
    }
    assert!(contents(&atlas.path("data")) == before);
    assert_eq!(entries(&atlas.path("")), around);
}

#[tokio::test]
async fn the_first_releases_backup_is_restored_to_a_new_folder() {
    let setup = Setup::new(Store::Sqlite);
    release::backup(&setup, "old");
    assert!(!setup.run(&["restore", "old"]).await.contains("before"));
    assert!(!listed(&setup.start().await.client).await.is_empty());
}

#[tokio::test]
async fn a_folder_of_other_files_is_not_taken_over() {
    let setup = Setup::new(Store::Sqlite);
    release::backup(&setup, "old");
    fs::create_dir(setup.path("data")).unwrap();
    fs::write(setup.path("data/thesis.tex"), "mine").unwrap();
    let refused = refusal(setup.command(&["restore", "old"])).await;
    assert_has(&refused, &["holds thesis.tex, and is not an Atlas data folder"]);
    assert_eq!(contents(&setup.path("data")), [("thesis.tex".into(), b"mine".to_vec())]);
}

#[tokio::test]
async fn a_linked_folder_stays_linked_and_a_backup_and_a_config_inside_it_stay() {
    let setup = Setup::new(Store::Sqlite);
    fs::create_dir(setup.path("real")).unwrap();
    symlink("real", setup.path("data")).unwrap();
    copy(&setup, "config.toml", "data/own.toml");
    let setup = setup.flag("--config", "data/own.toml");
    setup.run(&["token", "create"]).await;
    setup.run(&["backup", "data/backups/first"]).await;
    setup.run(&["user", "add", "later"]).await;

    let report = setup.run(&["restore", "data/backups/first"]).await;
    assert_eq!(entries(&kept(&report)), ["atlas.db"]);
    assert!(setup.path("data").is_symlink() && setup.path("real/backups/first/atlas.db").exists());
    refusal(setup.command(&["token", "create", "--user", "later"])).await;
    setup.start().await;
}

#[tokio::test]
async fn a_mount_point_keeps_what_it_held_inside() {
    let setup = Setup::new(Store::Sqlite);
    setup.run(&["token", "create"]).await;
    setup.run(&["backup", "backup"]).await;
    let mount = r#"mount --bind data data && exec "$0" "$@""#;
    let setup = setup.under(&["unshare", "--map-root-user", "--mount", "sh", "-c", mount]);
    for _ in 0..2 {
        let kept = kept(&setup.run(&["restore", "backup"]).await);
        assert_eq!(kept.parent().unwrap(), setup.path("data").canonicalize().unwrap());
        assert_eq!(entries(&kept), ["atlas.db"]);
    }
    setup.run(&["token", "create"]).await;
}

/// An entry that cannot be moved stops a restore halfway, as a kill would.
#[tokio::test]
async fn a_restore_that_was_cut_short_is_finished_by_the_next_start() {
    let mut atlas = Atlas::start(Store::Sqlite).await;
    atlas.conversation().await.complete("zebra").await;
    atlas.run(&["backup", "backup"]).await;
    atlas.conversation().await.complete("okapi").await;
    atlas.end(Signal::KILL).await;

    let restore = atlas.command(&["restore", "backup"]);
    let mut stuck = std::process::Command::new("unshare");
    let mount = r#"mount --bind data/runs data/runs && exec "$0" "$@""#;
    stuck.args(["--map-root-user", "--mount", "sh", "-c", mount]).current_dir(atlas.path(""));
    stuck.arg(restore.get_program()).args(restore.get_args());
    assert_has(&refusal(stuck).await, &["runs", "busy"]);

    atlas.start_again().await;
    assert_eq!(listed(&atlas.client).await.len(), 1);
    let kept = entries(&atlas.path("")).into_iter().find(|name| name.starts_with("data.")).unwrap();
    atlas.end(Signal::INT).await;
    assert_has(&atlas.run(&["restore", &kept]).await, &["Restored 2 conversations"]);
}
