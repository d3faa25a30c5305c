//! A session that was one user's is never another's.

use atlas_protocol::{ErrorKind, TurnState};
use atlas_testkit::{Atlas, Client, Setup, Signal, Store, on_both_databases};
use serde_json::json;

use super::{adopt, listed, refused, store_session};

on_both_databases!(the_sessions_that_a_user_has_left_stay_that_users_in_every_copy);

/// The agent cannot delete sessions.
fn keeping(setup: Setup) -> Setup {
    setup.agent("scripted", &["--offers", "list"])
}

async fn offered(atlas: &Atlas, client: &Client) -> Vec<String> {
    let sessions = listed(client, "scripted", &atlas.path("project")).await;
    let mut ids: Vec<_> = sessions.into_iter().map(|session| session.id).collect();
    ids.sort();
    ids
}

async fn the_sessions_that_a_user_has_left_stay_that_users_in_every_copy(store: Store) {
    let mut atlas = keeping(Setup::new(store)).start().await;
    let (project, guest) = (atlas.path("project"), atlas.user("guest").await);
    for id in ["adopted", "nobodys"] {
        store_session(&atlas, id, &project);
    }
    let adopted = adopt(&atlas.client, "scripted", &project, "adopted").await.unwrap();
    let (deleted, restarted) = (atlas.conversation().await, atlas.conversation().await);
    let mut left = vec!["adopted".to_owned()];
    for chat in [&deleted, &restarted] {
        chat.complete("private").await;
        left.push(chat.report().await.acp_session_id.unwrap());
    }
    for chat in [&adopted, &deleted] {
        chat.call::<()>("delete", json!({})).await;
    }
    atlas.restart(Signal::INT).await;
    let (file, aside) = (atlas.path("agent/sessions").join(&left[2]), atlas.path("aside"));
    std::fs::rename(&file, &aside).unwrap();
    restarted.ends(restarted.prompt("lost").await, TurnState::Failed).await;
    restarted.call::<()>("fresh_start", json!({})).await;
    std::fs::rename(&aside, &file).unwrap();

    assert_eq!(offered(&atlas, &guest).await, ["nobodys"]);
    for id in &left {
        refused(adopt(&guest, "scripted", &project, id).await, ErrorKind::NotFound, "no such");
    }
    left.push("nobodys".into());
    left.sort();
    assert_eq!(offered(&atlas, &atlas.client).await, left);

    let (export, state) = (atlas.path("all.atlas"), atlas.path("agent"));
    atlas.run(&["export", export.to_str().unwrap()]).await;
    let beside = || {
        let flags = ["--state", state.to_str().unwrap(), "--offers", "list"];
        let agent = atlas_testkit::binary("scripted-agent");
        Setup::new(Store::Sqlite)
            .offer("scripted", &agent, &flags)
            .set("projects", json!([project]))
    };
    let (imported, restored) = (beside(), beside());
    imported.run(&["import", export.to_str().unwrap()]).await;
    atlas.run(&["backup", restored.path("data").to_str().unwrap()]).await;
    for copy in [imported, restored] {
        let copy = copy.start().await;
        let guest = copy.client.with_token(copy.run(&["token", "create", "--user", "guest"]).await);
        assert_eq!(offered(&atlas, &guest).await, ["nobodys"]);
        assert_eq!(offered(&atlas, &copy.client).await, left);
    }
}
