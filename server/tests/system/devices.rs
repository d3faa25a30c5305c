//! Pairing a device, and listing and revoking logins.

use std::sync::Arc;

use atlas_engine::Qr;
use atlas_protocol::{CODE_GUESSES, Cursor, ErrorKind, Login, Pairing, PairingState, Update};
use atlas_testkit::*;
use futures::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    cli::refusal,
    login::{cookie_of, header, link, log_in, paste, status, written},
    notifications::service::{Service, keys},
};

on_both_databases!(
    a_pairing_lets_one_device_in_by_its_code_or_its_link,
    a_code_is_good_for_so_many_guesses_across_a_restart,
    a_pairing_ends_with_the_next_one_and_with_its_maker,
    logins_are_listed_and_revoked_by_their_owner_alone,
    revoking_ends_a_socket_and_a_long_poll,
    each_way_in_ends_the_login_that_it_replaces_with_its_feed_and_subscription,
);

const WRONG: &str = "00000-00000";

async fn pair(client: &Client) -> Pairing {
    client.call("pair", json!({})).await
}

async fn state(client: &Client, pairing: &Pairing, known: Option<PairingState>) -> PairingState {
    client.call("pairing", json!({"id": pairing.id, "known": known})).await
}

async fn logins(client: &Client) -> Vec<Login> {
    client.call("logins", json!({})).await
}

/// A client with a new token, and that token's line in the list.
async fn script(client: &Client, name: &str) -> (Client, Login) {
    let token: Value = client.call("create_token", json!({"name": name})).await;
    let login = logins(client).await.into_iter().find(|login| login.name == name).unwrap();
    (client.with_token(token["text"].as_str().unwrap().into()), login)
}

async fn two_instances() -> (Atlas, Atlas) {
    let database = Arc::new(Database::create());
    tokio::join!(Setup::on(&database).edge().start(), Setup::on(&database).edge().start())
}

async fn a_pairing_lets_one_device_in_by_its_code_or_its_link(store: Store) {
    let atlas = Atlas::start(store).await;
    let ada = atlas.user("ada").await;
    let pairing = pair(&ada).await;
    let typed = pairing.code.to_lowercase().replace('-', " ").replace('0', "o").replace('1', "l");
    let tries = join_all([&typed, &pairing.link].repeat(4).into_iter().map(|given| {
        paste(&atlas, given).header("user-agent", "(iPad; CPU OS 18_0) Safari/604.1").send()
    }));
    let (seen, tries) = tokio::join!(state(&ada, &pairing, Some(PairingState::Open)), tries);
    assert_eq!(seen, PairingState::Paired);
    let (admitted, refused): (Vec<_>, Vec<_>) =
        tries.into_iter().map(Result::unwrap).partition(|response| response.status() == 303);
    assert_eq!(admitted.len(), 1);
    assert!(refused.iter().all(|it| it.status() == 401 && header(it, "set-cookie").is_empty()));

    let list = atlas.client.anonymous(Method::POST, "/api/logins");
    let list = list.header("cookie", cookie_of(&admitted[0])).send().await.unwrap();
    let device = list.json::<Vec<Login>>().await.unwrap().remove(0);
    assert_eq!((device.id, &*device.name, device.current), (pairing.id, "Safari on iPad", true));
    assert_eq!(logins(&ada).await[0].id, pairing.id);
    assert_eq!(state(&atlas.client, &pairing, None).await, PairingState::Over);
}

