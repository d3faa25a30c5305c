//! The ACP methods that the agent serves.

use std::sync::atomic::Ordering;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::script::{Cancelled, Script};
use crate::session::{Record, Session};
use crate::{Agent, Reopening};

/// Answers one request. An error here means that the client can no longer be told anything.
pub fn serve(mut script: Script, request: &Value) -> Result<()> {
    let method = request["method"].as_str().unwrap_or_default();
    match handle(&mut script, method, &request["params"]) {
        Ok(Some(result)) => {
            let opened = result.get("modes").is_some();
            script.answer(json!({"result": result}))?;
            if opened { announce_commands(script.agent) } else { Ok(()) }
        }
        Ok(None) => script.fail(-32601, "Method not found"),
        Err(error) if error.is::<Cancelled>() => script.answer_cancel(),
        Err(error) => script.fail(-32603, &format!("{error:#}")),
    }
}

fn handle(script: &mut Script, method: &str, params: &Value) -> Result<Option<Value>> {
    let agent = script.agent;
    let text = |key: &str| params[key].as_str().with_context(|| format!("{key} is missing"));
    if method == "session/new" {
        *agent.session() = session(agent, &Uuid::new_v4().to_string());
    }
    for pair in agent.flags.before.chunks(2).filter(|pair| pair[0] == method) {
        script.run(&pair[1])?;
    }
    let result = match (method, agent.flags.resume) {
        ("initialize", _) if agent.offers("version-2") && params["protocolVersion"] == 2 => {
            agent.choose_version_2()
        }
        ("initialize", _) => introduce(agent),
        ("authenticate", _) => {
            agent.logged_in.store(true, Ordering::SeqCst);
            json!({})
        }
        ("auth/status", _) => json!({"state": "unauthenticated"}),
        ("session/new", _) => {
            if agent.flags.needs_login && !agent.logged_in.load(Ordering::SeqCst) {
                script.run("fail -32000 Authentication required")?;
                return Ok(None);
            }
            agent.session().mcp_servers = params["mcpServers"].clone();
            env::set_current_dir(text("cwd")?)?;
            let session = agent.session();
            session.remember(Record::Folder(text("cwd")?.into()))?;
            let mut result = session.describe();
            result["sessionId"] = session.id.as_str().into();
            result
        }
        ("session/resume", Reopening::Resume)
        | ("session/load", Reopening::Resume | Reopening::Load) => {
            reopen(agent, text("sessionId")?, text("cwd")?, method == "session/load")?
        }
        ("session/set_mode", _) => {
            agent.session().mode = text("modeId")?.into();
            json!({})
        }
        ("session/set_config_option", _) => {
            let mut session = agent.session();
            session.set(text("configId")?, &params["value"])?;
            json!({"configOptions": session.options()})
        }
        ("session/prompt", _) => {
            ensure!(text("sessionId")? == agent.session().id, "That session is not open");
            if agent.speaks_version_2() {
                let steerable = agent.steerable();
                script.answer(json!({"result": {"messageId": Uuid::new_v4()}}))?;
                if *steerable {
                    run_prompt(script, &params["prompt"])?;
                    return Ok(Some(Value::Null));
                }
            }
            script.begin_turn()?;
            run_prompt(script, &params["prompt"])?;
            if agent.offers("cursors") {
                announce_cursor(agent)?;
            }
            json!({"stopReason": "end_turn"})
        }
        ("_session/steering", _) if agent.offers("steering") => {
            let steerable = agent.steerable();
            let result = json!({"outcome": if *steerable { "injected" } else { "promptRequired" }});
            if *steerable {
                script.answer(json!({"result": result}))?;
                run_prompt(script, &params["prompt"])?;
            }
            result
        }
        ("session/list", _) if agent.offers("list") => list(agent, params["cursor"].as_str())?,
        ("session/fork", _) if agent.offers("fork") => {
            let fork = session(agent, &Uuid::new_v4().to_string());
            let kept = params["cursorId"].as_str().map_or(Ok(usize::MAX), str::parse)?;
            for record in session(agent, text("sessionId")?).history()?.into_iter().take(kept) {
                fork.remember(record)?;
            }
            json!({"sessionId": fork.id})
        }
        ("session/close", _) if agent.offers("close") => json!({}),
        ("session/delete", _) if agent.offers("delete") => json!({}),
        ("session/set_title", _) if agent.offers("title") => json!({"title": text("title")?}),
        _ => return Ok(None),
    };
    Ok(Some(result))
}

