//! What differs on disk, and the snapshots by which Atlas knows.

mod snapshots;

use std::{ffi::OsStr, fs, os::unix::ffi::OsStrExt};

use atlas_protocol::{ChangedFile, TurnState};
use atlas_testkit::{
    ABORTED, Atlas, Conversation, Repository, Setup, Store, assert_has, on_both_databases, until,
};
use serde_json::{Value, json};

pub const AWKWARD: [&str; 8] = [
    "-rf",
    ":(glob)*",
    "a b.txt",
    "line\nbreak",
    "q\"uo'te\\",
    "tab\t<b>",
    "файл.rs",
    "日本/語.md",
];

async fn lines(conversation: &Conversation, file: &ChangedFile, split: bool) -> String {
    let ChangedFile { path, old, new, .. } = file;
    let part = json!({"path": path, "old": old, "new": new, "split": split, "whole": false});
    conversation.drawn(json!({"lines": part})).await
}

fn pane() -> Value {
    json!({"files": {"uncommitted": false, "most": 300}})
}

on_both_databases!(a_turns_changes_are_told_from_what_came_before_and_after);

async fn a_turns_changes_are_told_from_what_came_before_and_after(store: Store) {
    let atlas = Atlas::start(store).await;
    let repository = Repository::of(&atlas, "seq 9 > a; seq 9 > dirty; echo '*.log' > .gitignore");
    repository.sh("echo 10 >> dirty; touch untracked");
    let conversation = repository.conversation(&atlas).await;
    assert_eq!(conversation.changes(json!({})).await, []);

    let first = conversation.work("echo 10 >> a; echo new > b; touch x.log").await;
    repository.write("mine", "later");
    let second = conversation.work("git add b; git commit -qm b; rm untracked").await;
    assert_eq!(conversation.changed(json!({"turn": first})).await, ["modified a", "added b"]);
    assert_eq!(conversation.changed(json!({"turn": second})).await, ["deleted untracked"]);
    let all = ["modified a", "added b", "added mine", "deleted untracked"];
    assert_eq!(conversation.changed(json!({})).await, all);
    let uncommitted = ["modified a", "modified dirty", "added mine"];
    assert_eq!(conversation.changed(json!({"uncommitted": true})).await, uncommitted);
    assert_has(&conversation.markdown().await, &["Changed 2 files", "Changed 1 file"]);

    let other_user = conversation.via(&atlas.user("other").await);
    assert_has(&other_user.refusal("changes", json!({})).await, &["no such conversation"]);
}

#[tokio::test]
async fn any_name_is_listed_in_a_repository_with_no_commits_whatever_the_config() {
    let setup = Setup::new(Store::Sqlite).env("GIT_DIR", "/nowhere").env("GIT_DIFF_OPTS", "-u0");
    let atlas = setup.start().await;
    let repository = Repository::at(atlas.path("project/repo"));
    repository.sh(
        "for one in diff.noprefix color.ui=always diff.external=false core.quotePath diff.renames=copies \
           status.showUntrackedFiles=no status.branch status.showStash diff.suppressBlankEmpty core.splitIndex \
           core.autocrlf core.safecrlf; do
           case $one in *=*) git config ${one%=*} ${one#*=};; *) git config $one true;; esac
         done",
    );
    repository.write("old", "a\n\nb\n");
    let conversation = repository.conversation(&atlas).await;
    conversation.changes(json!({})).await;
    AWKWARD.iter().for_each(|name| repository.write(name, format!("<i>{name}\n")));
    repository.write(OsStr::from_bytes(b"caf\xe9"), b"caf\xe9\n");
    repository.write("old", "a\n\nc\n");

    let files = conversation.changes(json!({})).await;
    let mut expected = [&AWKWARD[..], &["caf\\xE9", "old"]].concat();
    expected.sort_unstable();
    assert_eq!(files.iter().map(|file| &*file.path).collect::<Vec<_>>(), expected);
    for file in &files {
        let html = lines(&conversation, file, true).await;
        match &*file.path {
            "old" => assert_has(&html, &["removed line 3", "added line 3", "on line 2", ">c<"]),
            "caf\\xE9" => assert_has(&html, &["caf\u{fffd}", "not UTF-8"]),
            _ => assert!(html.contains("&lt;") && !html.contains("<i>"), "{html}"),
        }
    }
    assert_has(&conversation.drawn(pane()).await, &["line&#10;break", "tab\t&lt;b&gt;"]);
}

