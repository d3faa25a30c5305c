//! A host that was away at a deletion tidies up when it returns.

use atlas_protocol::{Created, Worktree};
use atlas_testkit::{Conversation, Repository, Setup, Signal, Store, until};
use serde_json::{Value, json};

use super::{delete, found, send_file, stores};

#[tokio::test]
async fn it_removes_the_worktree_the_files_and_the_session_but_no_work() {
    let setup = Setup::new(Store::Postgres).agent("scripted", &["--offers", "delete"]);
    let mut host = setup.start().await;
    let database = host.database.clone().unwrap();
    let edge = Setup::on(&database).edge().start().await;
    let repository = Repository::of(&host, "");
    let mut chats = Vec::new();
    for work in ["true", "touch draft"] {
        let body = json!({"agent": "scripted", "cwd": repository.0, "worktree": true});
        let Created { id } = edge.client.call("create_conversation", body).await;
        let chat = Conversation { id, folder: Default::default(), client: edge.client.clone() };
        send_file(&chat, "zqattached", 100).await;
        chat.work(work).await;
        let worktree: Worktree = chat.call("worktree", json!({})).await;
        chats.push((chat.report().await.acp_session_id.unwrap(), worktree, chat));
    }
    host.end(Signal::INT).await;
    assert!(stores(&host, "zqattached"));
    for (.., chat) in &chats {
        chat.status(|status| status.host_away).await;
        delete(chat).await;
    }
    assert!(!stores(&host, "zqattached"));
    assert_eq!(found(&host, &["zqattached"]).len(), 1);

    host.start_again().await;
    until("the tidying", async || database.query("SELECT COUNT(*) FROM leftovers") == "0").await;
    let deleted: Vec<Value> = host.calls("session/delete");
    for ((session, Worktree { path, branch, .. }, _), stays) in chats.iter().zip([false, true]) {
        let has_branch = !repository.sh(&format!("git branch --list {branch}")).is_empty();
        assert_eq!((std::path::Path::new(path).exists(), has_branch), (stays, stays));
        assert!(deleted.iter().any(|call| call["sessionId"] == *session), "{deleted:?}");
    }
    assert_eq!(found(&host, &["zqattached"]).len(), 0);
    host.is_left_alone().await;
}