#[tokio::test]
async fn no_get_spends_a_pairing_and_its_secrets_are_neither_stored_nor_logged() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let pairing = pair(&atlas.client).await;
    let path = pairing.link.strip_prefix(&atlas.client.url()).unwrap();
    let page = atlas.client.anonymous(Method::GET, path).send().await.unwrap();
    assert_eq!(header(&page, "set-cookie"), "");
    assert_eq!(header(&page, "referrer-policy"), "strict-origin");
    assert_has(&page.text().await.unwrap(), &["Log in on this device"]);
    let as_link = path.replace("pair=", "link=");
    assert_eq!(status(atlas.client.anonymous(Method::GET, &as_link)).await, 401);
    let as_link = format!("/login?link={}", pairing.code);
    assert_eq!(status(atlas.client.anonymous(Method::GET, &as_link)).await, 401);

    let written = written(&atlas);
    assert!(written.contains(&pairing.id.to_string()));
    for secret in [path.split_once('=').unwrap().1, &pairing.code, &pairing.code.replace('-', "")] {
        assert!(!written.contains(secret));
    }
    assert_eq!(
        status(paste(&atlas, &pairing.code).header("origin", "http://other.test")).await,
        403
    );
    assert_eq!(status(paste(&atlas, &pairing.code)).await, 303);
}

async fn a_code_is_good_for_so_many_guesses_across_a_restart(store: Store) {
    let mut atlas = Atlas::start(store).await;
    let (other, _) = script(&atlas.client, "other").await;
    let (early, late) = (pair(&atlas.client).await, pair(&other).await);
    join_all((1..CODE_GUESSES).map(|_| status(paste(&atlas, WRONG)))).await;
    atlas.restart(Signal::KILL).await;
    let (cookie, link) = (log_in(&atlas).await, link(&atlas).await);
    let slip = paste(&atlas, "00000-0000").send().await.unwrap();
    assert_has(&slip.text().await.unwrap(), &["10 letters and digits"]);

    // The last guess that counts is a right one, and the next right one comes too late.
    assert_eq!(status(paste(&atlas, &early.code)).await, 303);
    assert_eq!(state(&other, &late, None).await, PairingState::LinkOnly);
    let fresh = pair(&atlas.client).await;
    assert_eq!(status(paste(&atlas, &late.code)).await, 401);
    for way_in in [&late.link, &link, &fresh.code] {
        assert_eq!(status(paste(&atlas, way_in)).await, 303);
    }
    assert_eq!(
        status(atlas.client.anonymous(Method::GET, "/").header("cookie", cookie)).await,
        200
    );
}

#[tokio::test]
async fn instances_count_guesses_together_and_an_expired_pairing_is_over() {
    let (one, two) = two_instances().await;
    let pairing = pair(&one.client).await;
    let guess = |number| status(paste([&one, &two][number as usize % 2], WRONG));
    assert_eq!(join_all((0..CODE_GUESSES).map(guess)).await, [401; CODE_GUESSES as usize]);
    assert_eq!(status(paste(&one, &pairing.code)).await, 401);

    let pairing = pair(&one.client).await;
    one.database.as_ref().unwrap().query("UPDATE pairings SET expires_at = expires_at - 600001");
    assert_eq!(state(&one.client, &pairing, None).await, PairingState::Over);
    for given in [&pairing.code, &pairing.link] {
        assert_eq!(status(paste(&two, given)).await, 401);
    }
}

async fn a_pairing_ends_with_the_next_one_and_with_its_maker(store: Store) {
    let atlas = Atlas::start(store).await;
    let (maker, login) = script(&atlas.client, "maker").await;
    let (first, second) = (pair(&maker).await, pair(&maker).await);
    assert_eq!(status(paste(&atlas, &first.link)).await, 401);
    assert_eq!(state(&maker, &second, None).await, PairingState::Open);
    atlas.client.call::<()>("revoke", json!({"login": login.id})).await;
    assert_eq!(status(paste(&atlas, &second.link)).await, 401);
}