#[tokio::test]
async fn each_kind_of_file_is_described() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let library = Repository::at(atlas.path("library"));
    library.sh("touch f; git add f; git commit -qm one; git commit -q --allow-empty -m two");
    let repository = Repository::of(
        &atlas,
        "seq 50 > moved; echo x > gone; echo y > tool; echo small > grown; printf 'a\\r\\nb\\r\\n' > dos
         git -c protocol.file.allow=always submodule add -q ../../library sub",
    );
    let conversation = repository.conversation(&atlas).await;
    let turn = conversation.work(
        "mv moved there; rm gone; chmod +x tool; ln -s /etc/hostname link; head -c 9 /dev/zero > blob; \
         head -c 9000000 /dev/zero | tee grown > huge; git init -q nested; printf 'a\\r\\nc\\r\\n' > dos; \
         cd sub; git checkout -q HEAD~; echo dirt > f",
    );
    let (turn, commits) =
        (turn.await, library.sh("git log --format=%h --abbrev=8").replace('\n', " → "));
    let expected = [
        "added blob (Binary)",
        "modified dos",
        "deleted gone",
        "modified grown (Too large to compare)",
        "added huge (Too large to compare)",
        "added link (Symbolic link)",
        "added nested/ (A repository of its own)",
        &format!("modified sub (Submodule at {commits})"),
        "modified sub/ (Changes inside the submodule are not compared)",
        "renamed there",
        "modified tool (Now executable)",
    ];
    assert_eq!(conversation.changed(json!({"turn": turn})).await, expected);
    let files = conversation.changes(json!({})).await;
    assert_eq!((files[1].added, files[1].removed, files[9].from.as_deref()), (1, 1, Some("moved")));
    assert!(!lines(&conversation, &files[1], false).await.contains('␍'));
    assert_has(&lines(&conversation, &files[5], false).await, &["/etc/hostname"]);

    let idle = conversation.work("true").await;
    assert_eq!(conversation.changes(json!({"turn": idle})).await, []);
}

#[tokio::test]
async fn a_huge_untracked_tree_is_one_line_and_costs_its_neighbours_nothing() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let repository = Repository::of(&atlas, "");
    let conversation = repository.conversation(&atlas).await;
    let work = "mkdir -p app/modules many; touch app/new; (cd app/modules; seq 10001 | xargs touch); \
                cd many; seq 1200 | xargs touch";
    let changed = conversation.changed(json!({"turn": conversation.work(work).await})).await;
    assert_eq!(
        changed[..2],
        ["added app/modules/ (Too many new files to compare)", "added app/new"]
    );
    assert_eq!(changed.len(), 1202);
    let html = conversation.drawn(pane()).await;
    assert_eq!(html.matches("data-file=").count(), 300);
    assert_has(&html, &["1202 files", "902 left"]);
}

#[tokio::test]
async fn a_subfolder_sees_only_itself_even_while_a_merge_is_unfinished_outside() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let repository = Repository::of(&atlas, "mkdir 'a*' ab; echo 0 > 'a*/in'; echo 0 > out");
    repository.sh("git checkout -qb other; echo 1 > out; git commit -qam 1; git checkout -q main
                   echo 2 > out; git commit -qam 2; ! git merge -q other");
    let conversation =
        Conversation::create(&atlas.client, "scripted", repository.0.join("a*")).await;
    conversation.work("echo 1 > in; touch ../ab/new ../top").await;
    assert_eq!(conversation.changed(json!({})).await, ["modified in"]);
}

