//! Sessions from a terminal and back to one, forks, and hand-overs to another agent.

mod derived;
pub mod earlier_forks;
mod folders;
mod fresh_starts;
mod owners;
mod real;

use std::{fs, path::Path, process::Command, sync::Arc};

use atlas_protocol::{Created, Error, ErrorKind, List, ListedSession, Sessions, TurnState};
use atlas_testkit::{
    Atlas, Client, Conversation, Database, Setup, Signal, Store, on_both_databases,
};
use serde_json::{Value, json};

use crate::real_schema::assert_valid;

on_both_databases!(
    a_session_is_adopted_once_with_its_history_and_outlives_the_conversation,
    only_sessions_in_the_projects_that_no_other_user_has_can_be_adopted,
    a_failed_adoption_says_why_and_leaves_nothing,
    the_command_for_a_terminal_is_given_once_the_agent_has_gone,
);

const ABLE: [&str; 2] = ["--offers", "list,fork,delete"];

fn able(setup: Setup) -> Setup {
    setup.agent("scripted", &ABLE).agent("plain", &[])
}

/// Stores a session as the scripted agent would have outside Atlas.
fn store_session(atlas: &Atlas, id: &str, folder: &Path) {
    let records = [
        json!({"Folder": folder}),
        json!({"Prompt": format!("Question of {id}")}),
        json!({"Answer": "An aardvark"}),
        json!({"Prompt": "And a <b>zebra</b>?"}),
        json!({"Answer": "Stripes"}),
    ];
    fs::create_dir_all(folder).unwrap();
    fs::create_dir_all(atlas.path("agent/sessions")).unwrap();
    let lines = records.map(|record| format!("{record}\n")).concat();
    fs::write(atlas.path("agent/sessions").join(id), lines).unwrap();
}

async fn listed(client: &Client, agent: &str, cwd: &Path) -> Vec<ListedSession> {
    let (mut all, mut cursor) = (Vec::new(), None);
    loop {
        let body = json!({"agent": agent, "cwd": cwd, "cursor": cursor});
        let Sessions { sessions, next } = client.call("sessions", body).await;
        all.extend(sessions);
        let Some(next) = next else { return all };
        cursor = Some(next);
    }
}

async fn created(client: &Client, call: &str, body: Value) -> Result<Conversation, Error> {
    let Created { id } = client.try_call(call, body).await?;
    let chat = Conversation { id, folder: Default::default(), client: client.clone() };
    Ok(Conversation { folder: chat.report().await.cwd.into(), ..chat })
}

async fn adopt(client: &Client, agent: &str, cwd: &Path, id: &str) -> Result<Conversation, Error> {
    created(client, "adopt", json!({"agent": agent, "cwd": cwd, "session": id})).await
}

async fn titles(client: &Client) -> Vec<String> {
    let list: List = client.call("conversations", json!({})).await;
    list.conversations.into_iter().map(|row| row.title).collect()
}

#[track_caller]
fn refused<T>(answer: Result<T, Error>, kind: ErrorKind, cause: &str) {
    let error = answer.err().expect("a refusal");
    assert!(error.kind == kind && error.message.contains(cause), "{error:?}");
}

async fn adopts(atlas: &Atlas, client: &Client) -> Conversation {
    let (project, own) = (atlas.path("project"), atlas.path("project/its own"));
    for id in ["s1", "s2", "s3"] {
        store_session(atlas, id, &own);
    }
    let sessions = listed(client, "scripted", &project).await;
    let titled: Vec<_> = sessions.iter().map(|session| &session.title).collect();
    assert_eq!(titled, ["Question of s1", "Question of s2", "Question of s3"]);
    assert_eq!(sessions[0].updated_at, Some(1_772_600_767_000));
    atlas.is_left_alone().await;

    let adopt = || adopt(client, "scripted", &project, "s3");
    let (chat, again) = tokio::join!(adopt(), adopt());
    let chat = chat.unwrap();
    assert_eq!((chat.id, &chat.folder), (again.unwrap().id, &own));
    assert_eq!((atlas.calls("session/load").len(), atlas.calls("session/new").len()), (1, 0));
    assert_eq!(titles(client).await, ["Question of s3"]);
    assert_eq!(listed(client, "scripted", &project).await[2].conversation, Some(chat.id));
    atlas.is_left_alone().await;
    assert_eq!(fs::read_dir(atlas.path("data/runs")).unwrap().count(), 0);

    let history = "## User\n\nQuestion of s3\n\n## Agent\n\nAn aardvark\n\n## User\n\nAnd a <b>";
    assert!(chat.markdown().await.starts_with(history), "{}", chat.markdown().await);
    chat.watch().await.shows("Stripes").await;
    assert!(chat.is_found_by("aardvark").await && chat.is_found_by("zebra").await);
    assert!(!chat.get("frames").await.contains("of s1"), "the log tells of another session");
    assert!(chat.complete("Hello").await.ends_with("echo: Hello"));
    assert_eq!(chat.report().await.acp_session_id.unwrap(), "s3");
    assert_valid(&chat).await;
    chat
}

