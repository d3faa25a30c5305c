//! Undoing a turn.

use std::time::{Duration, SystemTime};

use atlas_protocol::{TurnId, TurnState, UndoPlan};
use atlas_testkit::{
    ABORTED, Atlas, Cluster, Conversation, Repository, Setup, Signal, Store, assert_has,
    on_both_databases, until,
};
use serde_json::{Value, json};

use crate::changes::AWKWARD;

/// Every name, mode, link and content.
const EVERYTHING: &str =
    "find . -name .git -prune -o -printf '%p %M %l\\n' -type f -exec cksum {} + | sort";

/// Each file as `ACTION PATH`, and the request that agrees to just that.
pub async fn plan(conversation: &Conversation, turn: TurnId) -> (Vec<String>, Value) {
    let UndoPlan { plan, files } = conversation.call("undo_plan", json!({"turn": turn})).await;
    let files = files.iter().map(|file| format!("{} {}", file.action.name(), file.change.path));
    (files.collect(), json!({"turn": turn, "plan": plan}))
}

async fn agree(conversation: &Conversation, request: Value) -> TurnId {
    serde_json::from_value(conversation.call::<Value>("undo", request).await["undo"].take())
        .unwrap()
}

pub async fn undo(conversation: &Conversation, turn: TurnId) -> TurnId {
    agree(conversation, plan(conversation, turn).await.1).await
}

/// A server each of whose runs of git begins with the script.
async fn with_git_after(script: &str) -> Atlas {
    let setup = Setup::new(Store::Sqlite);
    let (spy, path) = (Repository::at(setup.path("spy")), std::env::var("PATH").unwrap());
    spy.write("git", format!("#!/bin/sh\n{script}\nPATH='{path}' exec git \"$@\"\n"));
    spy.sh("chmod +x git");
    setup.env("PATH", format!("{}:{path}", spy.0.display())).start().await
}

on_both_databases!(an_undo_restores_every_byte_and_can_be_undone);

async fn an_undo_restores_every_byte_and_can_be_undone(store: Store) {
    let atlas = Atlas::start(store).await;
    let repository = Repository::of(
        &atlas,
        "mkdir folder; for f in a tool file folder/x staged secret; do echo $f > $f; done; ln -s a link",
    );
    AWKWARD.iter().for_each(|name| repository.write(format!("odd/{name}"), name));
    repository.sh("echo mine >> a; echo 2 > staged; git add staged; chmod 700 .git; chmod 600 secret; head -c 99 /dev/urandom > blob; chmod 600 blob");
    let conversation = repository.conversation(&atlas).await;
    let (before, index) = (repository.sh(EVERYTHING), repository.sh("git ls-files -s"));
    let turn = conversation.work(
        "echo theirs | tee a secret; chmod +x tool; rm -r odd file folder blob link; mkdir -p file new/deep; \
         touch file/x new/deep/y link; ln -s /tmp folder; mv staged moved",
    ).await;
    let after = repository.sh(EVERYTHING);

    let undone = undo(&conversation, turn).await;
    assert_eq!(repository.sh(EVERYTHING), before);
    assert_eq!(repository.sh("git ls-files -s"), index);
    assert_eq!(conversation.changes(json!({})).await, []);
    assert_has(&conversation.markdown().await, &["Undid the changes to"]);
    let (files, again) = plan(&conversation, turn).await;
    assert_eq!(files, [""; 0]);
    assert_has(&conversation.refusal("undo", again).await, &["nothing to undo"]);

    undo(&conversation, undone).await;
    assert_eq!(repository.sh(EVERYTHING), after);
}

