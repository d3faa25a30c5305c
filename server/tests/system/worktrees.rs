//! Conversations in worktrees of their own.

use std::path::Path;

use atlas_protocol::{Created, List, Report, Worktree};
use atlas_testkit::{
    Atlas, Client, Cluster, Conversation, Repository, Store, assert_has, on_both_databases,
};
use serde_json::{Value, json};

fn request(folder: &Path) -> Value {
    json!({"agent": "scripted", "cwd": folder, "worktree": true})
}

async fn start(client: &Client, folder: &Path) -> Conversation {
    let Created { id } = client.call("create_conversation", request(folder)).await;
    let Report { cwd, .. } = client.call("conversation", json!({"conversation": id})).await;
    Conversation { id, folder: cwd.into(), client: client.clone() }
}

on_both_databases!(two_tasks_work_apart_and_leave_the_repository_as_it_was);

async fn two_tasks_work_apart_and_leave_the_repository_as_it_was(store: Store) {
    let atlas = Atlas::start(store).await;
    let repository = Repository::of(&atlas, "mkdir 'my app'; echo 0 > 'my app/a'");
    repository.write("my app/a", "dirty");
    let (project, look) =
        (repository.0.join("my app"), "git status --porcelain --ignored --branch");
    let before = repository.sh(look);
    let (one, two) = tokio::join!(start(&atlas.client, &project), start(&atlas.client, &project));
    tokio::join!(one.work("echo 1 >> a"), two.work("touch b"));
    assert_eq!(one.changed(json!({})).await, ["modified a"]);
    assert_eq!(two.changed(json!({})).await, ["added b"]);
    assert_eq!(Repository(one.folder.clone()).read("a").unwrap(), "0\n1\n");
    assert_eq!(repository.sh(look), before);
    assert_eq!(repository.sh("git branch --list 'atlas-*' | wc -l"), "2");
    let List { conversations, .. } = atlas.client.call("conversations", json!({})).await;
    assert_eq!(
        conversations.iter().map(|row| Path::new(&row.project)).collect::<Vec<_>>(),
        [&project; 2]
    );
}

#[tokio::test]
async fn one_that_cannot_be_made_gets_its_cause_and_leaves_nothing() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let refused = async |folder: &Path, cause| {
        let refusal = atlas.client.try_call::<Value>("create_conversation", request(folder)).await;
        assert_has(&refusal.unwrap_err().message, &[cause]);
    };
    refused(&atlas.path("project"), "not in a git repository").await;
    let repository = Repository::at(atlas.path("project/repo"));
    refused(&repository.0, "no commits yet").await;
    repository.sh("git commit -q --allow-empty -m first");
    repository.hook("post-checkout", "echo the hook objects; exit 1");
    refused(&repository.0, "the hook objects").await;
    assert_eq!(repository.sh("git branch; git worktree list | wc -l"), "* main\n1");
    assert_eq!(atlas.client.call::<List>("conversations", json!({})).await.conversations, []);
}

#[tokio::test]
async fn removing_one_needs_a_yes_to_exactly_what_is_lost_through_an_edge() {
    let cluster = Cluster::start().await;
    let repository = Repository::of(&cluster.a, "printf '.env\\nheld-*\\n' > .gitignore");
    let conversation = start(&cluster.b.client, &repository.0).await;
    let (turn, _) = conversation
        .hold("run git commit --allow-empty -m 'Only here'; touch draft .env", "")
        .await;
    assert_has(&conversation.refusal("remove_worktree", json!({})).await, &["turn is running"]);
    conversation.stop(turn).await;
    assert_has(
        &conversation.refusal("remove_worktree", json!({})).await,
        &["draft", "Only here", ".env"],
    );

    let shown: Worktree = conversation.call("worktree", json!({})).await;
    Repository(conversation.folder.clone()).write("draft", "more since");
    let outdated = json!({"discard": shown.discard});
    assert_has(&conversation.refusal("remove_worktree", outdated).await, &["changed since"]);

    let shown: Worktree = conversation.call("worktree", json!({})).await;
    conversation.call::<Value>("remove_worktree", json!({"discard": shown.discard})).await;
    assert!(!conversation.folder.exists());
    assert_eq!(
        repository.sh("git for-each-ref --format='%(refname)'; git worktree list | wc -l"),
        "refs/heads/main\n1"
    );
    assert_has(&conversation.refusal("changes", json!({})).await, &["no longer exists"]);
}

#[tokio::test]
async fn deleting_a_conversation_takes_its_worktree_only_if_that_holds_no_work() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let repository = Repository::of(&atlas, "");
    for (work, stays) in [
        ("true", false),
        ("git commit --allow-empty -m merged; git branch kept", false),
        ("touch draft", true),
        (
            "touch a; git add a; git commit -m a; git branch a; git update-index --skip-worktree a; echo 1 > a",
            true,
        ),
        (
            "git init lib; git -C lib -c user.name=T -c user.email=t@example.org commit --allow-empty -m inner; git add lib; git commit -m lib; git branch lib",
            true,
        ),
        ("git commit --allow-empty -m unmerged", true),
        ("git checkout --detach; git commit --allow-empty -m detached", true),
    ] {
        let conversation = start(&atlas.client, &repository.0).await;
        conversation.work(work).await;
        let Worktree { branch, .. } = conversation.call("worktree", json!({})).await;
        conversation.call::<Value>("delete", json!({})).await;
        let has_branch = !repository.sh(&format!("git branch --list {branch}")).is_empty();
        assert_eq!((conversation.folder.exists(), has_branch), (stays, stays), "{work}");
    }
    assert_eq!(repository.sh("git for-each-ref refs/atlas"), "");
}

#[tokio::test]
async fn a_worktree_stays_while_another_conversation_works_in_it() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let first = start(&atlas.client, &Repository::of(&atlas, "").0).await;
    Conversation::create(&atlas.client, "scripted", first.folder.clone()).await;
    assert_has(&first.refusal("remove_worktree", json!({})).await, &["Another conversation"]);
    first.call::<Value>("delete", json!({})).await;
    assert!(first.folder.exists());
}
