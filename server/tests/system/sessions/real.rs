//! Real agents: a session that began outside Atlas is listed, adopted and forked.

use std::{path::Path, process::Stdio};

use atlas_testkit::{PATIENCE, binary};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::Command,
    time::timeout,
};

use super::{adopt, derived::fork, listed};
use crate::real_agents::Real;

/// Has one turn with the agent, as another client would, and gives the session's id.
async fn prompt_outside(agent: &str, home: &Path, cwd: &Path, text: &str) -> String {
    let mut command =
        Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../testkit/agents/launch.sh"));
    command.arg(agent).arg(home).env("TEST_BIN_DIR", binary("test-model").parent().unwrap());
    command.current_dir(cwd).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.kill_on_drop(true).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut call = async |method: &str, params: Value| {
        let request = json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params});
        input.write_all(format!("{request}\n").as_bytes()).await.unwrap();
        loop {
            let line = timeout(PATIENCE * 2, lines.next_line()).await.expect(method);
            let mut line: Value = serde_json::from_str(&line.unwrap().expect(method)).unwrap();
            if line["id"] == method {
                assert!(line["error"].is_null(), "{line}");
                return line["result"].take();
            }
        }
    };
    call("initialize", json!({"protocolVersion": 1, "clientCapabilities": {}})).await;
    let id = call("session/new", json!({"cwd": cwd, "mcpServers": []})).await["sessionId"].take();
    call("session/prompt", json!({"sessionId": id, "prompt": [{"type": "text", "text": text}]}))
        .await;
    call("session/close", json!({"sessionId": id})).await;
    id.as_str().unwrap().into()
}

async fn lists_adopts_and_forks(agent: &str) {
    let real = Real::start(agent, |setup| setup).await;
    let (atlas, cwd) = (&real.atlas, &real.conversation.folder);
    let id = prompt_outside(agent, &atlas.path(agent), cwd, "aardvark").await;
    let sessions = listed(&atlas.client, agent, cwd).await;
    assert!(
        matches!(&sessions[..], [one] if one.id == id && one.updated_at.is_some()),
        "{sessions:?}"
    );

    let chat = adopt(&atlas.client, agent, cwd, &id).await.unwrap();
    let history = chat.markdown().await;
    assert!(history.contains("## User\n\naardvark\n\n## Agent\n\necho: aardvark"), "{history}");
    assert_eq!(chat.complete("RECALL").await, "recall: [aardvark]");
    assert_eq!(chat.markdown().await.matches("echo: aardvark").count(), 1);

    let forked = fork(&chat).await.unwrap();
    chat.complete("zebra").await;
    assert_eq!(forked.complete("RECALL").await, "recall: [aardvark | RECALL]");
    assert_eq!(chat.complete("RECALL").await, "recall: [aardvark | RECALL | zebra]");
    let sessions = listed(&atlas.client, agent, cwd).await;
    assert!(sessions.iter().any(|session| session.conversation == Some(chat.id)), "{sessions:?}");
    assert!(sessions.iter().all(|session| session.conversation.is_some()), "{sessions:?}");

    for deleted in [&chat, &forked] {
        deleted.call::<()>("delete", json!({})).await;
    }
    let offered = listed(&atlas.user("guest").await, agent, cwd).await;
    assert!(offered.is_empty(), "{offered:?}");
}

macro_rules! agents {
    ($($agent:ident)+) => {$(
        #[tokio::test]
        async fn $agent() {
            lists_adopts_and_forks(stringify!($agent)).await;
        }
    )+};
}

agents!(omp opencode claude codex);
