//! The commands that use what the client offers, and report what it gave.

use std::env;
use std::process::{Command, Stdio};
use std::thread;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::script::Script;
use crate::tools::tool_call;

impl Script {
    /// `call METHOD [JSON]`. A call that is `withdrawn` is cancelled once the gate `withdraw` opens.
    pub fn report_call(&mut self, argument: &str, withdrawn: bool) -> Result<()> {
        let (method, params) = argument.split_once(' ').unwrap_or((argument, "{}"));
        let params = params.replace("$CWD", &env::current_dir()?.to_string_lossy());
        let params = params.replace("$MEGABYTE", &"x".repeat(1 << 20));
        let params = serde_json::from_str(&params.replace("$TERMINAL", &self.terminal))?;
        let id = self.send_request(method, params)?;
        if withdrawn {
            self.run("gate withdraw")?;
            self.agent.send(json!({"method": "$/cancel_request", "params": {"requestId": id}}))?;
        }
        let reply = self.reply_to(id)?;
        if let Some(terminal) = reply["result"]["terminalId"].as_str() {
            self.terminal = terminal.into();
        }
        self.report(&reply)
    }

    fn report(&mut self, reply: &Value) -> Result<()> {
        self.say(&match reply.get("result") {
            Some(result) => format!("result: {result}\n\n"),
            None => format!("error: {}\n\n", reply["error"]["code"]),
        })
    }

    /// A tool call whose command the client runs.
    pub fn run_in_terminal(&mut self, command: &str) -> Result<()> {
        let created =
            self.call("terminal/create", json!({"command": "sh", "args": ["-c", command]}))?;
        let id = created["result"]["terminalId"].as_str().context("no terminal was created")?;
        let (mut call, named) = (tool_call(command, "in_progress"), json!({"terminalId": id}));
        call["content"] = json!([{"type": "terminal", "terminalId": id}]);
        self.announce(&call)?;
        let exit = self.call("terminal/wait_for_exit", named.clone())?;
        self.call("terminal/release", named)?;
        self.finish(&call, exit["result"]["exitCode"] == 0, None)
    }

    /// `form [SCHEMA]`. The default has a field of each kind.
    pub fn form(&mut self, schema: &str) -> Result<()> {
        let usual = r#"{"type": "object", "required": ["name", "size"], "properties": {
            "name": {"type": "string", "title": "Name", "minLength": 2},
            "size": {"type": "string", "title": "Size",
                     "oneOf": [{"const": "s", "title": "Small"}, {"const": "l", "title": "Large"}]},
            "count": {"type": "integer", "title": "Count", "minimum": 1, "maximum": 9, "default": 3},
            "urgent": {"type": "boolean", "title": "Urgent"},
            "colours": {"type": "array", "title": "Colours", "maxItems": 2,
                        "items": {"type": "string", "enum": ["red", "green", "blue"]}}
        }}"#;
        let schema: Value = serde_json::from_str(if schema.is_empty() { usual } else { schema })?;
        let form =
            json!({"mode": "form", "message": "What shall I make?", "requestedSchema": schema});
        let reply = self.call("elicitation/create", form)?;
        self.report(&reply)
    }

    /// Asks the person to visit the address, and says that this is done once they have agreed.
    pub fn link(&mut self, url: &str) -> Result<()> {
        let link = json!({"mode": "url", "message": "Please log in", "elicitationId": "visit", "url": url});
        let reply = self.call("elicitation/create", link)?;
        if reply["result"]["action"] == "accept" {
            let params = json!({"elicitationId": "visit"});
            self.agent.send(json!({"method": "elicitation/complete", "params": params}))?;
        }
        self.report(&reply)
    }

    /// Starts the session's first MCP server only now, as some agents do.
    pub fn start_mcp_server(&mut self) -> Result<()> {
        let server = self.agent.session().mcp_servers[0].clone();
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let list = |key: &str| server[key].as_array().into_iter().flatten();
        let mut command = Command::new(text(&server["command"]));
        command.args(list("args").map(text)).stdin(Stdio::piped()).stdout(Stdio::piped());
        command.envs(list("env").map(|pair| (text(&pair["name"]), text(&pair["value"]))));
        let mut child = command.spawn()?;
        let stdin = child.stdin.take();
        thread::spawn(move || (child.wait(), stdin));
        Ok(())
    }

    /// `usage USED SIZE [AMOUNT CURRENCY]`
    pub fn usage(&mut self, argument: &str) -> Result<()> {
        let mut words = argument.split(' ');
        let mut number = || words.next().unwrap_or("null").parse::<Value>();
        let mut update =
            json!({"sessionUpdate": "usage_update", "used": number()?, "size": number()?});
        if let (amount, Some(currency)) = (number()?, words.next()) {
            update["cost"] = json!({"amount": amount, "currency": currency});
        }
        Ok(self.agent.update(update)?)
    }

    /// A line for each block of the prompt but the script: its type, then what names or measures it.
    pub fn report_blocks(&mut self) -> Result<()> {
        let blocks = self.agent.session().blocks.clone();
        for block in blocks.as_array().into_iter().flatten().skip(1) {
            let inner = block.get("resource").unwrap_or(block);
            let texts = [&block["type"], &inner["mimeType"], &inner["uri"], &inner["text"]];
            let mut words: Vec<String> =
                texts.iter().filter_map(|v| Some(v.as_str()?.into())).collect();
            let coded = inner["data"].as_str().or(inner["blob"].as_str());
            words.extend(
                coded.map(|data| format!("{} bytes", data.trim_end_matches('=').len() * 3 / 4)),
            );
            self.say(&format!("block: {}\n\n", words.join(" ")))?;
        }
        Ok(())
    }
}
