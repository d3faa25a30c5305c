//! Past each stated limit comes a clear refusal, and Stop still gets through.

mod large_frames;

use atlas_protocol::{Cursor, Error, ErrorKind, Update, limits::*};
use atlas_testkit::*;
use futures::{StreamExt, stream};
use reqwest::Method;
use rustix::process::{Resource, getrlimit, setrlimit};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::timeout,
};

use crate::login::{link, log_in, paste, status};

/// With 400 descriptors, the limits are 100 connections and 200 feeds.
async fn small_server() -> Atlas {
    Setup::new(Store::Sqlite).under(&["prlimit", "--nofile=400"]).start().await
}

async fn connect(atlas: &Atlas, sending: &str) -> TcpStream {
    let mut socket = TcpStream::connect(atlas.client.url().replace("http://", "")).await.unwrap();
    socket.write_all(sending.as_bytes()).await.unwrap();
    socket
}

async fn feeds(client: &Client, count: usize) -> Vec<FeedSocket> {
    let open = |_| open_feed(client, Cursor::default());
    stream::iter(0..count).map(open).buffer_unordered(8).collect().await
}

async fn poll(client: &Client) -> Result<Update, Error> {
    client.try_call("poll", json!({"cursor": {}})).await
}

#[tokio::test]
async fn idle_and_slow_connections_make_way_for_a_stop_and_push_out_no_feed() {
    let atlas = small_server().await;
    let chat = atlas.conversation().await;
    let ((turn, _), mut viewer) = (chat.hold("", "").await, chat.watch().await);
    let slow = [
        "",
        "GET / HTTP/1.1\r\n",
        "POST /login HTTP/1.1\r\ncontent-length: 99\r\n\
                content-type: application/x-www-form-urlencoded\r\n\r\n",
    ];
    let mut sockets = Vec::new();
    for sending in slow.iter().cycle().take(450) {
        sockets.push(connect(&atlas, sending).await);
    }
    for socket in &mut sockets[..300] {
        let closed = timeout(PATIENCE, socket.read_u8()).await.expect("an end");
        assert!(closed.is_err());
    }
    assert_eq!(chat.stop(turn).await, ABORTED);
    viewer.shows("Stopped").await;
    assert_eq!(atlas.conversation().await.complete("say room").await, "room");
}

#[tokio::test]
async fn a_user_has_so_many_feeds_and_no_more_and_can_still_stop() {
    let mut files = getrlimit(Resource::Nofile);
    files.current = files.maximum.map(|most| most.min(10_000)).max(files.current);
    setrlimit(Resource::Nofile, files).unwrap();
    let atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    let (turn, _) = chat.hold("", "").await;
    let mut open = feeds(&atlas.client, FEEDS_PER_USER).await;

    let refusal = poll(&atlas.client).await.unwrap_err();
    assert_eq!(refusal.kind, ErrorKind::TooMany);
    assert_has(&refusal.message, &[&FEEDS_PER_USER.to_string()]);
    poll(&atlas.user("other").await).await.unwrap();
    assert_eq!(chat.stop(turn).await, ABORTED);
    open.pop();
    until("a free feed permit", async || poll(&atlas.client).await.is_ok()).await;
}

#[tokio::test]
async fn an_instance_has_so_many_feeds_of_all_its_users() {
    let atlas = small_server().await;
    let _open = feeds(&atlas.user("other").await, 200).await;
    assert_has(&poll(&atlas.client).await.unwrap_err().message, &["200 pages", "limit"]);
    let handshake = crate::access::upgrade(atlas.client.request(Method::GET, "/api/feed"));
    assert_eq!(status(handshake).await, 429);
}

#[tokio::test]
async fn headers_past_the_limit_are_refused() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let start = "GET /healthz HTTP/1.1\r\nfiller: ";
    for (end, expected) in [("\r\n\r\n", b"HTTP/1.1 200"), ("more", b"HTTP/1.1 431")] {
        let filler = "x".repeat(HEADER_BYTES - start.len() - end.len());
        let mut socket = connect(&atlas, &format!("{start}{filler}{end}")).await;
        let mut answer = [0; 12];
        timeout(PATIENCE, socket.read_exact(&mut answer)).await.unwrap().unwrap();
        assert_eq!(&answer, expected);
    }
}

