//! Webhooks: their forms, whose conversations they report, and their secrets.

use std::sync::Arc;

use atlas_testkit::*;
use base64::{Engine as _, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{Service, finished};
use crate::cli::refusal;

on_both_databases!(each_format_reports_only_its_users_and_keeps_a_title_as_text);

async fn bodies(service: &Service, name: &str, count: usize) -> Vec<Value> {
    let posted = service.until_posted(name, count).await;
    posted.iter().map(|it| serde_json::from_slice(&it.body).unwrap()).collect()
}

async fn each_format_reports_only_its_users_and_keeps_a_title_as_text(store: Store) {
    const TITLE: &str = "<!channel> @everyone `é` & co";
    let service = Service::start().await;
    let mut setup = Setup::new(store).flag("--public-url", "http://atlas.test:7420");
    for name in ["json", "ntfy", "slack", "discord", "both"] {
        setup = setup.set(&format!("webhooks.{name}.url"), service.url(name));
    }
    for name in ["ntfy", "slack", "discord"] {
        setup = setup.set(&format!("webhooks.{name}.format"), name);
    }
    let setup = setup.set("webhooks.both.users", json!(["owner", "guest"]));
    let setup = setup.set("webhooks.json.headers.X-Key", "sesame");
    let atlas = setup
        .set("webhooks.ntfy.url", service.url("ntfy").replace("//", "//me:p%40ss@"))
        .start()
        .await;
    let guest = atlas.user("guest").await;
    Conversation::create(&guest, "scripted", atlas.path("project")).await.complete("say hi").await;
    let own = atlas.conversation().await;
    own.call::<()>("rename", json!({"title": TITLE})).await;
    own.prompt("ask Use the password hunter2").await;
    let link = format!("http://atlas.test:7420/c/{}", own.id);

    let both = bodies(&service, "both", 2).await;
    assert!(
        both.iter().any(|it| it["user"] == "guest") && both.iter().any(|it| it["user"] == "owner")
    );
    let [body] = &bodies(&service, "json", 1).await[..] else { panic!("the guest's was sent") };
    let expected = json!({
        "id": body["id"], "event": "asking", "conversation": own.id, "user": "owner",
        "title": TITLE, "status": "Needs your answer", "url": link,
    });
    assert_eq!(*body, expected);
    assert_eq!(service.posted("json")[0].headers["x-key"], "sesame");

    let ntfy = &service.until_posted("ntfy", 1).await[0];
    assert_eq!(ntfy.body, "Needs your answer");
    assert_eq!(ntfy.headers["click"], link);
    assert_eq!(ntfy.headers["title"], format!("=?UTF-8?B?{}?=", BASE64_STANDARD.encode(TITLE)));
    assert_eq!(
        ntfy.headers["authorization"],
        format!("Basic {}", BASE64_STANDARD.encode("me:p@ss"))
    );
    let text =
        format!("Needs your answer: <{link}|&lt;!channel&gt; @\u{200b}everyone `é` &amp; co>");
    assert_eq!(bodies(&service, "slack", 1).await[0]["text"], text);
    let content = format!("Needs your answer: `<!channel> @everyone 'é' & co`\n<{link}>");
    let expected = json!({"content": content, "allowed_mentions": {"parse": []}});
    assert_eq!(bodies(&service, "discord", 1).await, [expected]);

    let state: Value = guest.call("notifications", json!({})).await;
    assert_eq!(state["webhooks"], json!(["both"]));
}

#[tokio::test]
async fn a_webhook_is_called_once_whichever_instances_have_it() {
    let (service, database) = (Service::start().await, Arc::new(Database::create()));
    let shared = |setup: Setup| setup.set("webhooks.shared.url", service.url("shared"));
    let (host, _edge, _bare) = tokio::join!(
        shared(Setup::on(&database)).start(),
        shared(Setup::on(&database).edge()).set("webhooks.own.url", service.url("own")).start(),
        Setup::on(&database).edge().start(),
    );
    futures::future::join_all((0..3).map(|_| finished(&host))).await;
    until("an empty outbox", async || database.query("SELECT COUNT(*) FROM notifications") == "0")
        .await;
    assert_eq!(["shared", "own"].map(|name| service.posted(name).len()), [3, 3]);
}

#[tokio::test]
async fn a_webhooks_url_and_headers_reach_neither_log_nor_page_nor_database() {
    let service = Service::start().await;
    service.answer("sesame", &[403, 403]);
    let setup = Setup::new(Store::Sqlite).set("webhooks.chat.url", service.url("sesame?sesame"));
    // It speaks no TLS, so this one fails to connect.
    let setup = setup.set("webhooks.dead.url", service.url("sesame").replace("http:", "https:"));
    let atlas = setup.set("webhooks.chat.headers.Authorization", "sesame").start().await;
    finished(&atlas).await;
    let causes =
        ["The webhook `chat` answered 403 Forbidden.", "The webhook `dead` cannot be reached"];
    until("both failures", async || causes.iter().all(|it| atlas.log().contains(it))).await;
    let told = atlas.client.try_call::<()>("test_notifications", json!({})).await.unwrap_err();
    assert_has(&told.message, &causes);
    let stored =
        ["data/atlas.db", "data/atlas.db-wal"].map(|it| std::fs::read(atlas.path(it)).unwrap());
    let stored = String::from_utf8_lossy(&stored.concat()).into_owned();
    assert!([atlas.log(), told.message, stored].iter().all(|text| !text.contains("sesame")));
}

#[tokio::test]
async fn a_wrong_setting_is_named_and_not_quoted() {
    for (key, value, named) in [
        ("webhooks", json!("http://127.0.0.1/sesame"), "[webhooks.NAME]"),
        ("webhooks.url", json!("http://127.0.0.1/sesame"), "[webhooks.NAME]"),
        ("webhooks.a.url", json!("sesame.test/sesame"), "webhooks.a.url"),
        ("webhooks.a.format", json!("sesame"), "webhooks.a.format"),
        ("webhooks.a.headers", json!("Key: sesame"), "webhooks.a.headers"),
        ("webhooks.a.headers.Key", json!("sesame\n"), "webhooks.a.headers"),
        ("webhooks.a.users", json!([]), "webhooks.a.users"),
        ("webhooks.a.token", json!("sesame"), "webhooks.a.token"),
        ("notifications.contact", json!("me@example.org"), "mailto:"),
        ("notifications.allow", json!(["push.test"]), "notifications.allow"),
    ] {
        let mut setup = Setup::new(Store::Sqlite);
        if key.starts_with("webhooks.a") {
            setup = setup.set("webhooks.a.url", "http://127.0.0.1/sesame");
        }
        let setup = setup.set(key, value);
        let complaint = refusal(setup.command(&[])).await;
        assert!(complaint.contains(named) && !complaint.contains("sesame"), "{complaint}");
    }
}
