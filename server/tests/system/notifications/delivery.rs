//! A push arrives once, whatever becomes of instances and services, and goes only where it may.

use atlas_protocol::{ErrorKind, NotificationState, PUSH_DEVICES};
use atlas_testkit::*;
use serde_json::{Value, json};

use super::{
    Service, drain, fields, finished,
    service::{keys, verify},
    subscribed,
};

on_both_databases!(
    a_push_outlives_a_crash_and_is_not_repeated_by_a_restart,
    a_subscription_goes_with_its_login_or_at_its_services_word,
    a_failing_service_is_tried_again_and_a_slow_one_holds_up_nothing,
);

async fn state(client: &Client) -> NotificationState {
    client.call("notifications", json!({})).await
}

async fn device(service: &Service, atlas: &Atlas, name: &str) -> Client {
    let client = atlas.client.with_token(atlas.run(&["token", "create"]).await);
    service.subscribe(&client, name).await;
    client
}

async fn a_push_outlives_a_crash_and_is_not_repeated_by_a_restart(store: Store) {
    let (service, mut atlas) = subscribed(Setup::new(store).set("timeouts.lease", "12s")).await;
    // It dies with one push sent and unanswered, and another not yet tried.
    service.hold(Some("own"));
    let in_flight = finished(&atlas).await;
    service.until_posted("own", 1).await;
    let waiting = finished(&atlas).await;
    atlas.end(Signal::KILL).await;
    service.hold(None);
    atlas.start_again().await;
    service.until_about("own", &waiting, 1).await;
    let tries = service.until_about("own", &in_flight, 2).await;
    assert_eq!(tries[0]["id"], tries[1]["id"], "a device knows a repeat by its id");

    drain(&service, &atlas, "own").await;
    let before = service.posted("own").len();
    atlas.restart(Signal::TERM).await;
    drain(&service, &atlas, "own").await;
    assert_eq!(service.posted("own").len(), before + 1);
}

#[tokio::test]
async fn three_instances_share_one_key_send_each_push_once_and_then_rest() {
    let service = Service::start().await;
    let allow = json!([service.origin]);
    let database = std::sync::Arc::new(Database::create());
    let proxy = Proxy::before(&database).await;
    let setup = || Setup::on(&database).flag("--database-url", &proxy.url);
    let start = |setup: Setup| setup.set("notifications.allow", allow.clone()).start();
    let (a, b, c) = tokio::join!(start(setup()), start(setup().edge()), start(setup().edge()));
    let keys = tokio::join!(state(&a.client), state(&b.client), state(&c.client));
    assert!(keys.0.key == keys.1.key && keys.1.key == keys.2.key);
    service.subscribe(&b.client, "b").await;
    service.subscribe(&c.client, "c").await;

    let all = futures::future::join_all((0..4).map(|_| finished(&a))).await;
    for name in ["b", "c"] {
        service.until_posted(name, all.len()).await;
    }
    until("an empty outbox", async || database.query("SELECT COUNT(*) FROM notifications") == "0")
        .await;
    for conversation in &all {
        assert_eq!(["b", "c"].map(|name| service.about(name, conversation).len()), [1, 1]);
    }

    let count = |text: &str| proxy.statements().iter().filter(|sql| sql.contains(text)).count();
    let renewal = async || {
        let before = count("SET responsive_until");
        until("a renewal", async || count("SET responsive_until") > before + 1).await;
    };
    renewal().await;
    let asked = count("notifications");
    renewal().await;
    assert!(asked > 0 && count("notifications") == asked);
}

#[tokio::test]
async fn an_edge_tells_that_a_host_has_died() {
    let service = Service::start().await;
    let database = std::sync::Arc::new(Database::create());
    let setup = || Setup::on(&database).set("timeouts.lease", SHORT_LEASE).flag("--host", "a");
    let (mut host, edge) =
        tokio::join!(setup().start(), service.allowed_in(setup().edge()).start());
    service.subscribe(&edge.client, "own").await;
    let conversation = host.conversation().await;
    conversation.hold("say one", "").await;
    host.end(Signal::KILL).await;
    let pushes = service.until_about("own", &conversation, 1).await;
    assert_eq!(fields(&pushes, "body"), ["Interrupted: The host a stopped responding."]);
}

