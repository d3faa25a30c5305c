//! Moving data: export, import, backup and restore.

mod interrupted;
mod release;
mod restore;
mod wal;

use std::{fs, os::unix::fs::PermissionsExt, path::Path, process::Command};

use atlas_protocol::{TurnState::*, *};
use atlas_testkit::{Conversation, *};
use reqwest::Method;
use serde_json::{Value, json};

use crate::{cli::refusal, login::log_in};

on_both_databases!(
    a_backup_in_mid_stream_restores_to_a_working_installation,
    a_damaged_file_imports_nothing,
);

const ODD_BYTES: &str = r"raw \xff\x00 no JSON\r\n";

fn path(atlas: &Atlas, name: &str) -> String {
    atlas.path(name).to_str().unwrap().into()
}

/// The names in a folder, in order. One that does not exist has none.
fn entries(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.map(|it| it.file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// `cp` writes into a file that exists, which so keeps its inode.
fn copy(setup: &Setup, from: &str, to: &str) {
    let copied = Command::new("cp").args(["-rf", from, to]).current_dir(setup.path("")).status();
    assert!(copied.unwrap().success());
}

/// An installation whose agent has the sessions of `other`'s, as on one machine.
fn beside(other: &Atlas, store: Store) -> Setup {
    let state = ["--state", &path(other, "agent")];
    Setup::new(store).offer("scripted", &binary("scripted-agent"), &state)
}

async fn listed(client: &Client) -> Vec<Summary> {
    client.call::<List>("conversations", json!({})).await.conversations
}

/// Completes a turn whose prompt has these bytes attached, as `a.bin`.
pub async fn attach(chat: &Conversation, text: &str, bytes: &[u8]) -> Attachment {
    let file = chat.upload("a.bin", bytes).await;
    let prompt = json!({"turn": new_turn(), "text": text, "attachments": [file.id]});
    chat.ends(chat.call::<Prompted>("prompt", prompt).await.turn, Completed).await;
    file
}

async fn everything_moves(from: Store, to: Store) {
    let old = Atlas::start(from).await;
    let chat = old.conversation().await;
    let file = attach(&chat, "zebra \0 漢字", b"\0\xffbytes").await;
    chat.complete(&format!("{ODD_BYTES}\nbig 3000000\nwords 3000")).await;
    chat.call::<Value>("rename", json!({"title": "Stripes"})).await;
    let guest = old.user("guest").await;
    let theirs = Conversation::create(&guest, "scripted", chat.folder.clone()).await;
    theirs.complete("okapi").await;
    let (frames, markdown) = (chat.frames().await, chat.markdown().await);

    let export = path(&old, "all.atlas");
    assert_has(&old.run(&["export", &export]).await, &["Exported 2 conversations"]);
    assert_eq!(fs::metadata(&export).unwrap().permissions().mode() & 0o777, 0o600);

    let new = beside(&old, to).flag("--host", "new-host").start().await;
    let own = new.conversation().await;
    let mut open_page = own.watch().await;
    assert_has(&new.run(&["import", &export]).await, &["Imported 2 conversations."]);
    open_page.until(|page| page.list.conversations.iter().any(|row| row.title == "Stripes")).await;

    let moved = chat.via(&new.client);
    assert_eq!(moved.frames().await, frames);
    assert_eq!(moved.markdown().await, markdown);
    assert_eq!(moved.report().await, Report { host: "new-host".into(), ..chat.report().await });
    let bytes = new.client.request(Method::GET, &file.path(chat.id)).send().await.unwrap();
    assert_eq!(bytes.bytes().await.unwrap(), b"\0\xffbytes"[..]);
    assert!(moved.is_found_by("zebra").await);

    let guest = new.client.with_token(new.run(&["token", "create", "--user", "guest"]).await);
    assert!(theirs.via(&guest).is_found_by("okapi").await);
    assert_eq!((listed(&guest).await.len(), listed(&new.client).await.len()), (1, 2));
    let old_login = new.client.with_token(old.client.token.clone());
    let refused = old_login.try_call::<List>("conversations", json!({})).await.unwrap_err();
    assert_eq!(refused.kind, ErrorKind::Unauthorized);

    let before = (moved.frames().await, listed(&new.client).await);
    assert_has(&new.run(&["import", &export]).await, &["Imported 0", "Left 2 conversations"]);
    assert_eq!((moved.frames().await, listed(&new.client).await), before);

    chat.complete("words 10").await;
    old.run(&["export", &export]).await;
    assert_has(&new.run(&["import", &export]).await, &[&format!("more of {}", chat.id)]);
    assert_has(&moved.complete("recall").await, &["zebra"]);
}

#[tokio::test]
async fn everything_moves_from_sqlite_to_postgres() {
    everything_moves(Store::Sqlite, Store::Postgres).await;
}

#[tokio::test]
async fn everything_moves_from_postgres_to_sqlite() {
    everything_moves(Store::Postgres, Store::Sqlite).await;
}

async fn a_backup_in_mid_stream_restores_to_a_working_installation(store: Store) {
    // A cookie's name holds the port that the browser sees.
    let address = ("--public-url", "http://atlas.test");
    let live = Setup::new(store).flag(address.0, address.1).start().await;
    let cookie = log_in(&live).await;
    let (chat, asking) = (live.conversation().await, live.conversation().await);
    let file = attach(&chat, "zebra", b"attached").await;
    let running = chat.prompt("words 1000000 500").await;
    let queued = chat.prompt("touch ran-twice").await;
    let asked = asking.prompt("ask").await;
    asking.permission().await;
    chat.shows("w20 ").await;

    let backup = path(&live, "backup");
    assert_has(&live.run(&["backup", &backup]).await, &["Backed up 2 conversations"]);
    assert_eq!(chat.state(running).await, Running);
    chat.stop(running).await;

    let restored = beside(&live, Store::Sqlite).flag("--data-dir", &backup);
    let restored = restored.flag(address.0, address.1).start().await;
    let download = restored.client.anonymous(Method::GET, &file.path(chat.id));
    let download = download.header("cookie", cookie).send().await.unwrap();
    assert_eq!(download.text().await.unwrap(), "attached");
    let old_login = restored.client.with_token(live.client.token.clone());
    let copy = chat.via(&old_login);
    assert_eq!((copy.state(running).await, copy.state(queued).await), (Interrupted, Stopped));
    let copied = copy.frames().await;
    let kept = copied.len() - 2;
    assert_eq!(copied[..kept], chat.frames().await[..kept]);
    assert_has(&copy.markdown().await, &["w20 ", "running when the conversation was copied"]);
    assert_eq!(copy.status(|_| true).await.withdrawn[0].preview, "touch ran-twice");
    let report = asking.via(&old_login).report().await;
    assert_eq!(
        (report.turns, report.permissions),
        (vec![Turn { id: asked, state: Interrupted }], vec![])
    );

    assert_has(&copy.complete("recall").await, &["zebra"]);
    attach(&copy, "okapi", b"another").await;
    assert!(copy.is_found_by("w20").await && copy.is_found_by("okapi").await);
    assert!(!chat.folder.join("ran-twice").exists());
}

async fn a_damaged_file_imports_nothing(store: Store) {
    let old = Atlas::start(Store::Sqlite).await;
    old.user("guest").await;
    old.conversation().await.complete("words 2000").await;
    let file = path(&old, "all.atlas");
    old.run(&["export", &file]).await;
    let whole = fs::read(&file).unwrap();
    let flipped = |at: usize| {
        let mut bytes = whole.clone();
        bytes[at] ^= 1;
        bytes
    };
    let empty_gzip = b"\x1f\x8b\x08\0\0\0\0\0\0\x03\x03\0\0\0\0\0\0\0\0\0";

    let new = Atlas::start(store).await;
    for damaged in [
        whole[..whole.len() / 2].to_vec(),
        whole[..whole.len() - 1].to_vec(),
        flipped(whole.len() / 2),
        flipped(whole.len() - 6),
        [&whole[..], b"more"].concat(),
        Vec::new(),
        b"Not an export at all".to_vec(),
        empty_gzip.to_vec(),
    ] {
        fs::write(&file, damaged).unwrap();
        assert_has(
            &refusal(new.command(&["import", &file])).await,
            &[&file, "Nothing was imported"],
        );
    }
    assert_eq!(listed(&new.client).await, []);
    refusal(new.command(&["token", "create", "--user", "guest"])).await;
}

#[tokio::test]
async fn nothing_is_overwritten_and_no_empty_copy_passes_for_a_backup() {
    let unused = Setup::new(Store::Sqlite);
    for command in ["export", "backup"] {
        assert_has(&refusal(unused.command(&[command, "copy"])).await, &["There is no database"]);
    }

    let atlas = Atlas::start(Store::Sqlite).await;
    fs::create_dir(atlas.path("papers")).unwrap();
    fs::write(atlas.path("papers/thesis"), "years of work").unwrap();
    for (arguments, cause) in [
        (["export", "papers/thesis"], "not an earlier export"),
        (["export", "papers"], "not an earlier export"),
        (["export", "nowhere/all.atlas"], "nowhere"),
        (["backup", "papers"], "not empty"),
        (["backup", "papers/thesis"], "it is a file"),
        (["import", "nothing.atlas"], "No such file"),
    ] {
        assert_has(&refusal(atlas.command(&arguments)).await, &[cause]);
    }
    assert_eq!(fs::read_to_string(atlas.path("papers/thesis")).unwrap(), "years of work");
    assert_eq!(fs::read_dir(atlas.path("papers")).unwrap().count(), 1);

    atlas.run(&["export", "all.atlas"]).await;
    let edge = Setup::new(Store::Postgres).edge();
    let complaint = refusal(edge.command(&["import", &path(&atlas, "all.atlas")])).await;
    assert_has(&complaint, &["host_agents = false"]);
}

#[tokio::test]
async fn an_export_reads_many_small_conversations_with_as_few_statements_as_one() {
    let atlas = Atlas::start(Store::Postgres).await;
    let mut counts = Vec::new();
    for more in [1, 30] {
        for _ in 0..more {
            atlas.conversation().await;
        }
        let proxy = Proxy::before(atlas.database.as_ref().unwrap()).await;
        let exporter = Setup::new(Store::Sqlite).flag("--database-url", proxy.url.as_str());
        exporter.run(&["export", "all"]).await;
        counts
            .push(proxy.statements().iter().filter(|sql| sql.contains("conversation_id")).count());
    }
    assert!(counts[0] > 0 && counts[0] == counts[1], "{counts:?}");
}
