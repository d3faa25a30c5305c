//! Logging in and out: the one-time link, the cookie, and what follows the public URL.

use std::{fs, sync::Arc};

use atlas_testkit::{Atlas, Database, Setup, Store, assert_has, on_both_databases, until};
use reqwest::{Method, RequestBuilder, Response};
use serde_json::json;

/// A new link's path and query.
pub async fn link(atlas: &Atlas) -> String {
    let link = atlas.run(&["login-link"]).await;
    link[link.find("/login").unwrap()..].to_owned()
}

/// What a browser would send back after this response.
pub fn cookie_of(response: &Response) -> String {
    header(response, "set-cookie").split(';').next().unwrap().to_owned()
}

pub async fn log_in(atlas: &Atlas) -> String {
    cookie_of(&get(atlas, &link(atlas).await).send().await.unwrap())
}

pub fn header<'a>(response: &'a Response, name: &str) -> &'a str {
    response.headers().get(name).map_or("", |value| value.to_str().unwrap())
}

pub async fn status(request: RequestBuilder) -> u16 {
    request.send().await.unwrap().status().as_u16()
}

pub fn paste(atlas: &Atlas, link: &str) -> RequestBuilder {
    paste_at(atlas, "/login", link)
}

fn paste_at(atlas: &Atlas, address: &str, link: &str) -> RequestBuilder {
    let form =
        url::form_urlencoded::Serializer::new(String::new()).append_pair("link", link).finish();
    let request = atlas.client.anonymous(Method::POST, address).body(form);
    request.header("content-type", "application/x-www-form-urlencoded")
}

/// The server's log and its database, as text.
pub fn written(atlas: &Atlas) -> String {
    let files = fs::read_dir(atlas.path("data")).unwrap().map(|entry| entry.unwrap().path());
    let stored: Vec<u8> = files.flat_map(fs::read).flatten().collect();
    atlas.log() + &String::from_utf8_lossy(&stored)
}

fn get(atlas: &Atlas, path: &str) -> RequestBuilder {
    atlas.client.anonymous(Method::GET, path)
}

fn hosts(atlas: &Atlas, cookie: &str) -> RequestBuilder {
    atlas.client.anonymous(Method::POST, "/api/hosts").header("cookie", cookie.as_bytes())
}

on_both_databases!(the_printed_link_lets_exactly_one_browser_in);
async fn the_printed_link_lets_exactly_one_browser_in(store: Store) {
    let atlas = Atlas::start(store).await;
    until("the link", async || atlas.log().contains("/login?")).await;
    let log = atlas.log();
    let link = log.split_whitespace().find(|word| word.contains("/login?")).unwrap();
    let path = link.strip_prefix(&atlas.client.url()).unwrap();

    let opened = futures::future::try_join_all((0..8).map(|_| get(&atlas, path).send()));
    let (admitted, refused): (Vec<_>, Vec<_>) =
        opened.await.unwrap().into_iter().partition(|response| response.status() == 303);
    assert_eq!(admitted.len(), 1);
    assert!(refused.iter().all(|it| it.status() == 401 && header(it, "set-cookie").is_empty()));

    let attributes = header(&admitted[0], "set-cookie");
    assert_has(attributes, &["HttpOnly", "SameSite=Lax", "Max-Age="]);
    assert!(!attributes.contains("Secure"));
    let cookie = cookie_of(&admitted[0]);
    assert_eq!(status(get(&atlas, "/").header("cookie", &cookie)).await, 200);
    assert_eq!(status(get(&atlas, path).header("cookie", &cookie)).await, 303);
}

#[tokio::test]
async fn a_preview_does_not_spend_a_link() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let link = link(&atlas).await;
    for preview in [
        atlas.client.anonymous(Method::HEAD, &link),
        get(&atlas, &link).header("user-agent", "Slackbot-LinkExpanding 1.0"),
        get(&atlas, &link).header("user-agent", "facebookexternalhit/1.1"),
        get(&atlas, &link).header("sec-purpose", "prefetch;prerender"),
    ] {
        assert_eq!(header(&preview.send().await.unwrap(), "set-cookie"), "");
    }
    assert_eq!(status(get(&atlas, &link)).await, 303);
}

#[tokio::test]
async fn a_link_can_be_pasted_but_not_by_another_site() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let link = format!(" {}\n", atlas.run(&["login-link"]).await);
    assert_eq!(status(paste(&atlas, "nonsense")).await, 401);
    assert_eq!(status(paste(&atlas, &link).header("origin", "http://other.test")).await, 403);
    let response = paste(&atlas, &link).header("origin", atlas.client.url()).send().await.unwrap();
    assert_eq!(status(hosts(&atlas, &cookie_of(&response))).await, 200);
}