async fn a_subscription_goes_with_its_login_or_at_its_services_word(store: Store) {
    let (service, atlas) = subscribed(Setup::new(store)).await;
    device(&service, &atlas, "revoked").await.call::<()>("log_out", json!({})).await;
    device(&service, &atlas, "off").await.call::<()>("unsubscribe", json!({})).await;
    let earlier_login = device(&service, &atlas, "twice").await;
    device(&service, &atlas, "twice").await;
    assert_eq!(state(&earlier_login).await.endpoint, None);
    for (name, status) in [("404", 404), ("410", 410)] {
        service.answer(name, &[status]);
        let client = device(&service, &atlas, name).await;
        finished(&atlas).await;
        until("it to go", async || state(&client).await.endpoint.is_none()).await;
    }
    drain(&service, &atlas, "own").await;
    service.until_posted("twice", 3).await;
    let counts = ["revoked", "off", "410", "twice"].map(|name| service.posted(name).len());
    assert_eq!(counts, [0, 0, 1, 3]);
    assert_eq!(state(&atlas.client).await.endpoint, Some(service.url("own")));
}

async fn a_failing_service_is_tried_again_and_a_slow_one_holds_up_nothing(store: Store) {
    let (service, atlas) = subscribed(Setup::new(store)).await;
    for (name, status) in [("slow", 201), ("busy", 503), ("refusing", 400), ("moving", 307)] {
        device(&service, &atlas, name).await;
        service.answer(name, &[status]);
    }
    service.hold(Some("slow"));
    let conversation = finished(&atlas).await;
    let tries = service.until_about("busy", &conversation, 2).await;
    assert_eq!(tries[0], tries[1]);
    drain(&service, &atlas, "own").await;
    service.until_about("slow", &conversation, 1).await;
    until("the time-out", async || atlas.log().contains("did not answer in time")).await;
    let counts =
        ["own", "busy", "refusing", "moving"].map(|it| service.about(it, &conversation).len());
    assert_eq!(counts, [1, 2, 1, 1]);
    assert!(service.posted("elsewhere").is_empty(), "a redirect was followed");
    assert!(!atlas.log().contains("/busy"), "an endpoint is in the log");
}

#[tokio::test]
async fn a_test_says_what_the_service_answered() {
    let setup = Setup::new(Store::Sqlite).set("notifications.contact", "mailto:me@example.org");
    let (service, atlas) = subscribed(setup).await;
    let test = async || atlas.client.try_call::<()>("test_notifications", json!({})).await;
    service.answer("own", &[201, 403, 410]);
    test().await.unwrap();
    assert_eq!(fields(&service.pushes("own"), "body"), ["Notifications work"]);
    let claims = verify(&service.posted("own")[0].headers, &state(&atlas.client).await.key);
    assert_eq!(claims["sub"], "mailto:me@example.org");
    for words in ["403 Forbidden (BadJwtToken)", "Turn notifications on again", "are off"] {
        let message = test().await.unwrap_err().message;
        assert!(message.contains(words), "{message}");
    }
}

#[tokio::test]
async fn a_bad_subscription_is_refused_with_its_cause_and_the_good_one_stays() {
    let (other, (service, atlas)) =
        (Service::start().await, subscribed(Setup::new(Store::Sqlite)).await);
    let with = |name: &str, value: &str| {
        let mut keys = keys();
        keys[name] = value.into();
        keys
    };
    let subscribe = async |client: &Client, endpoint: String, keys: Value| {
        client.try_call::<()>("subscribe", json!({"endpoint": endpoint, "keys": keys})).await
    };
    for (endpoint, keys, cause) in [
        (other.url("a"), keys(), "notifications.allow"),
        (other.url("a").replace("http:", "https:"), keys(), "public address"),
        ("push".into(), keys(), "not a URL"),
        (service.url("a\0"), keys(), "is a URL"),
        (service.url(&"a".repeat(3000)), keys(), "2048 bytes"),
        (service.url("a"), with("p256dh", "AAAA"), "p256dh"),
        (service.url("a"), with("auth", "AAAA"), "16 bytes"),
    ] {
        let error = subscribe(&atlas.client, endpoint, keys).await.unwrap_err();
        assert!(error.kind == ErrorKind::BadRequest && error.message.contains(cause), "{error}");
    }
    assert_eq!(state(&atlas.client).await.endpoint, Some(service.url("own")));

    for number in 1..=PUSH_DEVICES {
        let token: Value = atlas.client.call("create_token", json!({"name": "device"})).await;
        let client = atlas.client.with_token(token["text"].as_str().unwrap().into());
        let added = subscribe(&client, service.url(&number.to_string()), keys()).await;
        assert_eq!(added.is_ok(), number < PUSH_DEVICES, "{added:?}");
    }
}