#[tokio::test]
async fn later_edits_are_merged_or_need_a_choice_through_an_edge() {
    let cluster = Cluster::start().await;
    let repository = Repository::of(&cluster.a, "for f in apart same; do seq 20 > $f; done");
    let conversation = repository.conversation(&cluster.a).await.via(&cluster.b.client);
    let turn = conversation.work("sed -i 1s/1/agent/ apart same; echo agent | tee new plain").await;
    let (_, outdated) = plan(&conversation, turn).await;
    repository.sh("echo mine | tee -a apart new other; sed -i 1s/agent/mine/ same");
    let edited = repository.sh(EVERYTHING);
    assert_has(&conversation.refusal("undo", outdated).await, &["changed since"]);

    let (files, mut request) = plan(&conversation, turn).await;
    assert_eq!(files, ["merge apart", "conflict new", "restore plain", "conflict same"]);
    assert_has(&conversation.refusal("undo", request.clone()).await, &[r#""new", "same""#]);
    assert_eq!(repository.sh(EVERYTHING), edited);

    request["conflicts"] = json!("keep");
    agree(&conversation, request).await;
    assert_eq!(
        repository.sh("ls; head -qn1 apart same; tail -n1 apart"),
        "apart\nnew\nother\nsame\n1\nmine\nmine"
    );

    let (files, mut request) = plan(&conversation, turn).await;
    assert_eq!(files, ["conflict new", "conflict same"]);
    request["conflicts"] = json!("overwrite");
    let overwriting = agree(&conversation, request).await;
    assert_eq!(repository.sh("ls; head -n1 same"), "apart\nother\nsame\n1");
    undo(&conversation, overwriting).await;
    assert_eq!(repository.read("new").unwrap(), "agent\nmine\n");
}

#[tokio::test]
async fn what_a_snapshot_could_not_see_is_left_alone() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let repository = Repository::of(
        &atlas,
        "printf '.env\\ncache/\\n' > .gitignore; mkdir folder; for f in folder/x quiet place; do echo $f > $f; done",
    );
    repository.sh("mkdir cache ../outside; echo key > .env; touch cache/c notes; head -c 9000000 /dev/zero > big");
    let conversation = repository.conversation(&atlas).await;
    let turn = conversation
        .work("echo notes > .gitignore; echo 1 | tee big notes out quiet; rm -r folder place")
        .await;
    repository
        .sh("echo out >> .git/info/exclude; ln -s ../outside folder; mkdir place; touch place/kept
         git add quiet; git update-index --assume-unchanged quiet; echo mine > quiet");
    let (files, request) = plan(&conversation, turn).await;
    assert_eq!(
        files,
        [
            "restore .gitignore",
            "leave big",
            "leave folder/x",
            "leave out",
            "leave place",
            "leave quiet"
        ]
    );
    agree(&conversation, request).await;
    assert_eq!(
        repository.sh("cat .env cache/c notes big out place/kept quiet; ls ../outside"),
        "key\n1\n1\n1\nmine"
    );
}

#[tokio::test]
async fn line_endings_come_back_as_they_were() {
    for setting in ["false", "input", "true"] {
        let atlas = Atlas::start(Store::Sqlite).await;
        let script = format!(
            "printf 'a\\r\\n' > stored; git add stored; git config core.autocrlf {setting}; printf 'a\\r\\n' > clean"
        );
        let repository = Repository::of(&atlas, &script);
        repository.sh("printf 'a\\r\\nb\\n' > mixed; printf 'b\\r\\n' > dos; printf 'c\\n' > unix");
        let (conversation, before) =
            (repository.conversation(&atlas).await, repository.sh(EVERYTHING));
        let turn =
            conversation.work("printf 'z\\r\\n' | tee -a stored clean unix; rm mixed dos").await;
        let counts =
            conversation.changes(json!({})).await.into_iter().map(|it| (it.added, it.removed));
        assert_eq!(
            counts.collect::<Vec<_>>(),
            [(1, 0), (0, 1), (0, 2), (1, 0), (1, 0)],
            "{setting}"
        );
        undo(&conversation, turn).await;
        assert_eq!(repository.sh(EVERYTHING), before, "{setting}");
    }
}

#[tokio::test]
async fn the_agent_is_told_once_with_the_next_prompt_that_is_no_command() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let conversation = Repository::at(atlas.path("project/repo")).conversation(&atlas).await;
    undo(&conversation, conversation.work("touch made").await).await;
    for prompt in ["/review", "say one", "say two"] {
        conversation.complete(prompt).await;
    }
    let news: Vec<_> = atlas
        .calls("session/prompt")
        .iter()
        .map(|call| call["prompt"][1]["text"].clone())
        .collect();
    assert_eq!(news.iter().map(Value::is_string).collect::<Vec<_>>(), [false, false, true, false]);
    assert_has(news[2].as_str().unwrap(), &["undid", "run touch made", "\"made\""]);
}

#[tokio::test]
async fn it_is_refused_while_any_turn_runs_there_and_doubts_what_two_did_at_once() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let repository = Repository::of(&atlas, "echo 'held-*' > .gitignore");
    let (one, other) =
        (repository.conversation(&atlas).await, repository.conversation(&atlas).await);
    let alone = one.work("touch first").await;
    let (_, request) = plan(&one, alone).await;
    let (held, _) = other.hold("run touch theirs", "").await;
    assert_has(&one.refusal("undo", request).await, &["turn is running"]);
    one.work("touch second").await;
    assert_eq!(other.stop(held).await, ABORTED);
    assert_eq!(plan(&other, held).await.0, ["conflict second", "conflict theirs"]);
    assert_eq!(plan(&one, alone).await.0, ["restore first"]);
}