fn run_prompt(script: &mut Script, blocks: &Value) -> Result<()> {
    let (agent, prompt) = (script.agent, blocks[0]["text"].as_str().unwrap_or("blocks"));
    agent.session().remember(Record::Prompt(prompt.into()))?;
    agent.session().blocks = blocks.clone();
    let outcome = script.run(prompt);
    agent.session().remember(Record::Answer(std::mem::take(&mut script.said)))?;
    outcome
}

/// Two to a page, by their ids, and whatever their folder: a client has to check that itself.
fn list(agent: &Agent, after: Option<&str>) -> Result<Value> {
    let mut ids = Vec::new();
    for file in fs::read_dir(agent.flags.state.join("sessions"))? {
        ids.push(file?.file_name().to_string_lossy().into_owned());
    }
    ids.retain(|id| Some(&**id) > after);
    ids.sort();
    let mut sessions = Vec::new();
    for id in ids.iter().take(2) {
        let mut info = json!({"sessionId": id, "updatedAt": "2026-03-04T05:06:07.000Z"});
        for record in session(agent, id).history()?.into_iter().rev() {
            match record {
                Record::Folder(folder) => info["cwd"] = folder.into(),
                Record::Prompt(prompt) => info["title"] = prompt.into(),
                Record::Answer(_) => {}
            }
        }
        sessions.push(info);
    }
    Ok(json!({"sessions": sessions, "nextCursor": ids.get(1).filter(|_| ids.len() > 2)}))
}

fn reopen(agent: &Agent, id: &str, cwd: &str, replay: bool) -> Result<Value> {
    let session = session(agent, id);
    let history = session.history()?;
    *agent.session() = session;
    env::set_current_dir(cwd)?;
    for record in history {
        match record {
            Record::Folder(folder) => ensure!(folder == cwd, "The session belongs in {folder}"),
            Record::Prompt(text) if replay => agent.chunk("user_message_chunk", &text)?,
            Record::Answer(text) if replay => agent.chunk("agent_message_chunk", &text)?,
            Record::Prompt(_) | Record::Answer(_) => {}
        }
    }
    Ok(agent.session().describe())
}

fn session(agent: &Agent, id: &str) -> Session {
    let mut session = Session::new(&agent.flags.state, id);
    session.mode_option = agent.flags.mode_option;
    session
}

fn introduce(agent: &Agent) -> Value {
    let offered = |names: &[&str], value: Value| -> Value {
        let names = names.iter().filter(|name| agent.offers(name));
        Value::Object(names.map(|&name| (name.into(), value.clone())).collect())
    };
    let mut sessions = offered(&["close", "delete", "list", "fork", "title"], json!({}));
    if agent.flags.resume == Reopening::Resume {
        sessions["resume"] = json!({});
    }
    let mut result = json!({
        "protocolVersion": 1,
        "agentInfo": {"name": "scripted-agent", "version": env!("CARGO_PKG_VERSION")},
        "authMethods": [{"id": "login", "name": "Log in", "description": "Run `scripted login`"}],
        "agentCapabilities": {
            "loadSession": agent.flags.resume != Reopening::None,
            "promptCapabilities": offered(&["image", "audio", "embeddedContext"], true.into()),
            "mcpCapabilities": offered(&["http", "sse"], true.into()),
            "sessionCapabilities": sessions,
            "auth": offered(&["status"], json!({})),
        },
    });
    if agent.offers("steering") {
        result["_meta"] = json!({"steering": {"supported": true}});
    }
    result
}

/// Announces the cursor at the session's end. Its id is the number of records before it.
fn announce_cursor(agent: &Agent) -> Result<()> {
    let id = agent.session().history()?.len().to_string();
    let anchor = json!({"type": "agent_message", "messageId": id, "position": "after"});
    Ok(agent.update(json!({
        "sessionUpdate": "cursor_update", "cursorId": id, "capabilities": {"fork": {}}, "anchor": anchor,
    }))?)
}

fn announce_commands(agent: &Agent) -> Result<()> {
    let commands = json!([
        {"name": "review", "description": "Review the changes", "input": {"hint": "what to look for"}},
        {"name": "compact", "description": "Shorten the context"},
        {"name": "research", "description": "Read up on a topic", "input": {"hint": "topic"}},
    ]);
    let update =
        json!({"sessionUpdate": "available_commands_update", "availableCommands": commands});
    Ok(agent.update(update)?)
}