async fn a_session_is_adopted_once_with_its_history_and_outlives_the_conversation(store: Store) {
    let flags = [&ABLE[..], &["--resume", "load"]].concat();
    let atlas = Setup::new(store).agent("scripted", &flags).start().await;
    let chat = adopts(&atlas, &atlas.client).await;
    assert_eq!(atlas.calls("session/load").len(), 2);
    assert_eq!(chat.markdown().await.matches("aardvark").count(), 1);

    chat.call::<()>("delete", json!({})).await;
    let asleep = adopt(&atlas.client, "scripted", &chat.folder, "s3").await.unwrap();
    asleep.shows("echo: Hello").await;
    asleep.call::<()>("delete", json!({})).await;
    assert_eq!(atlas.calls("session/delete"), [] as [Value; 0]);
}

#[tokio::test]
async fn everything_works_through_an_edge() {
    let database = Arc::new(Database::create());
    let host = able(Setup::on(&database)).set("agents.scripted.preset", "codex").start().await;
    let edge = Setup::on(&database).edge().start().await;
    let chat = adopts(&host, &edge.client).await;
    let fork = derived::fork(&chat).await.unwrap();
    let handed_over = derived::hand_over(&fork, "plain").await.unwrap();
    handed_over.complete("Go on").await;
    assert!(derived::briefing(&host).unwrap().contains("aardvark"));
    let command = chat.call::<Value>("release", json!({})).await["text"].take();
    assert_eq!(command, format!("cd '{}' && codex-acp cli resume s3", chat.folder.display()));
}

async fn only_sessions_in_the_projects_that_no_other_user_has_can_be_adopted(store: Store) {
    let atlas = able(Setup::new(store)).start().await;
    let (project, other_user) = (atlas.path("project"), atlas.user("other").await);
    store_session(&atlas, "inside", &project);
    store_session(&atlas, "outside", &atlas.path("elsewhere"));
    std::os::unix::fs::symlink(atlas.path("elsewhere"), project.join("link")).unwrap();
    store_session(&atlas, "linked", &project.join("link"));
    let own = atlas.conversation().await;
    own.complete("Private").await;
    let private = own.report().await.acp_session_id.unwrap();

    let ids = async |client| {
        Vec::from_iter(listed(client, "scripted", &project).await.into_iter().map(|it| it.id))
    };
    assert_eq!(ids(&other_user).await, ["inside"]);
    assert_eq!(adopt(&atlas.client, "scripted", &project, &private).await.unwrap().id, own.id);
    adopt(&atlas.client, "scripted", &project, "inside").await.unwrap();
    assert!(ids(&other_user).await.is_empty());
    for id in ["inside", "outside", "linked", "absent", &private] {
        let answer = adopt(&other_user, "scripted", &project, id).await;
        refused(answer, ErrorKind::NotFound, "no such session");
    }
    let answer = adopt(&other_user, "scripted", &atlas.path("elsewhere"), "outside").await;
    refused(answer, ErrorKind::BadRequest, "outside this host's");
    for call in ["fork", "hand_over", "release"] {
        let body = if call == "hand_over" { json!({"agent": "plain"}) } else { json!({}) };
        let answer = own.via(&other_user).try_call::<Value>(call, body).await;
        refused(answer, ErrorKind::NotFound, "no such conversation");
    }
    assert!(titles(&other_user).await.is_empty());
}