#[tokio::test]
async fn a_qr_code_is_offered_only_for_an_address_that_other_devices_can_open() {
    let atlas = Atlas::start(Store::Sqlite).await;
    for (host, reachable) in [
        ("127.0.0.1:7420", false),
        ("localhost:7420", false),
        ("atlas.localhost:7420", false),
        ("[::1]:7420", false),
        ("0.0.0.0:7420", false),
        ("attic.test:7420", true),
    ] {
        let request = atlas.client.request(Method::POST, "/api/pair").header("host", host);
        let pairing: Pairing = request.send().await.unwrap().json().await.unwrap();
        assert!(pairing.link.starts_with(&format!("http://{host}/login?")));
        let remedy = "atlas --listen 0.0.0.0:7420 --public-url http://ADDRESS:7420";
        assert_eq!(pairing.remedy.as_deref(), (!reachable).then_some(remedy), "{host}");
        assert_eq!(pairing.qr, reachable.then(|| Qr::of(&pairing.link).unwrap().svg()), "{host}");
    }
    let printed = atlas.run(&["pair"]).await;
    assert_has(&printed, &["--listen 0.0.0.0:", "--public-url"]);
    assert!(!printed.contains('█'));

    let atlas = Setup::new(Store::Sqlite).flag("--public-url", "https://atlas.test").start().await;
    assert!(pair(&atlas.client).await.link.starts_with("https://atlas.test/login?"));
    let printed = atlas.run(&["pair"]).await;
    assert_has(&printed, &["█", "https://atlas.test/login?"]);
    let code = printed.split_once("https://atlas.test: ").unwrap().1.lines().next().unwrap();
    assert_eq!(status(paste(&atlas, code)).await, 303);
}

async fn logins_are_listed_and_revoked_by_their_owner_alone(store: Store) {
    let atlas = Atlas::start(store).await;
    let token = atlas.run(&["token", "create", "--name", " <b>nightly</b> "]).await;
    assert_has(&refusal(atlas.command(&["token", "create", "--name", ""])).await, &["name"]);
    let listed = logins(&atlas.client).await;
    let lines: Vec<_> =
        listed.iter().map(|it| (&*it.name, it.token, it.current, it.used_at.is_some())).collect();
    assert_eq!(lines, [("<b>nightly</b>", true, false, false), ("Command line", true, true, true)]);

    let (nightly, other_user) = (atlas.client.with_token(token), atlas.user("other").await);
    let revoke = json!({"login": listed[0].id});
    assert_eq!(logins(&other_user).await.len(), 1);
    let refused = other_user.try_call::<()>("revoke", revoke.clone()).await.unwrap_err();
    assert_eq!(refused.kind, ErrorKind::NotFound);
    let used = logins(&nightly).await.remove(0).used_at;
    assert!(used.is_some());
    assert_eq!(logins(&nightly).await.remove(0).used_at, used, "a second request wrote");

    atlas.client.call::<()>("revoke", revoke).await;
    let refused = nightly.try_call::<Value>("logins", json!({})).await.unwrap_err();
    assert_eq!(refused.kind, ErrorKind::Unauthorized);
    assert_eq!(logins(&atlas.client).await.len(), 1);
}

#[tokio::test]
async fn a_use_is_stored_again_once_the_last_is_old() {
    let (one, two) = two_instances().await;
    logins(&one.client).await;
    one.database.as_ref().unwrap().query("UPDATE logins SET used_at = 1");
    let listed = logins(&two.client.with_token(one.client.token.clone())).await;
    assert_eq!(listed.iter().filter(|login| login.current).count(), 1);
    assert!(listed.iter().all(|login| login.current == (login.used_at > Some(1))), "{listed:?}");
}

/// Waits until the instance holds a socket and a long poll, which are then past the login check.
async fn has_two_feeds(atlas: &Atlas) {
    until("the long poll to be open", async || atlas.metric("atlas_viewers").await == 2.0).await;
}

/// The socket must close before its first heartbeat, which would have found out by itself.
async fn ends_at_once(revoker: &Client, atlas: &Atlas) {
    let (leaving, login) = script(&atlas.client, "leaving").await;
    let mut viewer = Viewer::connect(&leaving, Cursor::default()).await;
    let poll = leaving.try_call::<Update>("poll", json!({"cursor": viewer.cursor}));
    let revoke = async {
        has_two_feeds(atlas).await;
        revoker.call::<()>("revoke", json!({"login": login.id})).await;
        viewer.try_next().await
    };
    let (poll, next) = tokio::join!(poll, revoke);
    assert_eq!(poll.unwrap_err().kind, ErrorKind::Unauthorized);
    assert_eq!(next, Err(Some(4401)));
}

