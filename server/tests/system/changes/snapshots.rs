//! Where snapshots are kept, what they outlive, and when they go.

use std::{
    fs,
    path::{Path, PathBuf},
};

use atlas_protocol::{Created, Report, TurnId, TurnState};
use atlas_testkit::{
    Atlas, Conversation, Repository, Setup, Signal, Store, assert_has, eventually,
    on_both_databases, until, until_raced,
};
use serde_json::{Value, json};
use uuid::Uuid;

use super::lines;
use crate::undo::{plan, undo};

/// Every name and every byte in `.git`.
const GIT_FOLDER: &str = "find .git -print -type f -exec cksum {} + | sort";
const PRUNE: &str = "git reflog expire --expire=now --all; git gc -q --prune=now";
const REWRITE: &str = "head -c 6000000 /dev/urandom > big";

fn store_of(atlas: &Atlas, conversation: &Conversation) -> PathBuf {
    atlas.path(&format!("data/snapshots/{}.git", conversation.id))
}

/// How many lines hold the text, in the files of a git folder and in its objects once unpacked.
fn occurrences(git_dir: &Path, text: &str) -> usize {
    let all = "find . -type f -exec cat {} +; git --git-dir=. cat-file --batch-all-objects --batch";
    let count = format!("mkdir -p refs; ({all}) | grep -ac '{text}' || true");
    Repository(git_dir.into()).sh(&count).parse().unwrap()
}

fn kibibytes(atlas: &Atlas) -> u64 {
    let size = Repository(atlas.path("data")).sh("du -sk snapshots 2> /dev/null | cut -f1");
    size.parse().unwrap()
}

async fn has_expired(conversation: &Conversation, turn: TurnId) -> bool {
    let answer = conversation.try_call::<Value>("changes", json!({"turn": turn})).await;
    answer.is_err_and(|error| error.message.contains("have expired"))
}

#[tokio::test]
async fn turns_reviews_and_undos_change_no_byte_of_the_git_folder_and_run_no_hook() {
    let atlas = Atlas::start(Store::Sqlite).await;
    // The first filter stands for git-crypt, and the second keeps its input where Git LFS would.
    let repository = Repository::of(
        &atlas,
        r#"git config filter.crypt.clean 'tr a-z n-za-m'; git config filter.crypt.smudge 'tr a-z n-za-m'
           git config filter.large.clean 'to=$(git config lfs.storage || echo .git/lfs); mkdir -p $to; tee $to/last'
           printf 'vault filter=crypt\nmedia filter=large\n' > .gitattributes
           echo empty | tee vault media; seq 9 > a; echo 1 > b; git config core.splitIndex true"#,
    );
    repository.sh("echo 2 > b; git add b; echo 3 > b; (umask 077; echo secret-one > .env)");
    for event in ["reference-transaction", "post-index-change"] {
        repository.hook(event, "touch .git/hooked");
        // Git 2.54 and later run these too.
        repository.sh(&format!(
            "git config 'hook.a=b {event}.command' 'touch .git/hooked; true'
             git config 'hook.a=b {event}.event' {event}"
        ));
    }
    repository.hook("monitor", "touch .git/hooked; exit 1");
    repository.sh("git config core.fsmonitor .git/hooks/monitor");
    let before = repository.sh(GIT_FOLDER);

    let conversation = repository.conversation(&atlas).await;
    let turn = conversation.work("echo secret-two | tee -a vault media .env; sed -i 1d a").await;
    repository.sh("echo secret-three >> a");
    for scope in [json!({}), json!({"uncommitted": true}), json!({"turn": turn})] {
        let files = conversation.changes(scope).await;
        assert!(files.iter().any(|file| file.path == "vault"), "{files:?}");
        for file in files {
            lines(&conversation, &file, false).await;
        }
    }
    let planned = ["restore .env", "merge a", "restore media", "restore vault"];
    assert_eq!(plan(&conversation, turn).await.0, planned);
    undo(&conversation, turn).await;
    assert_eq!(repository.sh("cat .env vault; stat -c %a .env"), "secret-one\nempty\n600");

    assert_eq!(repository.sh(GIT_FOLDER), before);
    assert_eq!(occurrences(&repository.0.join(".git"), "secret-"), 0);
    assert_ne!(occurrences(&store_of(&atlas, &conversation), "secret-"), 0);
    repository.sh("git add a");
    assert!(repository.read(".git/hooked").is_some(), "the user's own git runs no hook either");
}

