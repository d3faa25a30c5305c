//! Every route and server function, against each kind of caller who must not get in.

use std::{collections::BTreeSet, sync::Arc};

use atlas_protocol::TurnState;
use atlas_testkit::*;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::{
    cli::mentions,
    login::{link, log_in, paste, status},
};

const SECRET: &str = "the-owners-words";

/// What a door shows to a user who does not own the conversation.
#[derive(Clone, Copy, PartialEq)]
enum Stranger {
    NotFound,
    /// It answers, with this in its body.
    Answer(&'static str),
}

struct Door {
    /// As the router spells it, or the path of a server function.
    route: String,
    /// Null for a `GET`.
    body: Value,
    stranger: Stranger,
}

/// These need no login, and have tests of their own.
const OPEN: [&str; 3] = ["/login", "/healthz", "/assets/{name}"];

/// Makes a conversation with a running turn, an open permission request and a queued prompt, and
/// lists the requests that would read or change it. The last one ends the login.
async fn doors(atlas: &Atlas) -> (Conversation, Vec<Door>) {
    use Stranger::{Answer, NotFound};
    let conversation = atlas.conversation().await;
    let running = conversation.prompt(&format!("ask {SECRET}\ngate go")).await;
    let request = conversation.permission().await.id;
    let turn = conversation.prompt(SECRET).await;
    let (id, cwd) = (conversation.id, &conversation.folder);
    let nothing = Answer(r#"{"outcome":"not_found","running":null}"#);

    let get = |route: &str, stranger| Door { route: route.into(), body: Value::Null, stranger };
    let call = |name, body, stranger| Door { route: format!("/api/{name}"), body, stranger };
    let doors = vec![
        get("/", Answer("<html")),
        get("/c/{id}", NotFound),
        get("/api/feed", Answer("")),
        get("/api/conversations/{id}/frames", NotFound),
        get("/api/conversations/{id}/frames/{seq}", NotFound),
        get("/api/conversations/{id}/transcript.md", NotFound),
        call("hosts", json!({}), Answer("scripted")),
        call("folder", json!({"path": cwd}), Answer("children")),
        call("create_conversation", json!({"agent": "scripted", "cwd": cwd}), Answer("id")),
        call("conversations", json!({}), Answer("more")),
        call("conversation", json!({"conversation": id}), NotFound),
        call("poll", json!({"cursor": {"conversation": id}}), Answer(r#""missing":true"#)),
        call("entries", json!({"conversation": id, "before": 1000}), NotFound),
        call("prompt_text", json!({"conversation": id, "turn": turn}), NotFound),
        call("prompt", json!({"conversation": id, "turn": new_turn(), "text": "x"}), NotFound),
        call("edit_prompt", json!({"conversation": id, "turn": turn, "text": "x"}), NotFound),
        call("resume", json!({"conversation": id}), NotFound),
        call("answer", json!({"conversation": id, "request": request, "option": "yes"}), NotFound),
        call("end_background", json!({"conversation": id}), NotFound),
        call("withdraw", json!({"conversation": id, "turn": turn}), NotFound),
        call("send_now", json!({"conversation": id, "turn": turn}), NotFound),
        call("stop", json!({"conversation": id, "turn": running}), nothing),
        call("fresh_start", json!({"conversation": id}), NotFound),
        call("log_out", json!({}), Answer("null")),
    ];
    (conversation, doors)
}

impl Door {
    /// The request, without a login.
    fn knock(&self, client: &Client, conversation: &Conversation) -> RequestBuilder {
        let path = self.route.replace("{id}", &conversation.id.to_string()).replace("{seq}", "1");
        if !self.body.is_null() {
            return client.anonymous(Method::POST, &path).json(&self.body);
        }
        let request = client.anonymous(Method::GET, &path);
        if path == "/api/feed" { upgrade(request) } else { request }
    }
}

pub fn upgrade(request: RequestBuilder) -> RequestBuilder {
    request
        .header("connection", "upgrade")
        .header("upgrade", "websocket")
        .header("sec-websocket-version", "13")
        .header("sec-websocket-key", "AAAAAAAAAAAAAAAAAAAAAA==")
}

#[tokio::test]
async fn the_table_has_every_route_and_server_function() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let router = include_str!("../../src/http/mod.rs");
    assert!(![".nest", ".merge", "_service("].iter().any(|other| router.contains(other)));
    let routes = router.split(".route(").skip(1).map(|rest| rest.split('"').nth(1).unwrap());
    let calls = atlas.client.try_call::<Value>("unknown", json!({})).await.unwrap_err().message;
    let calls = calls.split(' ').filter(|word| word.starts_with("/api/"));
    let served: BTreeSet<_> = routes.filter(|&route| route != "/api/{call}").chain(calls).collect();

    let (_, doors) = doors(&atlas).await;
    assert_eq!(served, doors.iter().map(|door| door.route.as_str()).chain(OPEN).collect());
}

on_both_databases!(only_the_owner_reads_or_changes_a_conversation);
async fn only_the_owner_reads_or_changes_a_conversation(store: Store) {
    let atlas = Atlas::start(store).await;
    let (conversation, doors) = doors(&atlas).await;
    let stranger = atlas.user("stranger").await;
    let (cookie, old_cookie) = (log_in(&atlas).await, log_in(&atlas).await);
    let old_token = atlas.run(&["token", "create"]).await;
    let log_out = || atlas.client.anonymous(Method::POST, "/api/log_out");
    assert_eq!(status(log_out().header("cookie", &old_cookie)).await, 200);
    assert_eq!(status(log_out().bearer_auth(&old_token)).await, 200);
    let before = (conversation.report().await, conversation.frames().await);

    for door in &doors {
        let knock = || door.knock(&atlas.client, &conversation);
        let from = |origin| knock().header("cookie", &cookie).header("origin", origin);
        let (strangers_status, strangers_answer) = match door.stranger {
            Stranger::NotFound => (404, ""),
            Stranger::Answer(text) => (if door.route == "/api/feed" { 101 } else { 200 }, text),
        };
        for (who, request, expected, answer) in [
            ("no login", knock(), 401, ""),
            ("a made-up token", knock().bearer_auth("made-up"), 401, ""),
            ("a revoked token", knock().bearer_auth(&old_token), 401, ""),
            ("a revoked cookie", knock().header("cookie", &old_cookie), 401, ""),
            ("another site", from("http://other.test"), 403, ""),
            ("another port", from("http://127.0.0.1:1"), 403, ""),
            (
                "another user",
                knock().bearer_auth(&stranger.token),
                strangers_status,
                strangers_answer,
            ),
        ] {
            let response = request.send().await.unwrap();
            let (status, body) = (response.status(), response.text().await.unwrap());
            assert_eq!(status, expected, "{} for {who}: {body}", door.route);
            assert!(body.contains(answer), "{} for {who}: {body}", door.route);
            assert!(!body.contains(SECRET), "{} for {who}: {body}", door.route);
        }
    }
    assert_eq!((conversation.report().await, conversation.frames().await), before);
    let [running, queued] = before.0.turns[..] else { panic!("{:?}", before.0) };
    assert_eq!((running.state, queued.state), (TurnState::Running, TurnState::Queued));
    let text: Value = conversation.call("prompt_text", json!({"turn": queued.id})).await;
    assert_eq!(text["text"], SECRET);

    // The same requests do work for the owner, so none was refused for being malformed.
    for door in &doors {
        let request = door.knock(&atlas.client, &conversation).header("cookie", &cookie);
        let status = status(request.header("origin", atlas.client.url())).await;
        assert!(matches!(status, 101 | 200 | 409), "{} for the owner: {status}", door.route);
    }
}

#[tokio::test]
async fn another_users_feed_shows_nothing_of_a_conversation() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let (conversation, _) = doors(&atlas).await;
    let viewer = conversation.via(&atlas.user("stranger").await).watch().await;
    assert_eq!(viewer.cursor.conversation, None);
    assert_eq!((viewer.html().as_str(), &viewer.status), ("", &None));
    assert_eq!(viewer.list.conversations, []);
}

#[tokio::test]
async fn no_secret_reaches_the_log_whatever_fails() {
    const KEY: &str = "the-agents-key";
    let database = Arc::new(Database::create());
    let proxy = Proxy::before(&database).await;
    let setup =
        Setup::on(&database).flag("--database-url", &proxy.url).set("timeouts.lease", "12s");
    let setup = setup.offer("missing", "atlas-has-no-such-agent".as_ref(), &[]);
    let setup = setup.set("agents.scripted.env.KEY", KEY).set("agents.missing.env.KEY", KEY);
    let atlas = setup.start().await;
    let (cookie, link, token) = (log_in(&atlas).await, link(&atlas).await, &atlas.client.token);

    let crashing = atlas.conversation().await;
    let turn = crashing.prompt(&format!("env KEY\nstderr {KEY}\nexit 1")).await;
    mentions(&crashing.fails(turn).await, &[KEY]);
    let missing = atlas.conversation_with("missing").await;
    missing.fails(missing.prompt("x").await).await;
    let (conversation, doors) = doors(&atlas).await;
    let knock_everywhere = async |suffix: &str| {
        let logins = doors.iter().flat_map(|door| {
            let knock = || door.knock(&atlas.client, &conversation);
            let by_cookie = knock().header("cookie", format!("{cookie}{suffix}"));
            [knock().bearer_auth(format!("{token}{suffix}")), by_cookie]
        });
        let link = format!("{link}{suffix}");
        let open = [&link, "/healthz"].map(|path| atlas.client.anonymous(Method::GET, path));
        futures::future::join_all(logins.chain(open).chain([paste(&atlas, &link)]).map(status))
            .await
    };
    assert!(knock_everywhere("x").await.contains(&401));
    proxy.set(Link::Cut);
    assert!(knock_everywhere("").await.contains(&503));

    let log = atlas.log();
    mentions(&log, &["a run has ended", "The health check failed"]);
    let [link, cookie] = [&link, &cookie].map(|text| text.split_once('=').unwrap().1);
    for secret in [link, cookie, token, KEY, database.url.password().unwrap()] {
        assert!(!log.contains(secret), "{secret}");
    }
    // Standard output has the first link, and nothing else may look like a secret.
    assert_eq!(log.replace(&database.url.path()[1..], "").matches("atlas_").count(), 1);
}
