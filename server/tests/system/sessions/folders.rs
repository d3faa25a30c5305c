//! Going on in another folder, after a conversation's own has moved.

use std::{fs, path::Path};

use atlas_protocol::{List, Worktree};
use atlas_testkit::{Atlas, Conversation, Repository, Signal, Store, on_both_databases};
use serde_json::json;

use super::created;

on_both_databases!(a_renamed_project_goes_on_with_its_transcript_and_its_snapshots);

/// Has a prompt fail for want of a folder, and gives the one that the page is told of.
async fn missing_folder(chat: &Conversation) -> String {
    assert!(chat.fails(chat.prompt("never").await).await.contains("choose the new folder"));
    let status = chat.status(|status| status.activity.missing_folder.is_some()).await;
    assert!(!status.activity.context_lost);
    status.activity.missing_folder.unwrap()
}

async fn change_folder(chat: &mut Conversation, folder: &Path) {
    chat.call::<()>("change_folder", json!({"cwd": folder})).await;
    chat.folder = chat.report().await.cwd.into();
}

async fn a_renamed_project_goes_on_with_its_transcript_and_its_snapshots(store: Store) {
    let mut atlas = Atlas::start(store).await;
    let old = Repository::of(&atlas, "echo 0 > a");
    let mut chat = old.conversation(&atlas).await;
    let first = chat.work("echo 1 >> a").await;
    let new = Repository(atlas.path("project/renamed"));
    fs::rename(&old.0, &new.0).unwrap();
    // The agent is awake, and knows nothing of it.
    assert_eq!(Path::new(&missing_folder(&chat).await), old.0);

    for (folder, why) in [(atlas.path("agent"), "outside"), (old.0.clone(), "does not exist")] {
        assert!(chat.refusal("change_folder", json!({"cwd": folder})).await.contains(why));
    }
    change_folder(&mut chat, &new.0).await;
    change_folder(&mut chat, &new.0).await;
    assert_eq!(chat.markdown().await.matches("**New folder**").count(), 1);
    assert_eq!(chat.status(|_| true).await.activity.missing_folder, None);
    atlas.restart(Signal::TERM).await;
    chat.work("touch b").await;
    let told = atlas.calls("session/prompt").pop().unwrap()["prompt"].to_string();
    assert!(told.contains("echo 1 >> a") && told.contains("The working folder is now"), "{told}");
    assert_eq!((atlas.prompts().len(), atlas.calls("session/resume").len()), (2, 0));

    assert_eq!(chat.changed(json!({})).await, ["modified a", "added b"]);
    let plan: serde_json::Value = chat.call("undo_plan", json!({"turn": first})).await;
    chat.call::<serde_json::Value>("undo", json!({"turn": first, "plan": plan["plan"]})).await;
    assert_eq!(new.read("a").unwrap(), "0\n");
    let List { conversations, .. } = atlas.client.call("conversations", json!({})).await;
    assert_eq!(Path::new(&conversations[0].project), new.0);
}

#[tokio::test]
async fn snapshots_of_another_place_in_the_repository_expire_with_a_word() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let repository = Repository::of(&atlas, "mkdir old; touch old/a");
    let mut chat = Conversation::create(&atlas.client, "scripted", repository.0.join("old")).await;
    let first = chat.work("touch b").await;
    repository.sh("git add -A; git mv old new; git commit -qm moved");
    change_folder(&mut chat, &repository.0.join("new")).await;
    chat.shows("Earlier turns can no longer be reviewed").await;
    assert!(chat.refusal("undo_plan", json!({"turn": first})).await.contains("expired"));
    let second = chat.work("touch c").await;
    assert_eq!(chat.changed(json!({"turn": second})).await, ["added c"]);
    assert_eq!(chat.changed(json!({})).await, ["added c"]);
}

#[tokio::test]
async fn a_worktree_follows_its_project_and_one_that_is_gone_is_left_behind() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let (top, other) = (atlas.path("project"), Repository::at(atlas.path("project/other")));
    Repository::of(&atlas, "touch a");
    let body = json!({"agent": "scripted", "cwd": top.join("repo"), "worktree": true});
    let mut chat = created(&atlas.client, "create_conversation", body).await.unwrap();
    let (first, worktree) = (chat.work("touch b").await, chat.folder.clone());
    let elsewhere = json!({"cwd": other.0});
    assert!(chat.refusal("change_folder", elsewhere.clone()).await.contains("stays in"));

    // The project alone moves, so the agent's session goes on.
    other.sh("mv ../repo ../renamed");
    assert_eq!(Path::new(&missing_folder(&chat).await), top.join("repo"));
    assert!(chat.refusal("change_folder", elsewhere).await.contains("not in the repository"));
    change_folder(&mut chat, &top.join("renamed")).await;
    assert_eq!(chat.folder, worktree);
    assert_eq!(chat.complete("recall").await, "recall: [run touch b]");
    assert_eq!(chat.changed(json!({"turn": first})).await, ["added b"]);

    other.sh("mkdir ../code; mv ../renamed ../repo.worktrees ../code");
    missing_folder(&chat).await;
    change_folder(&mut chat, &top.join("code/renamed")).await;
    chat.work("git add b; git commit -qm second; touch c").await;
    let Worktree { path, uncommitted, unmerged, .. } = chat.call("worktree", json!({})).await;
    assert!(chat.folder.starts_with(top.join("code")) && chat.folder == Path::new(&path));
    assert_eq!((uncommitted, unmerged.len()), (vec!["c".to_owned()], 1));

    fs::remove_dir_all(&chat.folder).unwrap();
    missing_folder(&chat).await;
    change_folder(&mut chat, &top.join("code/renamed")).await;
    chat.work("touch d").await;
    assert_eq!(chat.changed(json!({})).await, ["added d"]);
    assert!(chat.refusal("worktree", json!({})).await.contains("no worktree"));
}
