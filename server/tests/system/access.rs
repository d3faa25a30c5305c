//! Every route and server function, against each kind of caller who must not get in.

mod routes;

use std::{collections::BTreeSet, sync::Arc};

use atlas_protocol::TurnState;
use atlas_testkit::*;
use reqwest::{Method, RequestBuilder};
use routes::{METRICS, OPEN, OtherUser, SECRET, all_routes};
use serde_json::{Value, json};

use crate::login::{link, log_in, paste, status};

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
    let printed = atlas.run(&["routes"]).await;
    let served: BTreeSet<_> = printed.lines().collect();

    let (_, routes) = all_routes(&atlas).await;
    let listed = routes.iter().map(|route| route.pattern.as_str()).chain(OPEN).chain([METRICS]);
    assert_eq!(served, listed.collect());
}

#[tokio::test]
async fn only_their_own_token_opens_the_metrics() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let scrape = || atlas.client.anonymous(Method::GET, METRICS);
    for (who, request, expected) in [
        ("no token", scrape(), 401),
        ("an empty token", scrape().bearer_auth(""), 401),
        ("half of the token", scrape().bearer_auth(&METRICS_TOKEN[..18]), 401),
        ("the owner's token", scrape().bearer_auth(&atlas.client.token), 401),
        ("the owner's cookie", scrape().header("cookie", log_in(&atlas).await), 401),
        ("the scraper", scrape().bearer_auth(METRICS_TOKEN), 200),
    ] {
        assert_eq!(status(request).await, expected, "{who}");
    }

    let without = Setup::new(Store::Sqlite).under(&["env", "-u", "ATLAS_METRICS_TOKEN"]);
    let without = without.start().await;
    for token in ["", METRICS_TOKEN, &without.client.token] {
        let request = without.client.anonymous(Method::GET, METRICS).bearer_auth(token);
        assert_eq!(status(request).await, 401);
    }
}

on_both_databases!(only_the_owner_reads_or_changes_a_conversation);
async fn only_the_owner_reads_or_changes_a_conversation(store: Store) {
    let atlas = Atlas::start(store).await;
    let (conversation, routes) = all_routes(&atlas).await;
    let other_user = atlas.user("other").await;
    let (cookie, old_cookie) = (log_in(&atlas).await, log_in(&atlas).await);
    let old_token = atlas.run(&["token", "create"]).await;
    let log_out = || atlas.client.anonymous(Method::POST, "/api/log_out");
    assert_eq!(status(log_out().header("cookie", &old_cookie)).await, 200);
    assert_eq!(status(log_out().bearer_auth(&old_token)).await, 200);
    let state = async || {
        let call = async |name| atlas.client.call::<Value>(name, json!({})).await;
        let logins = call("logins").await.as_array().map(Vec::len);
        (
            conversation.report().await,
            conversation.frames().await,
            call("conversations").await,
            logins,
        )
    };
    let before = state().await;

    for route in &routes {
        let anonymous = || route.request(&atlas.client);
        let from = |origin| anonymous().header("cookie", &cookie).header("origin", origin);
        let (other_users_status, other_users_answer) = match route.other_user {
            OtherUser::NotFound => (404, ""),
            OtherUser::Conflict => (409, ""),
            OtherUser::Answer(text) => (if route.pattern == "/api/feed" { 101 } else { 200 }, text),
        };
        for (who, request, expected, answer) in [
            ("no login", anonymous(), 401, ""),
            ("a made-up token", anonymous().bearer_auth("made-up"), 401, ""),
            ("the metrics token", anonymous().bearer_auth(METRICS_TOKEN), 401, ""),
            ("a revoked token", anonymous().bearer_auth(&old_token), 401, ""),
            ("a revoked cookie", anonymous().header("cookie", &old_cookie), 401, ""),
            ("another site", from("http://other.test"), 403, ""),
            ("another port", from("http://127.0.0.1:1"), 403, ""),
            (
                "another user",
                anonymous().bearer_auth(&other_user.token),
                other_users_status,
                other_users_answer,
            ),
        ] {
            let response = request.send().await.unwrap();
            let (status, body) = (response.status(), response.text().await.unwrap());
            // Past the limit of failed logins, the same refusal has another status.
            let status =
                if body.contains("This login is not valid") { 401 } else { status.as_u16() };
            assert_eq!(status, expected, "{} for {who}: {body}", route.pattern);
            assert!(body.contains(answer), "{} for {who}: {body}", route.pattern);
            assert!(!body.contains(SECRET), "{} for {who}: {body}", route.pattern);
        }
    }
    assert_eq!(state().await, before);
    let [running, queued] = before.0.turns[..] else { panic!("{:?}", before.0) };
    assert_eq!((running.state, queued.state), (TurnState::Running, TurnState::Queued));
    let text: Value = conversation.call("prompt_text", json!({"turn": queued.id})).await;
    assert_eq!(text["text"], SECRET);

    // The same requests do work for the owner, so none was refused for being malformed.
    for route in &routes {
        let request = route.request(&atlas.client).header("cookie", &cookie);
        let status = status(request.header("origin", atlas.client.url())).await;
        assert!(
            matches!(status, 101 | 200 | 204 | 409),
            "{} for the owner: {status}",
            route.pattern
        );
    }
}

#[tokio::test]
async fn another_users_feed_shows_nothing_of_a_conversation() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let (conversation, _) = all_routes(&atlas).await;
    let viewer = conversation.via(&atlas.user("other").await).watch().await;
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
    // Its name does not mark it as a secret, so the conversation has it.
    let setup =
        setup.set("agents.scripted.env.SETTING", KEY).set("agents.missing.env.SETTING", KEY);
    let atlas = setup.flag("--log-level", "debug").start().await;
    let (cookie, link, token) = (log_in(&atlas).await, link(&atlas).await, &atlas.client.token);

    let crashing = atlas.conversation().await;
    let turn = crashing.prompt(&format!("env SETTING\nstderr {KEY}\nexit 1")).await;
    assert_has(&crashing.fails(turn).await, &[KEY]);
    let missing = atlas.conversation_with("missing").await;
    missing.fails(missing.prompt("x").await).await;
    let (_, routes) = all_routes(&atlas).await;
    let request_all = async |suffix: &str| {
        let logins = routes.iter().flat_map(|route| {
            let anonymous = || route.request(&atlas.client);
            let by_cookie = anonymous().header("cookie", format!("{cookie}{suffix}"));
            [anonymous().bearer_auth(format!("{token}{suffix}")), by_cookie]
        });
        let link = format!("{link}{suffix}");
        let open = [&link, "/healthz"].map(|path| atlas.client.anonymous(Method::GET, path));
        futures::future::join_all(logins.chain(open).chain([paste(&atlas, &link)]).map(status))
            .await
    };
    assert!(request_all("x").await.contains(&401));
    proxy.set(Link::Cut);
    assert!(request_all("").await.contains(&503));

    let log = atlas.log();
    assert_has(&log, &["a run has ended", "The health check failed"]);
    let [link, cookie] = [&link, &cookie].map(|text| text.split_once('=').unwrap().1);
    for secret in
        [link, cookie, token, KEY, SECRET, METRICS_TOKEN, database.url.password().unwrap()]
    {
        assert!(!log.contains(secret), "{secret}");
    }
    // Standard output has the first link, and nothing else may look like a secret.
    assert_eq!(log.replace(&database.url.path()[1..], "").matches("atlas_").count(), 1);
}
