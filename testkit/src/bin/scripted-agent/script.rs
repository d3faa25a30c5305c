//! Runs a script, one command a line, on behalf of one request.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;
use std::{env, fmt, process};

use anyhow::{Result, bail};
use serde_json::{Value, json};

use crate::Agent;
use crate::output::unescape;
use crate::session::Record;
use crate::tools::tool_call;

#[derive(Clone)]
pub enum Event {
    Cancel,
    Reply(Value),
}

#[derive(Debug)]
pub struct Cancelled;

impl fmt::Display for Cancelled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("cancelled")
    }
}

pub struct Script {
    pub agent: &'static Agent,
    /// The messages so far, for the session's history.
    pub said: String,
    /// Words are numbered through the whole turn.
    pub words: u64,
    /// The terminal that was created last.
    pub terminal: String,
    /// Whether the script is at a turn's work, which its next answer ends.
    is_turn: bool,
    /// The request's id, until it has been answered.
    request: Option<Value>,
    events: Receiver<Event>,
    on_cancel: String,
    next_id: Option<Value>,
}

impl Script {
    pub fn new(agent: &'static Agent, request: Value, events: Receiver<Event>) -> Self {
        let (request, on_cancel) = (Some(request), "cancelled".into());
        let (said, terminal, is_turn) = Default::default();
        Self { agent, said, words: 0, terminal, is_turn, request, events, on_cancel, next_id: None }
    }

    pub fn begin_turn(&mut self) -> Result<()> {
        self.is_turn = true;
        *self.agent.steerable() = true;
        if self.agent.speaks_version_2() {
            self.agent.report_running()?;
        }
        Ok(())
    }

    /// Ends the turn, and runs `script` as work of the agent's own, inside a tool call.
    fn go_on(&mut self, script: &str) -> Result<()> {
        self.end("end_turn")?;
        self.begin_turn()?;
        let call = tool_call("Go on", "in_progress");
        self.announce(&call)?;
        self.run(script)?;
        self.finish(&call, true, None)
    }

    pub fn run(&mut self, mut script: &str) -> Result<()> {
        while !script.is_empty() {
            let line;
            (line, script) = script.split_once('\n').unwrap_or((script, ""));
            let (command, argument) = line.split_once(' ').unwrap_or((line, ""));
            self.pause(Duration::ZERO)?;
            match command {
                "" => {}
                "type" => return self.type_out(argument, script),
                "go-on" => return self.go_on(script),
                "ask" if self.ask(argument)? => {}
                "ask-edit" if self.ask_edit(argument)? => {}
                "ask" | "ask-edit" => break,
                _ => self.command(command, argument, line)?,
            }
        }
        Ok(())
    }

    fn command(&mut self, command: &str, argument: &str, line: &str) -> Result<()> {
        let agent = self.agent;
        let unescaped = || String::from_utf8(unescape(argument));
        match command {
            "say" => self.say(&unescaped()?)?,
            "think" => agent.chunk("agent_thought_chunk", &unescaped()?)?,
            "words" => self.stream_words(argument)?,
            "big" => self.big(argument.parse()?)?,
            "gate" => self.wait_until(|| Ok(Path::new(argument).exists()))?,
            "touch" => fs::write(argument, process::id().to_string())?,
            "run" => self.run_tool(argument)?,
            "background" | "detach" | "daemon" | "share-stdout" => self.leave(command, argument)?,
            "in-shell" => crate::tools::type_into_shell(argument)?,
            "update" => agent.update(serde_json::from_str(argument)?)?,
            "play" => self.play(argument)?,
            "send" => agent.write(&fs::read(argument)?)?,
            "raw" => {
                let text = argument.replace("$SESSION", &agent.session().id);
                agent.write(&unescape(&text))?;
            }
            "call" => self.report_call(argument, false)?,
            "withdraw" => self.report_call(argument, true)?,
            "terminal" => self.run_in_terminal(argument)?,
            "form" => self.form(argument)?,
            "link" => self.link(argument)?,
            "mcp" => self.start_mcp_server()?,
            "blocks" => self.report_blocks()?,
            "title" => {
                let title = unescaped()?;
                agent.update(json!({"sessionUpdate": "session_info_update", "title": title}))?;
            }
            "usage" => self.usage(argument)?,
            "next-id" => self.next_id = Some(serde_json::from_str(argument)?),
            "stderr" => eprintln!("{}", unescaped()?),
            "flood-stderr" => {
                let noise = "noise on stderr\n".repeat(1 << 16);
                for _ in 0..argument.parse::<u32>()? {
                    io::stderr().write_all(noise.as_bytes())?;
                }
            }
            "mode" => {
                agent.session().mode = argument.into();
                agent.update(
                    json!({"sessionUpdate": "current_mode_update", "currentModeId": argument}),
                )?;
            }
            "model" => {
                agent.session().model = argument.into();
                let options = agent.session().options();
                agent.update(
                    json!({"sessionUpdate": "config_option_update", "configOptions": options}),
                )?;
            }
            "settings" => {
                let session = agent.session();
                let fast = if session.fast { ", fast" } else { "" };
                let text = format!("mode: {}, model: {}{fast}\n\n", session.mode, session.model);
                drop(session);
                self.say(&text)?;
            }
            "recall" => self.recall()?,
            "env" => {
                self.say(&format!("{argument}={}\n\n", env::var(argument).unwrap_or_default()))?
            }
            "decline-steering" => *agent.steerable() = false,
            "on-cancel" => self.on_cancel = argument.into(),
            "end" => self.end(if argument.is_empty() { "end_turn" } else { argument })?,
            "fail" => {
                let (code, message) = argument.split_once(' ').unwrap_or((argument, "Failed"));
                self.fail(code.parse()?, message)?;
            }
            "deaf" => agent.deaf.store(true, Ordering::SeqCst),
            "close-stdout" => rustix::stdio::dup2_stdout(File::create("/dev/null")?)?,
            "exit" => process::exit(argument.parse()?),
            _ => self.say(&format!("echo: {line}\n\n"))?,
        }
        Ok(())
    }