#[tokio::test]
async fn atlass_own_files_are_neither_snapshotted_nor_shown() {
    let setup = Setup::new(Store::Sqlite);
    let repository = Repository::at(setup.path(""));
    repository.sh("printf 'log\\nagent\\n' > .gitignore; git add .; git commit -qm first");
    let atlas = setup.set("projects", json!([repository.0])).start().await;
    let conversation = repository.conversation(&atlas).await;
    conversation
        .work("echo '# secret' >> config.toml; git add config.toml; touch data/new seen")
        .await;
    for scope in [json!({}), json!({"uncommitted": true})] {
        assert_eq!(conversation.changed(scope).await, ["added seen"]);
    }
    let kept =
        "export GIT_DIR=$(echo data/snapshots/*.git); git cat-file --batch-all-objects --batch";
    assert_ne!(repository.sh(&format!("{kept} | grep -ac seen || true")), "0");
    assert_eq!(repository.sh(&format!("{kept} | grep -ac -e data -e secret || true")), "0");
    for name in ["HEAD:config.toml".into(), repository.sh("git rev-parse HEAD^{tree}")] {
        let part = json!({"lines": {"path": "x", "new": name, "split": false, "whole": true}});
        assert_has(
            &conversation.refusal("changes_view", json!({"part": part})).await,
            &["does not hold"],
        );
    }
}

#[tokio::test]
async fn without_a_repository_or_without_git_it_says_so_and_turns_run() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let conversation = atlas.conversation().await;
    conversation.work("touch early").await;
    assert_has(&conversation.refusal("changes", json!({})).await, &["not in a git repository"]);
    assert_has(&conversation.drawn(pane()).await, &["not in a git repository"]);
    conversation.work("git init -q").await;
    conversation.work("touch late").await;
    assert_eq!(conversation.changed(json!({})).await, ["added early", "added late"]);

    let atlas = Setup::new(Store::Sqlite).env("PATH", "/nowhere").start().await;
    let conversation = Repository::of(&atlas, "").conversation(&atlas).await;
    assert_eq!(conversation.complete("say fine").await, "fine");
    assert_has(&conversation.refusal("changes", json!({})).await, &["git is not installed"]);
}

#[tokio::test]
async fn stop_does_not_wait_for_a_snapshot() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let repository = Repository::of(&atlas, "echo 'slow filter=hang' > .gitattributes");
    repository.sh("git config filter.hang.clean 'echo $$ > .git/hung; sleep 600'");
    let conversation = repository.conversation(&atlas).await;
    let turn = conversation.prompt("run touch slow").await;
    let filter = conversation.process(".git/hung").await;
    assert_eq!(conversation.stop(turn).await, ABORTED);
    assert!(filter.is_alive(), "the turn's last snapshot is still being taken");

    let next = conversation.prompt("say unsent").await;
    conversation.status(|status| status.running() == Some(next)).await;
    assert_eq!(conversation.stop(next).await, ABORTED);
    assert_eq!(atlas.prompts(), ["run touch slow"]);

    let last = conversation.prompt("say sent").await;
    until("the snapshot to be given up", async || !filter.is_alive()).await;
    fs::remove_file(repository.0.join("slow")).unwrap();
    conversation.ends(last, TurnState::Completed).await;
}

#[tokio::test]
async fn prompts_stop_waiting_for_a_folder_that_is_always_too_slow() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let repository = Repository::of(&atlas, "echo 'slow filter=hang' > .gitattributes");
    repository.sh("git config filter.hang.clean 'echo $$ > .git/hung; sleep 600'; touch slow");
    let (conversation, _) =
        tokio::join!(repository.conversation(&atlas), repository.conversation(&atlas));
    repository.sh(
        "git config filter.hang.clean 'echo $$ > .git/held; until test -e go; do sleep 0.01; done'",
    );
    conversation.complete("say unheld").await;
    conversation.shows("has lately taken too long").await;
    assert!(conversation.process(".git/held").await.is_alive());

    repository.write("go", "");
    until("a turn to have its snapshots again", async || {
        let turn = conversation.work("true").await;
        conversation.try_call::<Value>("changes", json!({"turn": turn})).await.is_ok()
    })
    .await;
}