#[tokio::test]
async fn review_and_undo_outlive_rewritten_commits_and_gc() {
    let atlas = Atlas::start(Store::Sqlite).await;
    // The last two are names that a list of alternates and `rev-parse` make hard.
    for (name, format) in [("plain", "sha1"), ("a:b", "sha256"), ("a\nb", "sha1")] {
        let repository = Repository(atlas.path("project").join(name));
        repository.write("deep/er/a", "first\n");
        repository.sh(&format!(
            "git init -qb main --object-format={format}; git config user.name T; git config user.email t@example.org
             mkdir other; echo first-b > other/b; echo first-c > c; git add -A; git commit -qm first
             echo staged > d; git add d"
        ));
        let conversation = repository.conversation(&atlas).await;
        let first = conversation.work("echo second > deep/er/a; git commit -qam second").await;
        let amend = "git reset -q --soft HEAD~; git commit -qa --amend -m only";
        let second = conversation.work(&format!("echo second-c > c; {amend}; {PRUNE}")).await;
        repository
            .sh(&format!("echo third | tee other/b d; git commit -qa --amend -m only; {PRUNE}"));
        assert_eq!(occurrences(&repository.0.join(".git"), "^first-"), 0);

        let all = ["modified c", "modified d", "modified deep/er/a", "modified other/b"];
        assert_eq!(conversation.changed(json!({})).await, all, "{name}");
        let files = conversation.changes(json!({"turn": first})).await;
        assert_has(&lines(&conversation, &files[0], false).await, &[">first<", ">second<"]);
        undo(&conversation, first).await;
        undo(&conversation, second).await;
        assert_eq!(repository.sh("cat deep/er/a c other/b"), "first\nfirst-c\nthird");
    }
}

#[tokio::test]
async fn a_turn_is_undone_though_all_that_it_borrowed_is_gone() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let repository = Repository::of(&atlas, "mkdir x y; echo old-a > x/a; echo old-b > y/b");
    repository.sh("git update-ref refs/remotes/origin/main HEAD");
    let conversation = repository.conversation(&atlas).await;
    let turn = conversation.work("echo new > x/a").await;
    assert_ne!(occurrences(&store_of(&atlas, &conversation), "old-a"), 0);
    assert_eq!(occurrences(&store_of(&atlas, &conversation), "old-b"), 0, "it is not copied");

    repository.sh(&format!(
        "echo new > y/b; git commit -qa --amend -m new; git update-ref refs/remotes/origin/main HEAD; {PRUNE}"
    ));
    undo(&conversation, turn).await;
    assert_eq!(repository.sh("cat x/a y/b"), "old-a\nnew");
    assert_has(&conversation.drawn(super::pane()).await, &["Since the last commit"]);
}

#[tokio::test]
async fn a_partial_clone_and_its_worktree_fetch_nothing_into_the_repository() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let origin = Repository::at(atlas.path("origin"));
    origin.sh(
        "mkdir in out; git config uploadpack.allowFilter true
         for n in 1 2; do echo in $n > in/a; echo out $n > out/b; git add -A; git commit -qm $n; done
         git clone -q --filter=blob:none --sparse file://$PWD ../project/clone
         git -C ../project/clone sparse-checkout set --sparse-index in",
    );
    let repository = Repository(atlas.path("project/clone"));
    let request = json!({"agent": "scripted", "cwd": repository.0, "worktree": true});
    let Created { id } = atlas.client.call("create_conversation", request).await;
    let Report { cwd, .. } = atlas.client.call("conversation", json!({"conversation": id})).await;
    let apart = Conversation { id, folder: cwd.into(), client: atlas.client.clone() };
    let before = repository.sh(GIT_FOLDER);
    for conversation in [repository.conversation(&atlas).await, apart] {
        let turn = conversation.work("echo changed > in/a").await;
        assert_eq!(conversation.changed(json!({})).await, ["modified in/a"]);
        undo(&conversation, turn).await;
        assert_eq!(Repository(conversation.folder).sh("cat in/a"), "in 2");
    }
    assert_eq!(repository.sh(GIT_FOLDER), before);

    // Neither version of the file outside the checkout has been fetched.
    let conversation = repository.conversation(&atlas).await;
    conversation.changes(json!({})).await;
    repository.sh("git checkout -q HEAD~");
    let before = repository.sh(GIT_FOLDER);
    let files = conversation.changes(json!({})).await;
    assert_has(
        &lines(&conversation, &files[1], false).await,
        &["<mark>2</mark>", "<mark>1</mark>"],
    );
    assert_eq!(repository.sh(GIT_FOLDER), before);
}

