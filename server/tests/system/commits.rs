//! Committing chosen files, and pushing.

use atlas_testkit::{Atlas, Cluster, Repository, Setup, Store, assert_has};
use serde_json::{Value, json};

use crate::changes::AWKWARD;

#[tokio::test]
async fn only_the_chosen_files_are_committed_and_pushed_through_an_edge() {
    let cluster = Cluster::start().await;
    let repository = Repository::of(
        &cluster.a,
        "seq 50 > old; for f in gone staged dirty; do echo $f > $f; done",
    );
    repository
        .sh("mv old new; rm gone; echo 2 > staged; git add staged; echo 2 > dirty; touch other");
    AWKWARD.iter().for_each(|name| repository.write(name, name));
    let conversation = repository.conversation(&cluster.a).await.via(&cluster.b.client);

    let paths = [&AWKWARD[..], &["new", "gone"]].concat();
    let message = "--amend $(x)\n\n#12 stays";
    conversation.call::<Value>("commit", json!({"paths": paths, "message": message})).await;
    assert_eq!(repository.sh("git log -1 --format='%an: %B'"), format!("Tess: {message}"));
    assert_eq!(repository.sh("git status --porcelain | tr ' ' _"), "_M_dirty\nM__staged\n??_other");

    assert_has(&conversation.refusal("push", json!({})).await, &["no remote"]);
    repository.sh("git init -q --bare ../remote; git remote add hub ../remote");
    conversation.call::<Value>("push", json!({})).await;
    assert_eq!(repository.sh("git rev-parse --abbrev-ref @{upstream}"), "hub/main");
    assert_eq!(
        repository.sh("git -C ../remote rev-parse main"),
        repository.sh("git rev-parse HEAD")
    );
}

#[tokio::test]
async fn a_hook_that_refuses_is_heard_and_nothing_changes() {
    let atlas = Setup::new(Store::Sqlite).env("ATLAS_HOST", "secret").start().await;
    let repository = Repository::at(atlas.path("project/repo"));
    repository.write("a.js", "x");
    repository.hook(
        "pre-commit",
        "printf '\\033[31mlint:\\033[0m '; git diff --cached --name-only -- '*.js'; echo \"[$ATLAS_HOST]\" >&2
         sleep 600 &
         test -e .git/pass",
    );
    let conversation = repository.conversation(&atlas).await;
    let body = json!({"paths": ["a.js"], "message": "First"});
    assert_has(&conversation.refusal("commit", body.clone()).await, &["lint: a.js\n[]"]);
    assert_eq!(repository.sh("git status --porcelain"), "?? a.js");

    for (body, cause) in [
        (json!({"paths": [], "message": "m"}), "at least one file"),
        (json!({"paths": ["a.js"], "message": " \n"}), "needs a message"),
        (json!({"paths": ["../a.js"], "message": "m"}), "not a file with uncommitted changes"),
    ] {
        assert_has(&conversation.refusal("commit", body).await, &[cause]);
    }
    repository.write(".git/pass", "");
    conversation.call::<Value>("commit", body).await;
    assert_eq!(repository.sh("git log --format=%s; git status --porcelain"), "First");
}

#[tokio::test]
async fn a_push_never_forces_and_lands_on_no_other_branch() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let repository = Repository::of(&atlas, "");
    repository.sh(
        "git init -q --bare ../remote; git remote add origin ../remote; git push -qu origin main
         git config remote.origin.push '+refs/heads/*:refs/heads/*'; git commit -q --amend --allow-empty -m other",
    );
    let conversation = repository.conversation(&atlas).await;
    assert_has(&conversation.refusal("push", json!({})).await, &["rejected"]);

    repository.sh("git checkout -qb topic origin/main; git commit -q --allow-empty -m more");
    conversation.call::<Value>("push", json!({})).await;
    let remote =
        repository.sh("git -C ../remote for-each-ref --format='%(refname:short) %(subject)'");
    assert_eq!(remote, "main first\ntopic more");

    repository.sh("git checkout -q --detach");
    assert_has(&conversation.refusal("push", json!({})).await, &["No branch"]);
}

#[tokio::test]
async fn a_merge_is_committed_once_it_is_resolved_and_all_of_it_is_chosen() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let repository = Repository::of(&atlas, "for f in both gone dirty; do echo $f > $f; done");
    repository.sh(
        "git checkout -qb side; echo side | tee both; rm gone; git commit -qam side; git checkout -q main
         echo main > both; git commit -qam main; git merge side || true; echo 2 > dirty; touch new",
    );
    let conversation = repository.conversation(&atlas).await;
    let all = json!({"paths": ["both", "gone", "new"], "message": "Merge"});
    assert_has(&conversation.refusal("commit", all.clone()).await, &["Resolve", "\"both\""]);
    repository.sh("echo resolved > both; git add both; echo polished > both");
    let part = json!({"paths": ["both"], "message": "Merge"});
    assert_has(&conversation.refusal("commit", part).await, &["Choose these too: \"gone\"."]);

    conversation.call::<Value>("commit", all).await;
    assert_eq!(
        repository.sh("git log -1 --format=%s HEAD^2; git show HEAD:both; git status --porcelain"),
        "side\npolished\n M dirty"
    );
}

#[tokio::test]
async fn a_file_that_is_no_longer_tracked_leaves_the_commit_and_stays_on_disk() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let repository = Repository::of(&atlas, "echo key > .env; echo other > .npmrc");
    let conversation = repository.conversation(&atlas).await;
    conversation.work("git rm --cached .env; printf '.env\\n.npmrc\\n' > .gitignore").await;
    let uncommitted = conversation.changed(json!({"uncommitted": true})).await;
    assert_eq!(uncommitted, ["deleted .env", "added .gitignore"]);
    let commit = async |paths: &[&str]| {
        conversation.call::<Value>("commit", json!({"paths": paths, "message": "Untrack"})).await;
        repository.sh("git ls-tree --name-only HEAD")
    };
    assert_eq!(commit(&[".env", ".gitignore"]).await, ".gitignore\n.npmrc");
    repository.sh("git rm --cached .npmrc");
    assert_eq!(commit(&[".npmrc"]).await, ".gitignore");
    assert_eq!(repository.sh("cat .env .npmrc; git status --porcelain"), "key\nother");
}

#[tokio::test]
async fn a_file_that_a_folder_has_replaced_is_removed_with_or_without_the_folders_files() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let repository = Repository::of(&atlas, "for f in a b c staged; do echo $f > $f; done");
    let conversation = repository.conversation(&atlas).await;
    repository.sh("for f in a b c; do rm $f; mkdir $f; echo x$f > $f/x; echo y$f > $f/y; done
         echo 2 > staged; git add staged");
    let body = |paths: &[&str]| json!({"paths": paths, "message": "Replace"});
    let commit = async |paths: &[&str]| {
        conversation.call::<Value>("commit", body(paths)).await;
        repository.sh("git show --format= --name-status --no-renames | xargs")
    };
    assert_eq!(commit(&["a", "a/x"]).await, "D a A a/x");
    assert_has(
        &conversation.refusal("commit", body(&["b"])).await,
        &["Choose these too: \"staged\""],
    );
    assert_eq!(commit(&["b", "staged"]).await, "D b M staged");
    repository.sh("git rm -q --cached c");
    assert_eq!(commit(&["c"]).await, "D c");
    assert_eq!(repository.sh("git status --porcelain | xargs"), "?? a/y ?? b/ ?? c/");
}