async fn revoking_ends_a_socket_and_a_long_poll(store: Store) {
    let atlas = Atlas::start(store).await;
    ends_at_once(&atlas.client, &atlas).await;
}

#[tokio::test]
async fn revoking_ends_them_on_another_instance() {
    let (one, two) = two_instances().await;
    ends_at_once(&one.client, &two).await;
}

async fn each_way_in_ends_the_login_that_it_replaces_with_its_feed_and_subscription(store: Store) {
    let service = Service::start().await;
    let atlas = service.allowed_in(Setup::new(store)).start().await;
    let ada = atlas.user("ada").await;
    let call = |cookie: &str, name: &str, body: Value| {
        let request = atlas.client.anonymous(Method::POST, &format!("/api/{name}"));
        request.header("cookie", cookie).json(&body)
    };
    let open =
        |link: &str| atlas.client.anonymous(Method::GET, &link[link.find("/login").unwrap()..]);
    let ways = [
        open(&link(&atlas).await),
        open(&atlas.run(&["login-link", "--user", "ada"]).await),
        paste(&atlas, &link(&atlas).await),
        paste(&atlas, &pair(&ada).await.code),
        paste(&atlas, &pair(&atlas.client).await.link),
    ];
    let bystander = log_in(&atlas).await;
    let viewer = Viewer::connect(&atlas.client, Cursor::default()).await;
    for way in ways {
        let old = log_in(&atlas).await;
        let subscription = json!({"endpoint": service.url("replaced"), "keys": keys()});
        assert_eq!(status(call(&old, "subscribe", subscription)).await, 200);
        assert_eq!(status(paste(&atlas, WRONG).header("cookie", &old)).await, 401);
        assert_eq!(status(call(&old, "logins", json!({}))).await, 200, "a failed try ends nothing");

        let poll = status(call(&old, "poll", json!({"cursor": viewer.cursor})));
        let (poll, admitted) = tokio::join!(poll, async {
            has_two_feeds(&atlas).await;
            way.header("cookie", &old).send().await
        });
        assert_eq!(poll, 401);
        let new = cookie_of(&admitted.unwrap());
        for (cookie, expected) in [(old, 401), (new, 200), (bystander.clone(), 200)] {
            assert_eq!(status(call(&cookie, "logins", json!({}))).await, expected);
        }
    }
    service.subscribe(&atlas.client, "staying").await;
    atlas.conversation().await.complete("hello").await;
    service.until_posted("staying", 1).await;
    assert!(service.posted("replaced").is_empty());
}

on_both_databases!(like_devices_get_numbers_and_can_be_renamed);
async fn like_devices_get_numbers_and_can_be_renamed(store: Store) {
    let atlas = Atlas::start(store).await;
    let ada = atlas.user("ada").await;
    for _ in 0..3 {
        let request = paste(&atlas, &pair(&ada).await.link);
        assert_eq!(status(request.header("user-agent", "(iPad) Safari/604.1")).await, 303);
    }
    let devices = async || {
        let mut devices = logins(&ada).await;
        devices.retain(|login| !login.token);
        devices.sort_by_key(|login| login.name.clone());
        devices
    };
    let names = async || Vec::from_iter(devices().await.into_iter().map(|login| login.name));
    assert_eq!(names().await, ["Safari on iPad", "Safari on iPad (2)", "Safari on iPad (3)"]);

    let login = devices().await[1].id;
    let rename = async |name| {
        ada.try_call::<()>("rename_login", json!({"login": login, "name": name})).await
    };
    assert_has(&rename(" ").await.unwrap_err().message, &["1 to 64 characters"]);
    rename(" Kitchen ").await.unwrap();
    assert_eq!(names().await, ["Kitchen", "Safari on iPad", "Safari on iPad (3)"]);
}
