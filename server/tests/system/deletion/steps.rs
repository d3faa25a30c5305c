//! A deletion and a fork take many transactions, and a crash or a backup may come between them.

use std::{process::Stdio, sync::Arc};

use atlas_protocol::{Created, List};
use atlas_testkit::{
    Atlas, Conversation, Database, Link, Process, Proxy, Setup, Signal, Store, any_moment,
    on_both_databases, until, until_raced,
};
use serde_json::{Value, json};

use super::{bytes_below, delete, send_file, stores, vanish};

const MARKER: &str = "zqlargemarker";

on_both_databases!(a_long_log_is_forked_whole);

fn forking(setup: Setup) -> Setup {
    setup.agent("scripted", &["--offers", "fork,list"])
}

async fn large(atlas: &Atlas) -> Conversation {
    let chat = atlas.conversation().await;
    chat.complete(MARKER).await;
    for _ in 0..4 {
        send_file(&chat, MARKER, 6 << 20).await;
    }
    chat
}

async fn listed(atlas: &Atlas) -> usize {
    atlas.client.call::<List>("conversations", json!({})).await.conversations.len()
}

/// Kills the server soon after a deletion has begun, and checks that the next leaves nothing.
/// Says whether the first had left anything.
async fn crash_in_a_deletion(atlas: &mut Atlas, within_millis: u64) -> bool {
    let chat = large(atlas).await;
    let deleter = chat.clone();
    let deleting = tokio::spawn(async move { deleter.try_call::<()>("delete", json!({})).await });
    until("it to leave the list", async || listed(atlas).await == 0).await;
    any_moment(within_millis).await;
    deleting.abort();
    atlas.end(Signal::KILL).await;
    let was_cut_short = stores(atlas, MARKER);
    atlas.start_again().await;
    assert_eq!(listed(atlas).await, 0);
    vanish(atlas, &[MARKER, &chat.id.to_string()]).await;
    was_cut_short
}

#[tokio::test]
async fn a_deletion_that_a_crash_cuts_short_is_finished_by_the_next_server() {
    let mut atlas = Atlas::start(Store::Sqlite).await;
    until_raced("a crash in mid-deletion", async || crash_in_a_deletion(&mut atlas, 1).await).await;
    crash_in_a_deletion(&mut atlas, 1500).await;
}

#[tokio::test]
async fn a_backup_that_is_reading_holds_up_no_write_and_the_traces_go_when_it_ends() {
    until_raced("a deletion while the backup reads", async || {
        let atlas = Atlas::start(Store::Sqlite).await;
        let (chat, other) = (large(&atlas).await, atlas.conversation().await);
        let copy = atlas.path("copy");
        let mut backup =
            tokio::process::Command::from(atlas.command(&["backup", copy.to_str().unwrap()]));
        let mut backup = backup.stdout(Stdio::null()).kill_on_drop(true).spawn().unwrap();
        let reader = Process::find(backup.id().unwrap() as i32).unwrap();
        until("the copy to grow", async || bytes_below(&copy).len() > 2 << 20).await;
        reader.signal(Signal::STOP);

        delete(&chat).await;
        for _ in 0..3 {
            other.complete("words 20 20").await;
        }
        let was_reading = reader.is_alive() && stores(&atlas, MARKER);
        reader.thaw();
        assert!(backup.wait().await.unwrap().success());
        assert!(String::from_utf8_lossy(&bytes_below(&copy)).contains(MARKER));
        vanish(&atlas, &[MARKER]).await;
        was_reading
    })
    .await;
}

async fn a_long_log_is_forked_whole(store: Store) {
    let atlas = forking(Setup::new(store)).start().await;
    let chat = atlas.conversation().await;
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..6 {
        let noise: String = (0..400_000).map(|_| rng.alphanumeric()).collect();
        chat.complete(&format!("say {noise}")).await;
    }
    let Created { id } = chat.call("fork", json!({})).await;
    let copied = Conversation { id, ..chat.clone() }.frames().await;
    let original = chat.frames().await;
    assert!(copied.len() > original.len());
    assert!(original.iter().zip(&copied[1..]).all(|(one, copy)| one.body == copy.body));
}

#[tokio::test]
async fn a_fork_under_way_holds_up_nobody_shows_nowhere_and_goes_after_a_crash() {
    let database = Arc::new(Database::create());
    let proxy = Proxy::before(&database).await;
    let setup = forking(Setup::on(&database)).flag("--database-url", &proxy.url);
    let mut atlas = setup.start().await;
    let (chat, other) = (atlas.conversation().await, atlas.conversation().await);
    send_file(&chat, MARKER, 100).await;
    let rows = || database.query("SELECT COUNT(*) FROM conversations");

    proxy.withhold_commit("SELECT $1, id, bytes FROM attachment_bytes");
    let forker = chat.clone();
    let fork = tokio::spawn(async move { forker.try_call::<Value>("fork", json!({})).await });
    proxy.sprung().await;
    other.complete("hello").await;
    chat.complete("hello").await;
    assert_eq!((rows().as_str(), listed(&atlas).await), ("3", 2));
    let export = atlas.path("all.atlas");
    let said = atlas.run(&["export", export.to_str().unwrap()]).await;
    assert!(said.contains("2 conversations"), "{said}");
    assert!(!fork.is_finished());

    fork.abort();
    atlas.end(Signal::KILL).await;
    proxy.set(Link::Cut);
    let open = "SELECT COUNT(*) FROM pg_stat_activity
                WHERE datname = current_database() AND state = 'idle in transaction'";
    until("its transaction to end", async || database.query(open) == "0").await;
    proxy.set(Link::Open);
    atlas.start_again().await;
    until("the half of a fork to go", async || rows() == "2").await;
    let body = json!({"agent": "scripted", "cwd": chat.folder});
    let offered: Value = atlas.user("guest").await.call("sessions", body).await;
    assert_eq!((&offered["sessions"], atlas.calls("session/fork").len()), (&json!([]), 1));
    chat.call::<Created>("fork", json!({})).await;
}
