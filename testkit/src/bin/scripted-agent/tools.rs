//! The commands that ask for permission and start processes.

use std::io::{Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::thread;

use anyhow::Result;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::script::Script;

impl Script {
    /// Says which option was chosen, and tells whether the script may go on.
    pub fn ask(&mut self, title: &str) -> Result<bool> {
        self.ask_for(tool_call(if title.is_empty() { "Use a tool" } else { title }, "pending"))
    }

    /// The same for an edit, with its diff.
    pub fn ask_edit(&mut self, file: &str) -> Result<bool> {
        let path = std::path::absolute(file)?;
        let [old, new] = ["Hello", "Goodbye"]
            .map(|word| format!("fn main() {{\n    println!(\"{word}, world\");\n}}\n"));
        self.ask_for(json!({
            "toolCallId": Uuid::new_v4(), "title": format!("Edit {file}"), "kind": "edit",
            "status": "pending", "locations": [{"path": path, "line": 2}],
            "content": [{"type": "diff", "path": path, "oldText": old, "newText": new}],
        }))
    }

    fn ask_for(&mut self, call: Value) -> Result<bool> {
        let options = json!([
            {"optionId": "yes", "name": "Allow once", "kind": "allow_once"},
            {"optionId": "always", "name": "Always allow", "kind": "allow_always"},
            {"optionId": "no", "name": "Reject", "kind": "reject_once"},
        ]);
        self.announce(&call)?;
        let mut request = match self.agent.speaks_version_2() {
            true => {
                json!({"title": call["title"], "subject": {"type": "tool_call", "toolCall": call}})
            }
            false => json!({"toolCall": call}),
        };
        request["options"] = options;
        let reply = self.call("session/request_permission", request)?;
        let chosen = reply["result"]["outcome"]["optionId"].as_str().unwrap_or("cancelled");
        let allowed = matches!(chosen, "yes" | "always");
        self.finish(&call, allowed, None)?;
        self.say(&format!("chosen: {chosen}\n\n"))?;
        Ok(allowed)
    }

    /// Runs a tool to its end. A cancel stops the wait and leaves the tool running, as codex does.
    pub fn run_tool(&mut self, command: &str) -> Result<()> {
        let call = tool_call(command, "in_progress");
        self.announce(&call)?;
        let mut output = tempfile::tempfile()?;
        let mut child = shell(&["sh"], command)
            .process_group(0)
            .stdout(output.try_clone()?)
            .stderr(output.try_clone()?)
            .spawn()?;
        let waiter = thread::spawn(move || child.wait());
        self.wait_until(|| Ok(waiter.is_finished()))?;
        let success = matches!(waiter.join(), Ok(Ok(status)) if status.success());
        let mut bytes = Vec::new();
        output.rewind()?;
        output.read_to_end(&mut bytes)?;
        self.finish(&call, success, Some(&String::from_utf8_lossy(&bytes)))
    }

    /// Starts a command and goes on without it.
    pub fn leave(&mut self, how: &str, command: &str) -> Result<()> {
        let mut shell = match how {
            "detach" => shell(&["setsid", "sh"], command),
            "daemon" => shell(&["setsid", "--fork", "sh"], command),
            _ => shell(&["sh"], command),
        };
        if how != "share-stdout" {
            shell.stdout(Stdio::null()).stderr(Stdio::null());
        }
        let mut child = shell.spawn()?;
        thread::spawn(move || child.wait());
        self.announce(&tool_call(command, "completed"))
    }

    pub fn announce(&self, call: &Value) -> Result<()> {
        let mut update = call.clone();
        let kind = if self.agent.speaks_version_2() { "tool_call_update" } else { "tool_call" };
        update["sessionUpdate"] = kind.into();
        Ok(self.agent.update(update)?)
    }

    pub fn finish(&self, call: &Value, success: bool, output: Option<&str>) -> Result<()> {
        let mut update = json!({
            "sessionUpdate": "tool_call_update",
            "toolCallId": call["toolCallId"],
            "status": if success { "completed" } else { "failed" },
        });
        if let Some(text) = output {
            update["content"] =
                json!([{"type": "content", "content": {"type": "text", "text": text}}]);
        }
        Ok(self.agent.update(update)?)
    }
}

/// Types the command into a shell that stays open from turn to turn.
pub fn type_into_shell(command: &str) -> Result<()> {
    static SHELL: Mutex<Option<Child>> = Mutex::new(None);
    let mut shell = SHELL.lock().unwrap();
    shell.take_if(|shell| !matches!(shell.try_wait(), Ok(None)));
    if shell.is_none() {
        *shell = Some(Command::new("sh").stdin(Stdio::piped()).stdout(Stdio::null()).spawn()?);
    }
    let stdin = shell.as_mut().and_then(|shell| shell.stdin.as_mut());
    Ok(writeln!(stdin.expect("it was piped"), "{command}")?)
}

pub fn tool_call(command: &str, status: &str) -> Value {
    json!({
        "toolCallId": Uuid::new_v4(), "title": command, "kind": "execute", "status": status,
        "rawInput": {"command": command},
    })
}

fn shell(program: &[&str], command: &str) -> Command {
    let mut shell = Command::new(program[0]);
    shell.args(&program[1..]).args(["-c", command]).stdin(Stdio::null());
    shell
}
