//! The config's secrets and an account's identity reach the agent, and never the log.

use std::fs;

use atlas_protocol::TurnState::*;
use atlas_testkit::*;
use serde_json::json;

use crate::deletion::{bytes_below, stores, vanish};

on_both_databases!(what_the_first_release_logged_is_removed);

const TOKEN: &str = "hush-0123456789abcdef";

fn with_secrets(setup: Setup) -> Setup {
    setup
        .set("mcp.tickets.command", "sh")
        .set("mcp.tickets.args", json!(["-c", "hush-in-an-argument"]))
        .set("mcp.tickets.env.TICKETS_TOKEN", TOKEN)
}

#[tokio::test]
async fn a_line_that_is_resent_after_a_restart_has_its_secrets() {
    let mut cluster = Cluster::start_with(with_secrets).await;
    let [_, chat, _] = cluster.conversation().await;
    cluster.proxy.cut_after_commit("session/new");
    let turn = chat.prompt("hello").await;
    until("the request's commit", async || chat.get("frames").await.contains("session/new")).await;
    cluster.a.end(Signal::KILL).await;
    assert!(cluster.a.calls("session/new").is_empty(), "the first server sent it");
    cluster.proxy.set(Link::Open);
    cluster.a.start_again().await;
    chat.ends(turn, Completed).await;

    let [request] = &cluster.a.calls("session/new")[..] else { panic!("it is sent once") };
    let server = &request["mcpServers"][0];
    assert_eq!(
        json!([server["env"][0]["value"], server["args"][1]]),
        json!([TOKEN, "hush-in-an-argument"])
    );
    assert!(!chat.get("frames").await.contains("hush"));
}

#[tokio::test]
async fn a_secret_that_comes_back_is_hidden_in_the_log_and_whole_in_files() {
    let setup = with_secrets(Setup::new(Store::Sqlite));
    let setup = setup.set("agents.scripted.env.MODEL_API_KEY", "hush-of-the-agent");
    let setup = setup.agent("other", &[]).set("agents.other.env.API_KEY", "hush-of-another");
    let atlas = setup.start().await;
    let chat = atlas.conversation().await;
    assert_eq!(
        chat.complete("env MODEL_API_KEY").await,
        "MODEL_API_KEY=[secret scripted.MODEL_API_KEY]"
    );
    assert_eq!(chat.complete("say hush-of-another").await, "[secret other.API_KEY]");
    // The prompt has the other one, and is kept as it was typed.
    vanish(&atlas, &["hush-of-the-agent"]).await;
    let write = json!({"path": "$CWD/.env", "content": format!("TOKEN={TOKEN}")});
    let read = json!({"path": "$CWD/.env"});
    chat.complete(&format!("call fs/write_text_file {write}\ncall fs/read_text_file {read}")).await;
    assert_eq!(fs::read_to_string(chat.folder.join(".env")).unwrap(), format!("TOKEN={TOKEN}"));
    assert!(atlas.replies().last().unwrap().to_string().contains(TOKEN));

    let failure = chat.prompt(&format!("stderr cannot connect with {TOKEN}\nexit 1")).await;
    chat.fails(failure).await;
    let stderr = chat.call::<serde_json::Value>("stderr", json!({})).await.to_string();
    assert_has(&stderr, &["cannot connect with [secret tickets.TICKETS_TOKEN]"]);
    // A prompt is kept as it was typed.
    let logged = chat.get("frames").await;
    assert_has(&logged, &["TOKEN=[secret tickets.TICKETS_TOKEN]"]);
    assert!(logged.lines().all(|line| line.contains("turn_started") || !line.contains("hush")));
}

#[tokio::test]
async fn an_accounts_holder_is_not_logged() {
    let atlas = Atlas::start(Store::Sqlite).await;
    let chat = atlas.conversation().await;
    let account = json!({"label": "Pro", "name": "Zed", "email": "zed@example.com",
        "organization": "Zed's", "_meta": {"detail": "Pro (zed@example.com)"}});
    let lines = [
        json!({"method": "auth/status_update", "params": {"state": "authenticated", "accounts": [account]}}),
        json!({"method": "_auth/status_update", "params": {"authStatus": {"account": account}}}),
    ];
    fs::write(chat.folder.join("lines"), format!("{}\n{}\n", lines[0], lines[1])).unwrap();
    let script = "share-stdout cat lines; touch done\ngate done\nsay ask ada@example.com";
    assert_eq!(chat.complete(script).await, "ask ada@example.com");

    let logged = chat.get("frames").await;
    assert_eq!([logged.matches("Pro").count(), logged.matches("[private]").count()], [2, 8]);
    assert!(!logged.to_lowercase().contains("zed\\") && !logged.contains("zed@"), "{logged}");
    assert_has(&logged, &["authenticated", "ada@example.com"]);
}

async fn what_the_first_release_logged_is_removed(store: Store) {
    let mut atlas = Atlas::start(store).await;
    let chat = atlas.conversation().await;
    atlas.end(Signal::INT).await;
    let lines = [
        (
            0x81,
            r#"{"jsonrpc":"2.0","id":2,"method":"session/new","params":{"cwd":"/","mcpServers":[{"headers":[{"name":"Authorization","value":"hush-1"}],"name":"a","type":"http","url":"https://example.com/hush-2"}]}}"#,
        ),
        (
            0x80,
            r#"{"jsonrpc":"2.0","method":"auth/status_update","params":{"accounts":[{"email":"hush@example.com"}]}}"#,
        ),
    ];
    for (seq, (source, line)) in (1..).zip(lines) {
        let length = (line.len() as u32).to_le_bytes();
        let row = [&[source][..], &[0; 24], &length, line.as_bytes()].concat();
        let hex: String = row.iter().map(|byte| format!("{byte:02x}")).collect();
        let bytes =
            if store == Store::Sqlite { format!("x'{hex}'") } else { format!("'\\x{hex}'") };
        let values = format!("'{}', {seq}, 0, {}, {bytes}", chat.id, row.len());
        atlas.sql(&format!("INSERT INTO frames VALUES ({values})")).await;
    }
    assert!(stores(&atlas, "hush"));
    let backup = atlas.path("backup");
    atlas.run(&["backup", backup.to_str().unwrap()]).await;
    let saved = String::from_utf8_lossy(&bytes_below(&backup)).into_owned();
    assert!(saved.contains("session/new") && !saved.contains("hush"));

    atlas.start_again().await;
    let logged = chat.get("frames").await;
    assert_has(&logged, &["Authorization", "https://example.com/[secret]", "[private]"]);
    assert!(!logged.contains("hush"));
    until("one piece", async || atlas.sql("SELECT COUNT(*) FROM frames").await == 1).await;
    vanish(&atlas, &["hush"]).await;
    assert!(!stores(&atlas, "hush"));
    assert_eq!(chat.get("frames").await, logged);
}
