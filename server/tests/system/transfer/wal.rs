//! SQLite's one file after a clean exit, and files that are copied in beside a WAL.

use std::fs;

use atlas_testkit::*;

use super::{copy, entries, listed, path, release};
use crate::cli::refusal;

/// Enough for SQLite to copy its WAL into the file, and start it over.
const OVER_A_WAL: usize = 5 << 20;

async fn fill_the_wal(atlas: &Atlas) {
    let bytes: Vec<_> = std::iter::repeat_with(|| fastrand::u8(..)).take(OVER_A_WAL).collect();
    super::attach(&atlas.conversation().await, "hello", &bytes).await;
}

async fn is_refused_untouched(setup: &Setup) {
    let files =
        || ["data/atlas.db", "data/atlas.db-wal"].map(|it| fs::read(setup.path(it)).unwrap());
    let before = files();
    for arguments in [&[][..], &["token", "create"], &["backup", "unmade"]] {
        let complaint = refusal(setup.command(arguments)).await;
        assert_has(&complaint, &["atlas.db-wal belongs to another", "atlas restore"]);
    }
    let doctor = setup.command(&["doctor"]).output().unwrap();
    assert_has(&String::from_utf8(doctor.stdout).unwrap(), &["FAIL  database", "atlas.db-wal"]);
    assert!(before == files());
}

#[tokio::test]
async fn a_clean_exit_leaves_one_whole_file() {
    let mut atlas = Atlas::start(Store::Sqlite).await;
    let is_one_file = |atlas: &Atlas| {
        let mut names = entries(&atlas.path("data"));
        names.retain(|name| name.starts_with("atlas.db"));
        names == ["atlas.db"]
    };
    for (count, signal) in [(1, Signal::INT), (2, Signal::TERM)] {
        let chat = atlas.conversation().await;
        let _viewer = chat.watch().await;
        chat.prompt("words 100000 500").await;
        chat.shows("w20 ").await;
        assert!(atlas.end(signal).await.success());
        assert!(is_one_file(&atlas));
        atlas.start_again().await;
        assert_eq!(listed(&atlas.client).await.len(), count);
    }
    atlas.end(Signal::KILL).await;
    for arguments in
        [&["token", "create"][..], &["export", "all"], &["import", "all"], &["doctor"], &["pair"]]
    {
        atlas.run(arguments).await;
        assert!(is_one_file(&atlas), "{arguments:?}");
    }
    refusal(atlas.command(&["user", "add", "owner"])).await;
    assert!(is_one_file(&atlas));
}

#[tokio::test]
async fn a_backup_that_is_copied_in_after_a_stop_opens() {
    let mut atlas = Atlas::start(Store::Sqlite).await;
    let kept = atlas.conversation().await;
    kept.complete("zebra").await;
    atlas.run(&["backup", "backup"]).await;
    let (_, agent) = atlas.conversation().await.hold("say hello", "").await;
    atlas.end(Signal::TERM).await;
    copy(&atlas, "backup/.", "data");
    atlas.start_again().await;
    assert_eq!(listed(&atlas.client).await.len(), 1);
    until("the forgotten agent to end", async || !agent.is_alive()).await;
    assert_has(&kept.complete("recall").await, &["zebra"]);
}

#[tokio::test]
async fn an_older_file_does_not_take_up_an_agent_that_has_gone_on_since() {
    let mut atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    chat.complete("say one").await;
    atlas.end(Signal::TERM).await;
    copy(&atlas, "data/atlas.db", "older.db");
    atlas.start_again().await;
    for _ in 0..3 {
        chat.complete("words 50").await;
    }
    atlas.end(Signal::TERM).await;
    copy(&atlas, "older.db", "data/atlas.db");
    atlas.start_again().await;
    assert_eq!(chat.complete("say two").await, "two");
}

#[tokio::test]
async fn after_a_crash_only_the_file_that_the_wal_continues_opens() {
    let mut atlas = Atlas::start(Store::Sqlite).await;
    atlas.conversation().await.complete("zebra").await;
    atlas.run(&["backup", "backup"]).await;
    atlas.end(Signal::INT).await;
    copy(&atlas, "data/atlas.db", "stopped.db");
    atlas.start_again().await;

    // The file's pages are still those of the copy, but the WAL would undo the restore.
    atlas.conversation().await.complete("okapi").await;
    atlas.end(Signal::KILL).await;
    copy(&atlas, "data/atlas.db", "own.db");
    copy(&atlas, "stopped.db", "data/atlas.db");
    is_refused_untouched(&atlas).await;
    copy(&atlas, "own.db", "data/atlas.db");
    atlas.start_again().await;

    copy(&atlas, "data/atlas.db", "running.db");
    fill_the_wal(&atlas).await;
    atlas.end(Signal::KILL).await;
    copy(&atlas, "data/atlas.db", "own.db");
    for other in ["running.db", "stopped.db", "backup/atlas.db"] {
        copy(&atlas, other, "data/atlas.db");
        is_refused_untouched(&atlas).await;
    }
    copy(&atlas, "own.db", "data/atlas.db");
    atlas.start_again().await;
    assert_eq!(listed(&atlas.client).await.len(), 3);

    atlas.end(Signal::KILL).await;
    copy(&atlas, "backup/.", "data");
    fs::remove_file(atlas.path("data/atlas.db-wal")).unwrap();
    atlas.start_again().await;
    assert_eq!(listed(&atlas.client).await.len(), 1);
}

#[tokio::test]
async fn a_crash_is_recovered_from_wherever_the_wal_ends() {
    let mut atlas = Atlas::start(Store::Sqlite).await;
    fill_the_wal(&atlas).await;
    atlas.restart(Signal::KILL).await;
    atlas.conversation().await.complete("words 20").await;
    atlas.end(Signal::KILL).await;
    let [file, wal] = ["data/atlas.db", "data/atlas.db-wal"].map(|name| atlas.path(name));
    let (base, logged) = (fs::read(&file).unwrap(), fs::read(&wal).unwrap());
    let frame = 24 + 4096;
    for end in [0, 20, 32, 100, 32 + frame, 32 + frame * 5 / 2, logged.len() / 2, logged.len()] {
        fs::write(&file, &base).unwrap();
        fs::write(&wal, &logged[..end]).unwrap();
        atlas.run(&["token", "create"]).await;
    }
    // As after a kill in a checkpoint, which had written the first page and no other.
    let is_first_page = |it: &&[u8]| it[..4] == [0, 0, 0, 1] && it[8..16] == logged[16..24];
    let first_page = &logged[32..].chunks_exact(frame).rfind(is_first_page).unwrap()[24..];
    fs::write(&file, [first_page, &base[first_page.len()..]].concat()).unwrap();
    fs::write(&wal, &logged).unwrap();
    atlas.start_again().await;
    assert_eq!(listed(&atlas.client).await.len(), 2);
}

#[tokio::test]
async fn the_first_releases_wal_and_backups_are_told_apart_too() {
    let mut atlas = Atlas::start(Store::Sqlite).await;
    atlas.run(&["backup", "new"]).await;
    release::backup(&atlas, "old");
    atlas.end(Signal::KILL).await;
    copy(&atlas, "old/.", "data");
    is_refused_untouched(&atlas).await;

    for backup in ["old/.", "new/."] {
        let crashed = release::crashed();
        copy(&crashed, &path(&atlas, backup), "data");
        is_refused_untouched(&crashed).await;
    }
}
