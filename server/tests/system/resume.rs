//! A conversation outlives its agent's process, and lost context is always said.

use std::fs;

use atlas_testkit::*;
use futures::future::join_all;
use serde_json::json;

on_both_databases!(
    after_a_restart_a_new_process_resumes_the_same_session,
    what_a_load_replays_is_logged_and_not_shown_again,
    resumes_at_once_bind_to_one_run,
    the_mode_and_model_that_the_agent_chose_are_restored,
    an_agent_that_cannot_resume_says_so_and_offers_a_fresh_start,
    a_deleted_session_is_said_to_be_lost,
);

async fn after_a_restart_a_new_process_resumes_the_same_session(store: Store) {
    let mut atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    chat.complete("remember me").await;
    let session = chat.report().await.acp_session_id;
    atlas.restart(Signal::INT).await;

    assert_eq!(chat.complete("recall").await, "recall: [remember me]");
    assert_eq!(chat.report().await.acp_session_id, session);
    let resumed = &atlas.calls("session/resume")[0];
    assert_eq!(json!([resumed["sessionId"], resumed["cwd"]]), json!([session, chat.folder]));
    assert_eq!((atlas.calls("session/new").len(), atlas.calls("session/load").len()), (1, 0));
}

async fn what_a_load_replays_is_logged_and_not_shown_again(store: Store) {
    let mut atlas = Setup::new(store).agent("scripted", &["--resume", "load"]).start().await;
    let chat = atlas.conversation().await;
    chat.complete("words 3").await;
    atlas.restart(Signal::INT).await;
    chat.resume().await;
    atlas.restart(Signal::INT).await;
    assert!(chat.complete("recall").await.ends_with("recall: [words 3]"));

    assert_eq!(chat.get("frames?after=0").await.matches("w1 w2 w3").count(), 2);
    for shown in [chat.markdown().await, chat.watch().await.html()] {
        assert_words(&shown, 3);
        assert_eq!(shown.matches("words 3").count(), 2, "the prompt and its recall: {shown}");
    }
}

async fn resumes_at_once_bind_to_one_run(store: Store) {
    let mut atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    chat.complete("first").await;
    let first = chat.resume().await;
    atlas.restart(Signal::INT).await;

    let (runs, _) = tokio::join!(join_all((0..5).map(|_| chat.resume())), chat.complete("second"));
    assert_eq!(runs, [chat.resume().await; 5]);
    assert_ne!(runs[0], first);
    assert_eq!(atlas.calls("initialize").len(), 2);
}

async fn the_mode_and_model_that_the_agent_chose_are_restored(store: Store) {
    let mut atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    assert_eq!(
        chat.complete("settings\nmode plan\nmodel large").await,
        "mode: default, model: small"
    );
    for _ in 0..2 {
        atlas.restart(Signal::INT).await;
        assert_eq!(chat.complete("settings").await, "mode: plan, model: large");
    }
}

async fn an_agent_that_cannot_resume_says_so_and_offers_a_fresh_start(store: Store) {
    let atlas = Setup::new(store).agent("scripted", &["--resume", "none"]).start().await;
    context_is_lost(atlas, |_| ()).await;
}

async fn a_deleted_session_is_said_to_be_lost(store: Store) {
    let delete = |atlas: &Atlas| fs::remove_dir_all(atlas.path("agent/sessions")).unwrap();
    context_is_lost(Atlas::start(store).await, delete).await;
}

async fn context_is_lost(mut atlas: Atlas, meanwhile: impl Fn(&Atlas)) {
    let chat = atlas.conversation().await;
    chat.complete("words 3").await;
    let session = chat.report().await.acp_session_id;
    atlas.restart(Signal::INT).await;
    meanwhile(&atlas);

    chat.fails(chat.prompt("never silently").await).await;
    chat.status(|status| status.activity.context_lost).await;
    assert_eq!(atlas.prompts(), ["words 3"]);

    chat.call::<()>("fresh_start", json!({})).await;
    assert_eq!(chat.complete("recall").await, "recall: []");
    let told = atlas.calls("session/prompt").pop().unwrap()["prompt"][1]["text"].to_string();
    assert!(told.contains("w1 w2 w3"), "{told}");
    assert!(!chat.status(|_| true).await.activity.context_lost);
    assert_ne!(chat.report().await.acp_session_id, session);
    assert_words(&chat.markdown().await, 3);
}

#[tokio::test]
async fn a_folder_that_is_gone_is_named_and_the_session_resumes_once_it_is_back() {
    let mut atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    chat.complete("first").await;
    atlas.restart(Signal::INT).await;
    fs::remove_dir(&chat.folder).unwrap();
    let reason = chat.fails(chat.prompt("second").await).await;
    assert!(reason.contains(chat.folder.to_str().unwrap()), "{reason}");

    fs::create_dir(&chat.folder).unwrap();
    assert_eq!(chat.complete("recall").await, "recall: [first]");
}

#[tokio::test]
async fn a_session_that_was_never_prompted_is_replaced_without_fuss() {
    let mut atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    chat.resume().await;
    atlas.restart(Signal::INT).await;
    fs::remove_dir_all(atlas.path("agent/sessions")).unwrap();
    assert_eq!(chat.complete("hello").await, "echo: hello");
}

#[tokio::test]
async fn a_missing_session_id_is_recovered_from_the_log() {
    let mut atlas = Atlas::start(Store::Postgres).await;
    let chat = atlas.conversation().await;
    chat.complete("first").await;
    atlas.end(Signal::INT).await;
    atlas.database.as_ref().unwrap().query("UPDATE conversations SET acp_session_id = NULL");
    atlas.start_again().await;
    assert_eq!(chat.complete("recall").await, "recall: [first]");
}
