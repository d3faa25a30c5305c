//! Commands that are ended halfway leave nothing behind.

use std::{path::Path, process::Stdio};

use atlas_testkit::*;
use tokio::process::{Child, Command};

use super::entries;

fn scratches(folder: &Path) -> usize {
    entries(folder).iter().filter(|name| name.starts_with(".atlas-")).count()
}

/// Starts a command, and freezes it once it has a scratch database in `folder`.
async fn frozen(setup: &Setup, arguments: &[&str], folder: &Path) -> (Child, Process) {
    let known = entries(folder);
    let mut command = Command::from(setup.command(arguments));
    let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let process = Process::find(child.id().unwrap().cast_signed()).unwrap();
    let is_new =
        |name: &String| !known.contains(name) && folder.join(name).join("atlas.db").exists();
    // It lives only briefly, so this looks without a pause.
    while !entries(folder).iter().any(is_new) {
        assert!(process.is_alive(), "the command ended before it was seen at work");
    }
    process.signal(Signal::STOP);
    (child, process)
}

async fn with_much_to_copy() -> Atlas {
    let mut atlas = Atlas::start(Store::Sqlite).await;
    let bytes: Vec<_> = std::iter::repeat_with(|| fastrand::u8(..)).take(8 << 20).collect();
    super::attach(&atlas.conversation().await, "hello", &bytes).await;
    atlas.end(Signal::INT).await;
    atlas
}

#[tokio::test]
async fn nothing_stays_after_a_sigterm_or_after_a_sigkill_and_another_run() {
    let atlas = with_much_to_copy().await;
    for (arguments, folder) in [
        (["export", "project/all"], "project"),
        (["import", "project/all"], "data"),
        (["backup", "project/backup"], "project/backup"),
    ] {
        let (folder, before) = (atlas.path(folder), entries(&atlas.path("project")));
        let (mut child, process) = frozen(&atlas, &arguments, &folder).await;
        process.signal(Signal::TERM);
        process.signal(Signal::CONT);
        assert_eq!(child.wait().await.unwrap().code(), Some(1));
        assert_eq!((scratches(&folder), entries(&atlas.path("project"))), (0, before));
        assert!(!atlas.path("data/atlas.db-wal").exists());

        frozen(&atlas, &arguments, &folder).await.0.kill().await.unwrap();
        assert_eq!(scratches(&folder), 1);
        atlas.run(&arguments).await;
        assert_eq!(scratches(&folder), 0);
    }
}

#[tokio::test]
async fn a_running_commands_scratch_and_a_folder_of_a_like_name_are_spared() {
    let atlas = with_much_to_copy().await;
    atlas.run(&["backup", "project/.atlas-backup"]).await;
    let (mut child, process) =
        frozen(&atlas, &["export", "project/first"], &atlas.path("project")).await;
    atlas.run(&["export", "project/second"]).await;
    process.signal(Signal::CONT);
    assert!(child.wait().await.unwrap().success());
    assert!(atlas.path("project/.atlas-backup/atlas.db").exists());
}