#[tokio::test]
async fn turns_that_rewrite_a_large_file_each_have_snapshots_which_go_with_the_conversation() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let repository = Repository::of(&atlas, REWRITE);
    let (conversation, before) = (repository.conversation(&atlas).await, repository.sh(GIT_FOLDER));
    let mut turns = Vec::new();
    for _ in 0..10 {
        turns.push(conversation.prompt(&format!("run {REWRITE}")).await);
    }
    for turn in turns {
        conversation.ends(turn, TurnState::Completed).await;
        assert_eq!(conversation.changed(json!({"turn": turn})).await, ["modified big (Binary)"]);
    }
    assert_eq!(repository.sh(GIT_FOLDER), before);

    repository.sh("mv ../repo ../renamed");
    conversation.call::<Value>("delete", json!({})).await;
    let left = || Repository(atlas.path("data")).sh("ls -A snapshots");
    until("the snapshots to go", async || left().is_empty()).await;
}

#[tokio::test]
async fn a_turn_is_undone_from_a_backup() {
    let mut atlas = Atlas::start(Store::Sqlite).await;
    let repository = Repository::of(&atlas, "");
    repository.write("draft", "mine");
    let conversation = repository.conversation(&atlas).await;
    let turn = conversation.work("rm draft").await;
    let backup = atlas.path("backup").display().to_string();
    // A deleted conversation's, which its host has yet to remove.
    Repository(atlas.path("data"))
        .sh(&format!("cp -r snapshots/*.git snapshots/{}.git", Uuid::max()));
    atlas.run(&["backup", &backup]).await;
    assert_eq!(fs::read_dir(atlas.path("backup/snapshots")).unwrap().count(), 1);
    conversation.call::<Value>("delete", json!({})).await;
    atlas.end(Signal::INT).await;
    atlas.run(&["restore", &backup]).await;
    atlas.start_again().await;
    undo(&conversation, turn).await;
    assert_eq!(repository.read("draft").unwrap(), "mine");
}

#[tokio::test]
async fn a_backup_without_snapshots_takes_those_of_the_data_folder() {
    let mut atlas = Atlas::start(Store::Sqlite).await;
    let repository = Repository::of(&atlas, "");
    repository.write("draft", "mine");
    let conversation = repository.conversation(&atlas).await;
    let turn = conversation.work("rm draft").await;
    atlas.end(Signal::INT).await;
    atlas.run(&["backup", "backup"]).await;
    fs::remove_dir_all(atlas.path("backup/snapshots")).unwrap();
    let host = fs::read(atlas.path("data/host-id")).unwrap();
    atlas.run(&["restore", "backup"]).await;
    assert_eq!(fs::read(atlas.path("data/host-id")).unwrap(), host);
    atlas.start_again().await;
    undo(&conversation, turn).await;
    assert_eq!(repository.read("draft").unwrap(), "mine");
}

#[tokio::test]
async fn a_deletion_while_a_snapshot_is_written_leaves_nothing() {
    let script = "run for d in $(seq 30); do mkdir $d; for f in $(seq 100); do echo $d-$f > $d/$f; done; done";
    until_raced("a deletion during the snapshot", async || {
        let atlas = Atlas::start(Store::Sqlite).await;
        let conversation = Repository::of(&atlas, "").conversation(&atlas).await;
        let (turn, _) = conversation.hold(script, "").await;
        conversation.stop(turn).await;
        let data = Repository(atlas.path("data"));
        let objects = || data.sh("find snapshots -type f | wc -l").parse::<usize>().unwrap();
        let written =
            eventually("the snapshot to begin", async || Some(objects()).filter(|it| *it > 50))
                .await;
        conversation.call::<Value>("delete", json!({})).await;
        until("the snapshots to go", async || data.sh("ls -A snapshots").is_empty()).await;
        written < 30 * 100
    })
    .await;
}