async fn a_failed_adoption_says_why_and_leaves_nothing(store: Store) {
    let before = |method, script| [&ABLE[..], &["--before", method, script]].concat();
    let setup = (able(Setup::new(store))
        .agent("forgetful", &["--offers", "list", "--resume", "none"]))
    .agent("refusing", &before("session/load", "fail -32603 Damaged"))
    .agent("dying", &before("session/load", "exit 3"))
    .agent("anonymous", &before("session/list", "fail -32000 Who?"))
    .offer("absent", Path::new("no-such-agent"), &[]);
    let atlas = setup.start().await;
    let project = atlas.path("project");
    store_session(&atlas, "s", &project);
    for (agent, cause) in [
        ("plain", "plain cannot list its sessions"),
        ("forgetful", "cannot load"),
        ("refusing", "Damaged"),
        ("dying", "exited with status 3"),
        ("anonymous", "needs a login"),
        ("absent", "was not found"),
    ] {
        refused(adopt(&atlas.client, agent, &project, "s").await, ErrorKind::Conflict, cause);
    }
    atlas.is_left_alone().await;
    assert!(titles(&atlas.client).await.is_empty());
    adopt(&atlas.client, "scripted", &project, "s").await.unwrap();
}

#[tokio::test]
async fn a_listing_counts_against_max_agents() {
    let atlas = able(Setup::new(Store::Sqlite)).set("max_agents", 1).start().await;
    let chat = atlas.conversation().await;
    let (turn, agent) = chat.hold("", "").await;
    let body = json!({"agent": "scripted", "cwd": chat.folder});
    let answer = atlas.client.try_call::<Sessions>("sessions", body).await;
    refused(answer, ErrorKind::Conflict, "max_agents");
    chat.open("go");
    chat.ends(turn, TurnState::Completed).await;
    assert_eq!(listed(&atlas.client, "scripted", &chat.folder).await.len(), 1);
    assert!(!agent.is_alive());
}

#[tokio::test]
async fn a_server_that_dies_in_an_adoption_leaves_no_process_and_no_conversation() {
    let flags = [&ABLE[..], &["--before", "session/load", "gate never"]].concat();
    let mut atlas = Setup::new(Store::Sqlite).agent("scripted", &flags).start().await;
    store_session(&atlas, "s", &atlas.path("project"));
    let body = json!({"agent": "scripted", "cwd": atlas.path("project"), "session": "s"});
    let request = atlas.client.request(reqwest::Method::POST, "/api/adopt").json(&body).send();
    let crash = async {
        atlas.called("session/load").await;
        atlas.restart(Signal::KILL).await;
    };
    assert!(tokio::join!(request, crash).0.is_err());
    atlas.is_left_alone().await;
    assert!(titles(&atlas.client).await.is_empty());
}

async fn the_command_for_a_terminal_is_given_once_the_agent_has_gone(store: Store) {
    let atlas = able(Setup::new(store)).set("agents.scripted.preset", "opencode").start().await;
    let folder = atlas.path(r#"project/it's $(a) \ "b" 字"#);
    fs::create_dir(&folder).unwrap();
    let chat = Conversation::create(&atlas.client, "scripted", folder).await;
    let release = async |chat: &Conversation| chat.try_call::<Value>("release", json!({})).await;
    refused(release(&chat).await, ErrorKind::Conflict, "before the first prompt");
    let (turn, agent) = chat.hold("", "").await;
    refused(release(&chat).await, ErrorKind::Conflict, "A turn is running");
    chat.open("go");
    chat.ends(turn, TurnState::Completed).await;
    let command = release(&chat).await.unwrap();
    assert!(!agent.is_alive());
    assert_eq!(release(&chat).await.unwrap(), command);

    let program = r#"opencode() { printf '%s|' "$PWD" "$@"; }; eval "$0""#;
    let mut shell = Command::new("sh");
    shell.args(["-c", program, command["text"].as_str().unwrap()]);
    let session = chat.report().await.acp_session_id.unwrap();
    let expected = format!("{}|--session|{session}|", chat.folder.display());
    assert_eq!(String::from_utf8(shell.output().unwrap().stdout).unwrap(), expected);

    chat.complete("Back again").await;
    chat.call::<()>("delete", json!({})).await;
    assert_eq!(atlas.calls("session/delete"), [] as [Value; 0]);
    let plain = atlas.conversation_with("plain").await;
    refused(release(&plain).await, ErrorKind::Conflict, "knows no command");
}
