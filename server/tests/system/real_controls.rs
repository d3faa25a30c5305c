//! Modes, models, commands, forms, terminals and MCP servers, with real agents.

use std::fs;

use atlas_protocol::{Note, Setting, TurnState};
use atlas_testkit::{ABORTED, eventually, until};
use serde_json::json;

use crate::{
    acp_terminals::printed,
    real_agents::{Real, appending},
    real_schema::assert_valid,
};

/// Answers just enough of MCP to be kept running.
const MCP_SERVER: &str = r#"echo $$ > "$PID_FILE"
while read -r line; do
  id=$(echo "$line" | grep -o '"id":\("[^"]*"\|[0-9]*\)' | head -1)
  case $line in
    *'"initialize"'*) answer='"result":{"protocolVersion":"2025-03-26","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}' ;;
    *'"tools/list"'*) answer='"result":{"tools":[]}' ;;
    *) answer='"error":{"code":-32601,"message":"No"}' ;;
  esac
  [ -z "$id" ] || echo "{\"jsonrpc\":\"2.0\",$id,$answer}"
done"#;

impl Real {
    async fn setting(&self, id: &str) -> Setting {
        let settings = self.conversation.controls().await.settings;
        settings.iter().find(|it| it.id == id).unwrap_or_else(|| panic!("{settings:?}")).clone()
    }
}

/// `model` is a value of that setting and a part of what the stand-in model is then called.
async fn is_controlled(agent: &str, mode: &str, model: [&str; 2], command: [&str; 2]) {
    let real = Real::start(agent, |setup| {
        let file = setup.path("project/mcp-pid");
        let setup =
            setup.set("mcp.test.command", "sh").set("mcp.test.args", json!(["-c", MCP_SERVER]));
        setup.set("mcp.test.env.PID_FILE", json!(file))
    })
    .await;
    let chat = &real.conversation;
    chat.configure("model", model[0]).await.unwrap();
    assert!(chat.complete("MODEL").await.contains(model[1]));
    let settings = chat.controls().await.settings;
    assert_eq!(settings.iter().filter(|it| it.category == "mode").count(), 1, "{settings:?}");

    let offered = async || chat.controls().await.commands.iter().any(|it| it.name == command[0]);
    until("the command to be offered", offered).await;
    let said = chat.complete(&format!("/{}", command[0])).await;
    assert!(said.contains(command[1]) && !said.contains("echo: /"), "{said}");

    chat.configure("mode", mode).await.unwrap();
    let server = chat.process("../mcp-pid").await;
    assert!(server.is_alive());
    // Archiving leaves an agent alone that has something running, as a server would count if it were no helper.
    until("the agent to be closed", async || {
        chat.call::<()>("archive", json!({"archived": true})).await;
        !server.is_alive()
    })
    .await;
    real.atlas.is_left_alone().await;
    chat.resume().await;
    assert_eq!(real.setting("mode").await.value, mode);
    assert_eq!(real.setting("model").await.value, model[0]);
    chat.call::<()>("rename", json!({"title": "Mine"})).await;

    let notes = chat.notes().await;
    assert!(!notes.iter().any(|note| matches!(note, Note::Warning { .. })), "{notes:?}");
    let sent = assert_valid(chat).await;
    assert!(sent.contains("session/set_config_option") && sent.contains("session/close"));
    chat.call::<()>("delete", json!({})).await;
    real.atlas.is_left_alone().await;
    assert!(!real.atlas.log().contains("has kept its session"));
}

#[tokio::test]
async fn omp_takes_a_mode_a_model_a_command_and_an_mcp_server() {
    is_controlled("omp", "plan", ["test/fallback", "fallback"], ["context", "Context"]).await;
}

#[tokio::test]
async fn opencode_takes_a_mode_a_model_a_command_and_an_mcp_server() {
    is_controlled("opencode", "plan", ["test/fallback", "fallback"], ["init", "AGENTS.md"]).await;
}

#[tokio::test]
async fn claude_takes_a_mode_a_model_a_command_and_an_mcp_server() {
    is_controlled("claude", "plan", ["sonnet", "sonnet"], ["context", "Context"]).await;
}

#[tokio::test]
async fn codex_takes_a_mode_a_model_a_command_and_an_mcp_server() {
    is_controlled("codex", "agent", ["primary", "primary"], ["status", "Model"]).await;
}

#[tokio::test]
async fn omp_asks_by_a_form_when_it_is_told_to_always_ask() {
    let real = Real::start("omp", |setup| {
        let arguments = json!(["omp", setup.path("omp"), "--approval-mode", "always-ask"]);
        setup.set("agents.omp.args", arguments)
    })
    .await;
    let (chat, file) = (&real.conversation, real.conversation.folder.join("made"));
    let prompt = format!("CALL write {}", json!({"path": "made", "content": "hello"}));
    for choice in [None, Some("Deny"), Some("Approve")] {
        assert!(!file.exists());
        let turn = chat.prompt(&prompt).await;
        let request = chat.permission().await;
        let field = request.form.unwrap().fields.remove(0);
        let Some(choice) = choice else {
            assert_eq!(chat.stop(turn).await, ABORTED);
            continue;
        };
        assert_eq!(
            chat.answer_form(request.id, "accept", &[(&field.name, choice)]).await,
            Ok(true)
        );
        chat.ends(turn, TurnState::Completed).await;
    }
    assert_eq!(fs::read_to_string(file).unwrap(), "hello");
    assert!(assert_valid(chat).await.contains("elicitation/create"));
}

#[tokio::test]
async fn omp_writes_outside_its_folder_unless_it_is_given_atlass_files_and_terminals() {
    let write = |path: &str| format!("CALL write {}", json!({"path": path, "content": "hello"}));
    let own = Real::start("omp", |setup| setup).await;
    own.conversation.complete(&write("../outside")).await;
    assert!(own.atlas.path("project/outside").exists());
    drop(own);

    let real = Real::start("omp", |setup| setup.set("agents.omp.client_tools", true)).await;
    let chat = &real.conversation;
    assert!(chat.complete(&write("../outside")).await.contains("outside the folder"));
    chat.complete(&write("inside")).await;
    assert!(chat.complete(r#"CALL read {"path":"inside"}"#).await.contains("hello"));
    assert!(real.finish("RUN cat inside").await.contains("hello"));
    eventually("the output in the log", async || printed(chat).await.find("hello")).await;

    real.start_dev_server().await;
    let turn = real.begin(&format!("RUN {}", appending("tool"))).await;
    real.stop_ends_the_growth_of("tool", turn).await;
    assert!(chat.complete("Again").await.ends_with("echo: Again"));
    assert_eq!(real.runs().await, 1);
    let sent = assert_valid(chat).await;
    for method in ["fs/read_text_file", "fs/write_text_file", "terminal/output", "terminal/release"]
    {
        assert!(sent.contains(method), "{method} is not among {sent:?}");
    }
}