#[tokio::test]
async fn a_stopped_turn_is_undone_and_an_interrupted_one_only_by_choice() {
    let mut atlas = Atlas::start(Store::Sqlite).await;
    let repository = Repository::of(&atlas, "echo 'held-*' > .gitignore");
    let conversation = repository.conversation(&atlas).await;
    let (stopped, _) = conversation.hold("run touch half", "").await;
    assert_eq!(conversation.stop(stopped).await, ABORTED);
    undo(&conversation, stopped).await;
    assert_eq!(repository.read("half"), None);

    let (cut, _) = conversation.hold("run touch agents", "").await;
    conversation.changes(json!({"turn": cut})).await;
    atlas.end(Signal::INT).await;
    repository.write("mine", "while Atlas was down");
    atlas.start_again().await;
    conversation.ends(cut, TurnState::Interrupted).await;
    let (files, _) = plan(&conversation, cut).await;
    assert!(!files.is_empty() && files.iter().all(|it| it.starts_with("conflict")), "{files:?}");
}

#[tokio::test]
async fn an_edit_between_a_stop_and_its_last_snapshot_needs_a_choice() {
    let atlas = with_git_after(r#"while test -e "$HOME/slow"; do sleep 0.01; done"#).await;
    let repository = Repository::of(&atlas, "echo 'held-*' > .gitignore; touch mine");
    let conversation = repository.conversation(&atlas).await;
    let (turn, _) = conversation.hold("run touch theirs", "").await;
    conversation.changes(json!({"turn": turn})).await;
    std::fs::write(atlas.path("slow"), "").unwrap();
    assert_eq!(conversation.stop(turn).await, ABORTED);
    let later = SystemTime::now() + Duration::from_millis(1);
    until("the file system's clock to pass the stop", async || {
        repository.write("mine", "edited");
        repository.0.join("mine").metadata().unwrap().modified().unwrap() > later
    })
    .await;
    std::fs::remove_file(atlas.path("slow")).unwrap();
    assert_eq!(plan(&conversation, turn).await.0, ["conflict mine", "restore theirs"]);
}

#[tokio::test]
async fn a_later_edit_that_a_filter_keeps_from_git_needs_a_choice() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let repository = Repository::of(
        &atlas,
        "git config filter.strip.clean 'sed /^output/d'; git config core.autocrlf input
         echo '*.nb filter=strip' > .gitattributes; echo code | tee run.nb same.nb; seq 9 | sed 's/$/\\r/' > dos",
    );
    let conversation = repository.conversation(&atlas).await;
    let turn = conversation
        .work("echo more | tee -a run.nb same.nb; echo output >> same.nb; sed -i 1d dos")
        .await;
    repository.sh("echo output of a long run >> run.nb; printf 'mine\\r\\n' >> dos");
    assert_eq!(
        plan(&conversation, turn).await.0,
        ["merge dos", "conflict run.nb", "restore same.nb"]
    );
}

#[tokio::test]
async fn a_fresh_clone_in_the_repositorys_place_takes_an_undo() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let repository = Repository::of(&atlas, "");
    repository.write("draft", "mine");
    let conversation = repository.conversation(&atlas).await;
    let turn = conversation.work("touch made").await;
    repository.sh("cd ..; mv repo old; git clone -q --no-local old repo");
    repository.write("made", "");
    undo(&conversation, turn).await;
    assert_eq!(repository.read("made"), None);
}

#[tokio::test]
async fn an_undo_starts_git_no_more_often_for_many_files_than_for_few() {
    let atlas = with_git_after("echo >> \"$HOME/runs\"").await;
    let runs = || std::fs::read(atlas.path("runs")).unwrap().len();
    let mut counts = Vec::new();
    for files in [2, 20] {
        let repository = Repository::at(atlas.path(&format!("project/{files}")));
        let each = |script| format!("for f in $(seq {files}); do {script}; done");
        repository.sh(&each(r"printf 'a\r\n' > dos$f"));
        repository.sh("git config core.autocrlf input; git add -A; git commit -qm first");
        repository.sh(&each("echo mine > untracked$f"));
        let (conversation, before) =
            (repository.conversation(&atlas).await, repository.sh(EVERYTHING));
        let turn = conversation.work(&each(r"printf 'z\r\n' | tee -a dos$f untracked$f")).await;
        let earlier = runs();
        undo(&conversation, turn).await;
        counts.push(runs() - earlier);
        assert_eq!(repository.sh(EVERYTHING), before);
    }
    assert_eq!(counts[0], counts[1]);
}