#[tokio::test]
async fn a_secret_works_only_as_its_own_kind_and_is_neither_stored_nor_logged() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let (link, cookie, token) = (link(&atlas).await, log_in(&atlas).await, &atlas.client.token);
    let link = link.split_once('=').unwrap().1;
    let (name, cookie) = cookie.split_once('=').unwrap();
    for wrong in [link, token] {
        assert_eq!(status(hosts(&atlas, &format!("{name}={wrong}"))).await, 401);
    }
    for wrong in [link, cookie] {
        assert_eq!(status(get(&atlas, "/").bearer_auth(wrong)).await, 401);
    }
    for wrong in [token, cookie] {
        assert_eq!(status(paste(&atlas, wrong)).await, 401);
    }

    let written = written(&atlas);
    assert!(written.contains("SQLite format"));
    assert!([link, cookie, token].iter().all(|secret| !written.contains(secret)));
}

#[tokio::test]
async fn two_servers_on_one_host_name_keep_their_own_logins() {
    let (one, two) = tokio::join!(Atlas::start(Store::Sqlite), Atlas::start(Store::Sqlite));
    let jar = format!("other=é; {}; {}", log_in(&one).await, log_in(&two).await);
    assert_eq!(status(hosts(&one, &jar)).await, 200);
    assert_eq!(status(hosts(&two, &jar)).await, 200);
}

#[tokio::test]
async fn instances_behind_one_public_url_share_a_secure_cookie_and_its_origin() {
    let database = Arc::new(Database::create());
    let start = || Setup::on(&database).edge().flag("--public-url", "https://atlas.test").start();
    let (one, two) = tokio::join!(start(), start());
    let response = get(&one, &link(&one).await).send().await.unwrap();
    assert_has(header(&response, "set-cookie"), &["__Host-", "Secure"]);
    let cookie = cookie_of(&response);
    for (origin, expected) in [
        ("https://atlas.test", 200),
        ("http://atlas.test", 403),
        ("https://atlas.test:8443", 403),
        ("https://sub.atlas.test", 403),
        ("null", 403),
    ] {
        let request = hosts(&two, &cookie).header("host", "atlas.test").header("origin", origin);
        assert_eq!(status(request).await, expected, "{origin}");
    }
    assert_eq!(status(hosts(&two, &cookie).header("origin", two.client.url())).await, 200);
}

#[tokio::test]
async fn logging_out_clears_that_cookie_alone() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let (leaving, staying) = (log_in(&atlas).await, log_in(&atlas).await);
    let log_out = atlas.client.anonymous(Method::POST, "/api/log_out").header("cookie", &leaving);
    assert_has(header(&log_out.send().await.unwrap(), "set-cookie"), &["Max-Age=0"]);
    assert_eq!(status(hosts(&atlas, &leaving)).await, 401);
    assert_eq!(status(hosts(&atlas, &staying)).await, 200);
}

#[tokio::test]
async fn a_revoked_login_ends_its_feeds_on_every_instance_and_no_others() {
    let database = Arc::new(Database::create());
    let (host, edge) =
        tokio::join!(Setup::on(&database).start(), Setup::on(&database).edge().start());
    let conversation = host.conversation().await;
    let leaving = [&host, &edge].map(|it| it.client.with_token(edge.client.token.clone()));
    let mut staying = conversation.watch().await;
    let viewers =
        [conversation.via(&leaving[0]).watch().await, conversation.via(&leaving[1]).watch().await];

    leaving[0].call::<()>("log_out", json!({})).await;
    for mut viewer in viewers {
        let closed = atlas_testkit::eventually("the close", async || viewer.try_next().await.err());
        assert_eq!(closed.await, Some(4401));
    }
    conversation.prompt("words 3").await;
    staying.shows("w3").await;
}

#[tokio::test]
async fn a_login_leads_on_to_the_conversation_that_was_asked_for_and_nowhere_else() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let path = format!("/c/{}", atlas.conversation().await.id);
    let address = format!("{path}?pane=files");
    let remembered = cookie_of(&get(&atlas, &address).send().await.unwrap());
    let by_link = get(&atlas, &link(&atlas).await).header("cookie", &remembered);
    let by_link = by_link.send().await.unwrap();
    assert_eq!(header(&by_link, "location"), address);
    let cookies = Vec::from_iter(by_link.headers().get_all("set-cookie"));
    assert_has(cookies[1].to_str().unwrap(), &["-next=;", "Max-Age=0"]);

    let with_entry = format!("{address}#e5");
    for (next, location) in [
        (&*with_entry, &*with_entry),
        (&format!("{path}?a\r\nb: c;d"), &path),
        (&format!("{path}/../..//other.invalid"), "/"),
        (&format!("https://other.invalid{path}"), "/"),
        ("//other.invalid", "/"),
        ("/\\other.invalid", "/"),
        ("/api/log_out", "/"),
    ] {
        let next: String = url::form_urlencoded::byte_serialize(next.as_bytes()).collect();
        let request = paste_at(&atlas, &format!("/login?next={next}"), &link(&atlas).await);
        assert_eq!(header(&request.send().await.unwrap(), "location"), location, "{next}");
    }
}