#[tokio::test]
async fn failed_logins_past_the_limit_get_429_and_lock_nobody_out() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let (chat, cookie) = (atlas.conversation().await, log_in(&atlas).await);
    let (turn, _) = chat.hold("", "").await;
    let (new_link, new_token) = (link(&atlas).await, atlas.run(&["token", "create"]).await);
    let stop = || atlas.client.anonymous(Method::POST, "/api/stop");
    let guess = |number: u32| match number % 3 {
        0 => status(paste(&atlas, "wrong")),
        1 => status(stop().bearer_auth("wrong")),
        _ => status(stop().header("cookie", format!("{cookie}x"))),
    };
    let guesses = stream::iter(0..FAILED_LOGINS).map(guess).buffer_unordered(8);
    assert_eq!(guesses.collect::<Vec<_>>().await, [401; FAILED_LOGINS as usize]);
    assert_eq!([guess(0).await, guess(1).await, guess(2).await], [429; 3]);

    assert_eq!(status(paste(&atlas, &new_link)).await, 303);
    let newcomer = atlas.client.with_token(new_token);
    assert_eq!(chat.via(&newcomer).stop(turn).await, ABORTED);
    newcomer.call::<()>("log_out", json!({})).await;
    assert_eq!(status(stop().bearer_auth(&newcomer.token)).await, 429);
}

fn ask(id: usize, options: usize, option: &str) -> String {
    let options = vec![json!({"optionId": option, "name": "Yes", "kind": "allow_once"}); options];
    let params = json!({"toolCall": {"toolCallId": "a"}, "options": options});
    format!(
        "raw {}\\n\n",
        json!({"id": id, "method": "session/request_permission", "params": params})
    )
}

#[tokio::test]
async fn an_agent_that_piles_up_permission_requests_is_ended_and_the_limit_named() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    let asks: String = (0..OPEN_PERMISSIONS).map(|id| ask(id, 1, "yes")).collect();
    let (turn, _) = chat.hold(&asks, &format!("{}gate never", ask(999, 1, "yes"))).await;
    until("every request", async || chat.report().await.permissions.len() == OPEN_PERMISSIONS)
        .await;
    chat.open("go");
    assert_has(&chat.fails(turn).await, &[&format!("limit of {OPEN_PERMISSIONS} permissions")]);
    assert_eq!(chat.report().await.permissions, []);
}

#[tokio::test]
async fn too_large_a_permission_request_is_answered_with_the_limit() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    let long = "x".repeat(PERMISSION_BYTES);
    let asks =
        [ask(1, PERMISSION_OPTIONS + 1, "y"), ask(2, 1, &long), ask(3, PERMISSION_OPTIONS, "y")];
    chat.hold(&asks.concat(), "").await;
    assert_eq!(chat.permission().await.options.len(), PERMISSION_OPTIONS);
    until("two refusals", async || atlas.replies().len() == 2).await;
    atlas.replies().iter().for_each(|reply| assert_has(&reply["error"].to_string(), &["limit"]));
}

#[tokio::test]
async fn deep_nesting_is_refused_in_a_request_and_harmless_from_an_agent() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    let request = atlas.client.request(Method::POST, "/api/poll");
    let response = request.body(format!(r#"{{"cursor":{deep}}}"#)).send().await.unwrap();
    assert_eq!(response.status(), 400);
    assert_has(&response.json::<Value>().await.unwrap().to_string(), &["recursion limit"]);

    let chat = atlas.conversation().await;
    let content = json!({"type": "text", "text": ">".repeat(500) + " inmost"});
    let update =
        format!(r#"{{"sessionUpdate":"agent_message_chunk","_meta":{deep},"content":{content}}}"#);
    let line = format!(r#"{{"method":"session/update","params":{{"update":{update}}}}}"#);
    chat.complete(&format!("raw {line}\\n")).await;
    assert!(chat.frames().await.iter().any(|frame| frame.body == line.as_bytes()));
    let viewer = chat.watch().await;
    let answer = viewer.entries.values().find(|html| html.contains("<blockquote>")).unwrap();
    assert_has(answer, &["inmost"]);
    assert_eq!(answer.matches("<blockquote>").count(), MARKDOWN_DEPTH);
}
