//! Requests that are wrong, unusual or cut short, and the headers of what is served.

use std::{fs, os::unix::fs::symlink, sync::Arc};

use atlas_protocol::{Error, Folder, StopOutcome, TurnState, limits::PROMPT_BYTES};
use atlas_testkit::{Atlas, Database, Link, Proxy, Setup, Store, assert_has, new_turn, until};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::login::{header, status};

/// Posts as `curl -d` does, and checks the refusal.
async fn refuses(atlas: &Atlas, call: &str, body: impl ToString, status: u16, cause: &str) {
    let request = atlas.client.request(Method::POST, &format!("/api/{call}"));
    let request = request.header("content-type", "application/x-www-form-urlencoded");
    let response = request.body(body.to_string()).send().await.unwrap();
    let (actual, error) = (response.status(), response.json::<Error>().await.unwrap());
    assert_eq!((actual.as_u16(), error.http_status()), (status, status), "{call}: {error}");
    assert_has(&error.message, &[cause]);
}

#[tokio::test]
async fn a_bad_prompt_is_refused_with_its_cause_and_stores_nothing() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let conversation = atlas.conversation().await;
    let with = |field: &str, value: Value| {
        let mut body = json!({"conversation": conversation.id, "turn": new_turn(), "text": "x"});
        body[field] = value;
        body.to_string()
    };
    for (body, status, cause) in [
        ("{\"text\": ".to_owned(), 400, "JSON"),
        ("text=x".to_owned(), 400, "JSON"),
        ("[]".to_owned(), 400, "JSON object"),
        (json!({"conversation": conversation.id, "text": "x"}).to_string(), 400, "`turn`"),
        (with("turn", json!("first")), 400, "`turn`"),
        (with("text", json!(5)), 400, "`text`"),
        (with("conversation", json!(5)), 400, "`conversation`"),
        (with("when_busy", json!("later")), 400, "`interrupt`"),
        (with("when_bussy", json!("interrupt")), 400, "`when_bussy`"),
        (with("text", json!("")), 400, "empty"),
        (with("text", json!(" \n")), 400, "empty"),
        (with("text", json!("x".repeat(PROMPT_BYTES + 1))), 413, "1 MiB"),
        (" ".repeat(6 * PROMPT_BYTES + (64 << 10) + 1), 413, "1 MiB"),
    ] {
        refuses(&atlas, "prompt", body, status, cause).await;
    }
    assert_eq!(conversation.report().await.turns, []);
}

#[tokio::test]
async fn the_longest_prompt_is_taken_however_it_is_escaped() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let conversation = atlas.conversation().await;
    conversation.hold("", "").await;
    let text = "\u{1}".repeat(PROMPT_BYTES);
    let turn = conversation.prompt(&text).await;
    assert!(conversation.call::<Value>("prompt_text", json!({"turn": turn})).await["text"] == text);
}

#[tokio::test]
async fn a_conversation_needs_a_known_agent_and_a_folder_inside_the_projects() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let project = atlas.path("project");
    fs::create_dir(atlas.path("project-beside")).unwrap();
    fs::write(project.join("file"), "").unwrap();
    symlink(atlas.path("project-beside"), project.join("link")).unwrap();
    for (field, value, cause) in [
        ("agent", json!("nobody"), "nobody"),
        ("host", json!("nowhere"), "nowhere"),
        ("worktree", json!(true), "not in a git repository"),
        ("cwd", json!(project.join("gone")), "gone"),
        ("cwd", json!(project.join("file")), "folder"),
        ("cwd", json!(project.join("link")), "projects"),
        ("cwd", json!(project.join("..")), "projects"),
        ("cwd", json!(atlas.path("project-beside")), "projects"),
    ] {
        let mut body = json!({"agent": "scripted", "cwd": project});
        body[field] = value;
        refuses(&atlas, "create_conversation", body, 400, cause).await;
    }
    assert_eq!(
        atlas.client.call::<Value>("conversations", json!({})).await["conversations"],
        json!([])
    );
    refuses(&atlas, "folder", json!({"path": project.join("link")}), 400, "projects").await;
    assert_eq!(atlas.client.call::<Folder>("folder", json!({"path": project})).await.parent, None);
}

#[tokio::test]
async fn a_malformed_id_is_answered_like_a_missing_conversation() {
    let atlas = Atlas::start(Store::Sqlite).await;
    for id in [new_turn().to_string(), "42".to_owned(), "%FF".to_owned()] {
        let body = json!({"conversation": id});
        refuses(&atlas, "conversation", &body, 404, "no such conversation").await;
        let stopped: Value = atlas.client.call("stop", body).await;
        assert_eq!(stopped, json!({"outcome": "not_found", "running": null}));
        let downloads = ["frames", "frames/1", "transcript.md"];
        let paths = downloads.map(|name| format!("/api/conversations/{id}/{name}"));
        for path in paths.into_iter().chain([format!("/c/{id}")]) {
            assert_eq!(status(atlas.client.request(Method::GET, &path)).await, 404, "{path}");
        }
    }
}

