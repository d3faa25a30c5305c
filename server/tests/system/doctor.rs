//! `atlas doctor`.

use std::{fs, process::Stdio};

use atlas_testkit::{Process, Setup, Signal, Store, assert_has, on_both_databases, until};
use tokio::process::Command;

use crate::transfer::attach;

on_both_databases!(
    it_passes_beside_a_running_server_and_touches_none_of_its_agents,
    it_says_what_takes_the_room,
);

async fn doctor(setup: &Setup, passes: bool, expected: &[&str]) {
    let output = Command::from(setup.command(&["doctor"])).output().await.unwrap();
    let report = String::from_utf8(output.stdout).unwrap();
    assert_eq!((output.status.success(), report.contains("FAIL")), (passes, !passes), "{report}");
    assert_has(&report, expected);
}

async fn leaves_nothing(setup: &Setup) {
    until("every process to end", async || setup.processes().is_empty()).await;
}

async fn it_passes_beside_a_running_server_and_touches_none_of_its_agents(store: Store) {
    let atlas = Setup::new(store).agent("forgetful", &["--resume", "none"]).start().await;
    let (_, agent) = atlas.conversation().await.hold("say hello", "").await;
    let before = atlas.processes();
    let expected = ["ok    config", "ok    database", "resumes sessions", "cannot resume sessions"];
    doctor(&atlas, true, &expected).await;
    until("only the server's processes", async || atlas.processes() == before).await;
    assert!(agent.is_alive());
    assert_eq!(atlas.calls("session/prompt").len(), 1);
}

#[tokio::test]
async fn it_names_each_agents_fault_with_its_remedy_and_goes_on() {
    let setup = Setup::new(Store::Sqlite)
        .set("agents.absent.command", "no-such-agent")
        .agent(
            "crashing",
            &["--before", "initialize", "daemon sleep 600\nstderr Out of tea\nexit 3"],
        )
        .agent("goose", &["--before", "session/new", "fail -32000 Log in"])
        .offer(
            "omp",
            "bash".as_ref(),
            &[
                "-c",
                "exec \"$0\" --state state",
                &atlas_testkit::binary("scripted-agent").to_string_lossy(),
            ],
        );
    let expected = [
        "`no-such-agent` was not found. Install it",
        "exited with status 3.\n        Out of tea",
        "goose needs a login. Run `goose configure`",
        "FAIL  agent omp: Atlas's extension did not load",
        "ok    agent scripted: opened a session",
    ];
    doctor(&setup, false, &expected).await;
    leaves_nothing(&setup).await;
}

#[tokio::test]
async fn it_reports_a_silent_agent_a_bad_database_no_agents_and_a_bad_config() {
    let setup = Setup::new(Store::Sqlite)
        .offer("scripted", "sleep".as_ref(), &["600"])
        .set("timeouts.start", "100ms")
        .flag("--database-url", "mysql://nowhere");
    doctor(&setup, false, &["FAIL  database: The database URL", "did not answer `initialize`"])
        .await;
    leaves_nothing(&setup).await;
    fs::write(setup.path("config.toml"), "[agents]").unwrap();
    doctor(&setup, false, &["only the demo. Install one of omp"]).await;
    fs::write(setup.path("config.toml"), "colour = 1").unwrap();
    doctor(&setup, false, &["FAIL  config", "line 1, key `colour`"]).await;
}

#[tokio::test]
async fn ctrl_c_ends_the_agent_that_is_being_tried() {
    let setup =
        Setup::new(Store::Sqlite).agent("scripted", &["--before", "initialize", "gate never"]);
    let setup = setup.set("timeouts.start", "1h");
    let mut child = Command::from(setup.command(&["doctor"]))
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    setup.called("initialize").await;
    Process::find(child.id().unwrap().cast_signed()).unwrap().signal(Signal::INT);
    assert_eq!(child.wait().await.unwrap().code(), Some(1));
    leaves_nothing(&setup).await;
}

#[tokio::test]
async fn it_asks_an_agent_that_can_tell_whether_it_is_logged_in() {
    let setup = Setup::new(Store::Sqlite).agent("scripted", &["--offers", "status"]);
    doctor(&setup, false, &["scripted needs a login"]).await;
}

#[tokio::test]
async fn it_says_that_a_mistyped_folder_has_no_database_and_makes_none() {
    let setup = Setup::new(Store::Sqlite);
    doctor(&setup, true, &["note  database: there is none in"]).await;
    assert!(!setup.path("data").exists());
}

async fn it_says_what_takes_the_room(store: Store) {
    let atlas = Setup::new(store).start().await;
    let (small, large) = (atlas.conversation().await, atlas.conversation().await);
    small.complete("hello").await;
    let noise: Vec<_> = std::iter::repeat_with(|| fastrand::u8(..)).take(3_000_000).collect();
    attach(&large, "Stripes", &noise).await;
    let report = atlas.run(&["doctor"]).await;
    let first_under = |heading| report.split_once(heading).unwrap().1.lines().nth(1).unwrap();
    assert_has(first_under("the database takes"), &[" 3.", "MB  attachments"]);
    assert_has(first_under("logs and files take"), &[&format!("3.0 MB  {} Stripes", large.id)]);
    assert_has(&report, &["ok    integrity", "the data folder takes", &small.id.to_string()]);
}

#[tokio::test]
async fn it_finds_a_damaged_page_in_sqlite() {
    let mut atlas = Setup::new(Store::Sqlite).start().await;
    attach(&atlas.conversation().await, "hello", &[b'z'; 100_000]).await;
    atlas.end(Signal::INT).await;
    let mut bytes = fs::read(atlas.path("data/atlas.db")).unwrap();
    bytes.chunks_mut(4096).find(|page| page.ends_with(&[b'z'; 4000])).unwrap().fill(0);
    fs::write(atlas.path("data/atlas.db"), bytes).unwrap();
    doctor(&atlas, false, &["FAIL  integrity", "atlas restore"]).await;
}

#[tokio::test]
async fn a_log_that_cannot_be_read_is_named_by_doctor_and_by_a_restore() {
    let mut atlas = Setup::new(Store::Postgres).start().await;
    let chat = atlas.conversation().await;
    chat.complete("hello").await;
    atlas.end(Signal::INT).await;
    atlas.database.as_ref().unwrap().query("UPDATE frames SET packed = substr(packed, 1, 9)");
    doctor(&atlas, false, &["FAIL  integrity", &chat.id.to_string()]).await;

    atlas.run(&["backup", "backup"]).await;
    let restore = ["restore", &atlas.path("backup").display().to_string()];
    let report = Setup::new(Store::Sqlite).run(&restore).await;
    assert_has(&report, &["Restored 1", &format!("{} are damaged", chat.id)]);
}
