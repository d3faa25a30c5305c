//! Each release leaves a small installation in `tests/fixtures`, which every later one opens whole.

mod deletion;
mod write;

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use atlas_protocol::{TurnState::*, *};
use atlas_testkit::{Conversation, *};
use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");
const ATTACHED: &[u8] = b"\0\xffbytes";

/// What the version that wrote a fixture answered about it, as `record.json`.
#[derive(Serialize, Deserialize)]
struct Record {
    tokens: BTreeMap<String, String>,
    push: Value,
    attachment: String,
    undo: TurnId,
    conversations: BTreeMap<String, Recorded>,
}

#[derive(Serialize, Deserialize)]
struct Recorded {
    id: ConversationId,
    user: String,
    turns: Vec<Turn>,
    /// The lines of the frames endpoint.
    frames: Vec<Value>,
}

fn own_release() -> PathBuf {
    Path::new(FIXTURES).join(env!("CARGO_PKG_VERSION"))
}

fn folder(release: &Path, store: Store) -> PathBuf {
    release.join(format!("{store:?}").to_lowercase())
}

/// The server sees its scratch folder as `/srv`, so the paths that it stores are the same anywhere.
fn at_srv(store: Store) -> Setup {
    let setup = Setup::new(store);
    std::os::unix::fs::symlink(binary("scripted-agent"), setup.path("scripted-agent")).unwrap();
    let (scratch, bind) = (setup.path(""), r#"mount --bind "$0" /srv && exec "$@""#);
    setup
        .under(&[
            "unshare",
            "--map-root-user",
            "--mount",
            "sh",
            "-c",
            bind,
            scratch.to_str().unwrap(),
        ])
        .flag("--data-dir", "/srv/data")
        .flag("--host", "fixture")
        .set("projects", json!(["/srv/project"]))
        .offer("scripted", "/srv/scripted-agent".as_ref(), &["--state", "/srv/agent"])
}

fn tar(setup: &Setup, arguments: &[&str], archive: &Path) {
    let mut tar = Command::new("tar");
    tar.current_dir(setup.path("")).arg("--file").arg(archive).args(arguments);
    assert!(tar.status().unwrap().success());
}

async fn frames(chat: &Conversation) -> Vec<Value> {
    chat.get("frames").await.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn releases(store: Store) -> Vec<(PathBuf, Record)> {
    assert!(own_release().exists(), "this version has no fixture yet: run `make fixture`");
    let releases = fs::read_dir(FIXTURES).unwrap().map(|entry| entry.unwrap().path());
    let read = |folder: PathBuf| {
        let record = fs::read(folder.join("record.json")).unwrap();
        (folder, serde_json::from_slice(&record).unwrap())
    };
    releases.map(|release| read(folder(&release, store))).collect()
}

impl Record {
    fn conversation(&self, name: &str, atlas: &Atlas) -> Conversation {
        let Recorded { id, user, .. } = &self.conversations[name];
        let client = atlas.client.with_token(self.tokens[user].clone());
        Conversation { id: *id, folder: atlas.path("project"), client }
    }

    /// Checks what an export carries too. A prompt that was queued is now in the state `queued`.
    async fn is_whole_in(&self, atlas: &Atlas, queued: TurnState) {
        for (name, recorded) in &self.conversations {
            let chat = self.conversation(name, atlas);
            let settled = |turn: &Turn| match turn.state {
                Running => Turn { state: Interrupted, ..*turn },
                Queued => Turn { state: queued, ..*turn },
                _ => *turn,
            };
            let turns: Vec<_> = recorded.turns.iter().map(settled).collect();
            until(&format!("the turns of {name}"), async || chat.report().await.turns == turns)
                .await;
            assert_eq!(chat.report().await.permissions, [], "{name}");
            let found = frames(&chat).await;
            assert!(found.len() >= recorded.frames.len(), "{name}");
            for (found, frame) in found.iter().zip(&recorded.frames) {
                let mut fields = frame.as_object().unwrap().iter();
                assert!(fields.all(|(key, value)| found[key] == *value), "{found} for {frame}");
            }
        }

        let [main, guests] = ["main", "guest's"].map(|name| self.conversation(name, atlas));
        let said = ["漢字", "a.bin", "chosen: always", "in a terminal", "Ada", "Undid the changes"];
        assert_has(&main.markdown().await, &said);
        assert_has(&main.watch().await.html(), &said[..5]);
        let file = main.client.request(Method::GET, &self.attachment).send().await.unwrap();
        assert_eq!(file.bytes().await.unwrap(), ATTACHED);
        assert_has(&guests.call::<Value>("stderr", json!({})).await.to_string(), &["last words"]);
        let settings = main.controls().await.settings;
        assert!(settings.iter().any(|it| (&*it.id, &*it.value) == ("model", "large")));
        assert!(main.is_found_by("zebra").await && guests.is_found_by("okapi").await);
        assert!(!guests.via(&main.client).is_found_by("okapi").await);

        let list = async |archived| {
            let list: List = main.client.call("conversations", json!({"archived": archived})).await;
            list.conversations
        };
        let (listed, archived) = (list(false).await, list(true).await);
        assert_eq!((listed.len(), archived.len()), (self.conversations.len() - 2, 1));
        assert!(listed.iter().any(|row| row.id == main.id && row.title == "Stripes" && row.pinned));
    }
}

on_both_databases!(what_any_release_wrote_opens_whole_and_goes_on, any_releases_export_is_imported);

async fn what_any_release_wrote_opens_whole_and_goes_on(store: Store) {
    for (folder, record) in releases(store) {
        let setup = at_srv(store);
        tar(&setup, &["--extract", "--no-same-owner"], &folder.join("files.tar.gz"));
        if let Some(database) = &setup.database {
            database.restore(&folder.join("database.sql"));
        }
        let atlas = setup.start().await;
        record.is_whole_in(&atlas, Queued).await;

        let [main, handed_over, apart, asking] =
            ["main", "heir", "apart", "asking"].map(|name| record.conversation(name, &atlas));
        let push: Value = main.client.call("notifications", json!({})).await;
        assert_eq!(
            [&push["key"], &push["endpoint"]],
            [&record.push["key"], &record.push["endpoint"]]
        );
        let repository = Repository(atlas.path("project/repo"));
        leaves(&repository, &atlas).await;
        assert_eq!(main.changed(json!({"turn": record.undo})).await, ["modified a"]);
        assert_eq!(apart.changed(json!({})).await, ["added b"]);

        assert_has(&main.complete("recall\nsettings").await, &["zebra", "large"]);
        handed_over.complete("hello").await;
        let prompts = atlas.calls("session/prompt");
        assert_has(&prompts[prompts.len() - 2].to_string(), &["undid"]);
        assert_has(&prompts[prompts.len() - 1].to_string(), &["chosen: always"]);
        let queued = record.conversations["asking"].turns.last().unwrap().id;
        assert!(asking.accepts("send_now", json!({"turn": queued})).await);
        asking.ends(queued, Completed).await;
        assert_eq!(asking.said(queued).await, "echo: queued");
        assert!(!atlas.log().contains("ERROR"));
    }
}

/// Waits until the snapshots have left the repository, and prunes their objects.
async fn leaves(repository: &Repository, atlas: &Atlas) {
    let records = || Repository(atlas.path("data")).sh("find snapshots -maxdepth 1 -type f");
    until("the snapshots to be moved", async || records().is_empty()).await;
    assert_eq!(repository.sh("git for-each-ref refs/atlas; git repack -qad; git prune"), "");
}

#[tokio::test]
async fn old_turns_can_be_undone_once_their_absent_repository_is_back() {
    for (folder, record) in releases(Store::Sqlite) {
        let setup = at_srv(Store::Sqlite);
        tar(&setup, &["--extract", "--no-same-owner"], &folder.join("files.tar.gz"));
        let project = Repository(setup.path("project"));
        project.sh("mv repo away");
        let mut atlas = setup.start().await;
        record.conversation("guest's", &atlas).call::<Value>("delete", json!({})).await;
        atlas.restart(Signal::KILL).await;
        project.sh("mv away repo");
        let repository = Repository(atlas.path("project/repo"));
        leaves(&repository, &atlas).await;

        let (main, undone) = (record.conversation("main", &atlas), repository.read("a"));
        crate::undo::undo(&main, record.undo).await;
        assert_eq!(repository.read("a").unwrap(), "second\n");
        let turn = record.conversations["main"].turns.last().unwrap().id;
        crate::undo::undo(&main, turn).await;
        assert_eq!(repository.read("a"), undone);
    }
}

async fn any_releases_export_is_imported(store: Store) {
    for (folder, mut record) in releases(Store::Sqlite) {
        let setup = Setup::new(store);
        setup.run(&["import", folder.join("export.atlas").to_str().unwrap()]).await;
        for (user, token) in &mut record.tokens {
            *token = setup.run(&["token", "create", "--user", user]).await;
        }
        record.is_whole_in(&setup.start().await, Stopped).await;
    }
}