    pub fn say(&mut self, text: &str) -> Result<()> {
        self.said += text;
        Ok(self.agent.chunk("agent_message_chunk", text)?)
    }

    fn recall(&mut self) -> Result<()> {
        let history = self.agent.session().history()?;
        let mut prompts = Vec::new();
        for record in &history {
            if let Record::Prompt(text) = record {
                prompts.extend(text.lines().next());
            }
        }
        prompts.pop();
        self.say(&format!("recall: [{}]\n\n", prompts.join(" | ")))
    }

    /// Sends a request, and gives the whole reply that carries its very id.
    pub fn call(&mut self, method: &str, params: Value) -> Result<Value> {
        let id = self.send_request(method, params)?;
        self.reply_to(id)
    }

    pub fn send_request(&mut self, method: &str, mut params: Value) -> Result<Value> {
        let counted = || self.agent.next_request.fetch_add(1, Ordering::SeqCst).into();
        let id = self.next_id.take().unwrap_or_else(counted);
        params["sessionId"] = self.agent.session().id.as_str().into();
        self.agent.send(json!({"id": id, "method": method, "params": params}))?;
        Ok(id)
    }

    pub fn reply_to(&mut self, id: Value) -> Result<Value> {
        loop {
            if let Some(reply) = self.pause(Duration::from_secs(3600))?.filter(|r| r["id"] == id) {
                return Ok(reply);
            }
        }
    }

    /// Waits at most this long for a reply. Every wait goes through here, so a cancel ends any.
    pub fn pause(&mut self, time: Duration) -> Result<Option<Value>> {
        match self.events.recv_timeout(time) {
            Ok(Event::Reply(reply)) => Ok(Some(reply)),
            Ok(Event::Cancel) if self.on_cancel != "ignore" => bail!(Cancelled),
            Ok(Event::Cancel) | Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => bail!("The script missed a message"),
        }
    }

    pub fn wait_until(&mut self, mut done: impl FnMut() -> Result<bool>) -> Result<()> {
        let mut step = Duration::from_millis(1);
        while !done()? {
            self.pause(step)?;
            step = (step * 2).min(Duration::from_millis(25));
        }
        Ok(())
    }

    /// Only the first answer is sent, so a script can go on after its turn's end.
    pub fn answer(&mut self, mut message: Value) -> Result<()> {
        if std::mem::take(&mut self.is_turn) {
            let mut steerable = self.agent.steerable();
            *steerable = false;
            if self.agent.speaks_version_2() {
                self.agent.report_idle(&message)?;
            }
        }
        let Some(id) = self.request.take() else { return Ok(()) };
        message["id"] = id;
        Ok(self.agent.send(message)?)
    }

    pub fn fail(&mut self, code: i32, message: &str) -> Result<()> {
        self.answer(json!({"error": {"code": code, "message": message}}))
    }

    pub fn answer_cancel(&mut self) -> Result<()> {
        match self.on_cancel.clone().as_str() {
            "error" => self.fail(-32800, "Request cancelled"),
            reason => self.end(reason),
        }
    }

    fn end(&mut self, reason: &str) -> Result<()> {
        self.answer(json!({"result": {"stopReason": reason}}))
    }
}