#[tokio::test]
async fn one_frame_is_served_as_inert_text_and_wrong_addresses_are_refused() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let conversation = atlas.conversation().await;
    conversation.complete("say <script>").await;
    let get = |path: &str| {
        atlas.client.request(Method::GET, &format!("/api/conversations/{}/{path}", conversation.id))
    };
    let frames = conversation.frames().await;
    assert!(frames.iter().any(|frame| String::from_utf8_lossy(&frame.body).contains("<script>")));
    for frame in frames {
        let response = get(&format!("frames/{}", frame.seq)).send().await.unwrap();
        assert_has(header(&response, "content-type"), &["text/plain"]);
        assert_has(header(&response, "content-security-policy"), &["default-src 'none'"]);
        assert_eq!(header(&response, "x-content-type-options"), "nosniff");
        assert_eq!(response.bytes().await.unwrap(), frame.body);
    }
    let last = u64::MAX;
    assert_eq!(conversation.get(&format!("frames?after={last}")).await, "");
    for path in ["frames/0", "frames/999", "frames/x", &format!("frames/{last}"), "other"] {
        assert_eq!(status(get(path)).await, 404, "{path}");
    }
    for path in ["frames?after=x", "frames?after=-1", "frames?afterr=1"] {
        assert_eq!(status(get(path)).await, 400, "{path}");
    }
    assert_eq!(status(atlas.client.request(Method::GET, "/api/stop")).await, 405);
    let wants_html = atlas.client.request(Method::POST, "/api/hosts").header("accept", "text/html");
    assert_eq!(status(wants_html.header("referer", atlas.client.url())).await, 200);
}

#[tokio::test]
async fn a_page_has_a_fresh_nonce_and_its_assets_are_compressed_and_cached() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let page = || atlas.client.request(Method::GET, "/");
    let packed = page().header("accept-encoding", "gzip").send().await.unwrap();
    assert_eq!(header(&packed, "content-encoding"), "gzip");
    assert_eq!(header(&packed, "cache-control"), "no-store");
    let response = page().send().await.unwrap();
    let policy = header(&response, "content-security-policy").to_owned();
    assert_ne!(policy, header(&packed, "content-security-policy"));
    assert!(!policy.contains("'unsafe-"), "{policy}");
    let nonce = policy.split_once("'nonce-").unwrap().1.split_once('\'').unwrap().0;
    let html = response.text().await.unwrap();
    assert_has(&html, &[&format!("nonce=\"{nonce}\"")]);

    let assets: Vec<_> = html.split(['"', '\'']).filter(|it| it.starts_with("/assets/")).collect();
    for (extension, kind) in
        [("js", "text/javascript"), ("wasm", "application/wasm"), ("css", "text/css")]
    {
        let path = assets.iter().find(|path| path.ends_with(extension)).expect(extension);
        for (accepted, sent) in [("gzip, br", "br"), ("br;q=0, gzip", "gzip"), ("identity", "")] {
            let request = atlas.client.anonymous(Method::GET, path);
            let response = request.header("accept-encoding", accepted).send().await.unwrap();
            assert_eq!(header(&response, "content-encoding"), sent);
            assert_has(header(&response, "content-type"), &[kind]);
            assert_has(header(&response, "cache-control"), &["immutable"]);
        }
    }
    assert_eq!(status(atlas.client.anonymous(Method::GET, "/assets/old.js")).await, 404);
}

/// A host, and an edge that reaches their database through the proxy.
async fn host_and_edge() -> (Atlas, Atlas, Proxy) {
    let database = Arc::new(Database::create());
    let proxy = Proxy::before(&database).await;
    let edge = Setup::on(&database).edge().flag("--database-url", &proxy.url);
    let (host, edge) = tokio::join!(Setup::on(&database).start(), edge.start());
    (host, edge, proxy)
}

#[tokio::test]
async fn a_stop_goes_through_after_its_connection_drops() {
    let (host, edge, proxy) = host_and_edge().await;
    let conversation = host.conversation().await;
    let (turn, _) = conversation.hold("", "").await;
    let body = json!({"conversation": conversation.id}).to_string();
    let head = format!(
        "POST /api/stop HTTP/1.1\r\nhost: edge\r\nauthorization: Bearer {}\r\n\
         expect: 100-continue\r\ncontent-length: {}\r\n\r\n",
        edge.client.token,
        body.len()
    );
    let mut connection =
        TcpStream::connect(edge.client.url().replace("http://", "")).await.unwrap();
    connection.write_all(head.as_bytes()).await.unwrap();
    let mut reply = [0; 25];
    connection.read_exact(&mut reply).await.unwrap();
    assert_eq!(&reply, b"HTTP/1.1 100 Continue\r\n\r\n");

    // The Stop has begun, and cannot reach the database until the server has hung up.
    proxy.set(Link::BlackHole);
    connection.write_all(body.as_bytes()).await.unwrap();
    connection.shutdown().await.unwrap();
    assert_eq!(connection.read_to_end(&mut Vec::new()).await.unwrap(), 0);
    proxy.set(Link::Open);
    conversation.ends(turn, TurnState::Stopped).await;
}

#[tokio::test]
async fn without_its_database_a_server_is_unhealthy_and_logs_nobody_out() {
    let (host, edge, proxy) = host_and_edge().await;
    let conversation = host.conversation().await.via(&edge.client);
    let health = || status(edge.client.anonymous(Method::GET, "/healthz"));
    assert_eq!(health().await, 200);

    proxy.set(Link::Cut);
    let (unhealthy, stopped, page, ()) = tokio::join!(
        health(),
        conversation.stop(None),
        status(edge.client.request(Method::GET, "/")),
        refuses(&edge, "hosts", "", 503, "database"),
    );
    assert_eq!((unhealthy, stopped.outcome, page), (503, StopOutcome::Unconfirmed, 503));
    proxy.set(Link::Open);
    until("health", async || health().await == 200).await;
}