#[tokio::test]
async fn a_turn_without_a_snapshot_says_why() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let repository = Repository::of(&atlas, "echo 'odd filter=broken' > .gitattributes");
    repository.sh("git config filter.broken.clean false; git config filter.broken.required true");
    let conversation = repository.conversation(&atlas).await;
    conversation.work("touch odd").await;
    conversation.shows("The snapshot at this turn's end failed").await;
    assert!(!conversation.markdown().await.contains("has no snapshot"));
    conversation.work("rm odd").await;
    assert_has(
        &conversation.markdown().await,
        &["has no snapshot", "clean filter 'broken' failed"],
    );
}

on_both_databases!(the_oldest_turns_expire_once_a_conversation_takes_too_much_room);

async fn the_oldest_turns_expire_once_a_conversation_takes_too_much_room(store: Store) {
    let atlas = Setup::new(store).set("snapshots.max_mib", 8).start().await;
    let repository = Repository::of(&atlas, "echo old > a");
    let conversation = repository.conversation(&atlas).await;
    let mut turns = vec![conversation.work("echo new > a; git commit -qam new").await];
    for _ in 0..6 {
        turns.push(conversation.work("head -c 500000 /dev/urandom > big").await);
    }
    until("the store to shrink", async || kibibytes(&atlas) < 2400).await;
    assert!(has_expired(&conversation, turns[1]).await);
    assert_has(&conversation.refusal("undo_plan", json!({"turn": turns[0]})).await, &["expired"]);
    assert_eq!(conversation.changed(json!({})).await, ["modified a", "added big (Binary)"]);
    undo(&conversation, turns[6]).await;
}

#[tokio::test]
async fn the_longest_unused_conversations_expire_once_all_take_too_much_room() {
    let atlas = Setup::new(Store::Sqlite).set("snapshots.max_mib", 4).start().await;
    let mut all = Vec::new();
    for number in 0..3 {
        let repository = Repository::at(atlas.path(&format!("project/{number}")));
        let conversation = repository.conversation(&atlas).await;
        all.push((conversation.work("head -c 1500000 /dev/urandom > big").await, conversation));
    }
    until("a store to go", async || !store_of(&atlas, &all[0].1).exists()).await;
    for (number, (turn, conversation)) in all.iter().enumerate() {
        assert_eq!(has_expired(conversation, *turn).await, number == 0);
    }
}

#[tokio::test]
async fn snapshots_expire_with_age_and_later_turns_have_their_own() {
    let atlas = Setup::new(Store::Sqlite).set("snapshots.max_age", "2s").start().await;
    let repository = Repository::of(&atlas, "");
    let conversation = repository.conversation(&atlas).await;
    let old = conversation.work("echo old > a").await;
    until("the store to go", async || !store_of(&atlas, &conversation).exists()).await;
    assert!(has_expired(&conversation, old).await);
    conversation.work("echo new > a; touch b").await;
    conversation.shows("Changed 2 files").await;
    // Nothing tells its files from the person's any more.
    repository.sh("touch .env");
    let dialog: Value = conversation.call("changes_view", json!({"part": "commit"})).await;
    let dialog = dialog["text"].as_str().unwrap();
    assert!(dialog.contains(r#"value=".env">"#) && !dialog.contains("checked"), "{dialog}");
}

#[tokio::test]
async fn a_host_clears_the_snapshots_of_a_conversation_that_was_deleted_in_its_absence() {
    let mut host = Atlas::start(Store::Postgres).await;
    let edge = Setup::on(host.database.as_ref().unwrap()).edge().start().await;
    let repository = Repository::of(&host, "");
    let (gone, kept) = (repository.conversation(&host).await, repository.conversation(&host).await);
    for conversation in [&gone, &kept] {
        assert_eq!(conversation.changes(json!({})).await, []);
    }
    host.end(Signal::INT).await;
    gone.via(&edge.client).call::<Value>("delete", json!({})).await;
    assert!(store_of(&host, &gone).exists());
    host.start_again().await;
    until("the store to go", async || !store_of(&host, &gone).exists()).await;
    assert!(store_of(&host, &kept).exists());
}

#[tokio::test]
async fn a_start_on_another_database_keeps_the_snapshots() {
    let mut atlas = Atlas::start(Store::Sqlite).await;
    let conversation = Repository::of(&atlas, "").conversation(&atlas).await;
    conversation.work("echo precious > made").await;
    atlas.end(Signal::INT).await;
    Repository(atlas.path("data")).sh("rm atlas.db*");
    atlas.start_again().await;
    until("the snapshots to be looked at", async || atlas.log().contains("another database")).await;
    assert_ne!(occurrences(&store_of(&atlas, &conversation), "precious"), 0);
}
