//! The agent's session. What was said is on disk; mode and model are forgotten with the process,
//! as they are by real agents.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub struct Session {
    pub id: String,
    pub mode: String,
    pub model: String,
    pub fast: bool,
    pub mode_option: bool,
    /// The content blocks of the last prompt.
    pub blocks: Value,
    pub mcp_servers: Value,
    /// The number of the message that chunks belong to, in version 2.
    pub message: u32,
    file: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub enum Record {
    Folder(String),
    Prompt(String),
    Answer(String),
}

impl Default for Session {
    fn default() -> Self {
        Self::new(Path::new(""), "none")
    }
}

impl Session {
    pub fn new(state: &Path, id: &str) -> Self {
        let file = state.join("sessions").join(id);
        let (id, mode, model) = (id.into(), "default".into(), "small".into());
        let (fast, mode_option, blocks, mcp_servers, message) = Default::default();
        Self { id, mode, model, fast, mode_option, blocks, mcp_servers, message, file }
    }

    pub fn remember(&self, record: Record) -> Result<()> {
        let line = serde_json::to_string(&record)? + "\n";
        Ok(File::options()
            .create(true)
            .append(true)
            .open(&self.file)?
            .write_all(line.as_bytes())?)
    }

    pub fn history(&self) -> Result<Vec<Record>> {
        let text = fs::read_to_string(&self.file).context("Session not found")?;
        text.lines().map(|line| Ok(serde_json::from_str(line)?)).collect()
    }

    /// The answer to a request that opens the session.
    pub fn describe(&self) -> Value {
        json!({
            "modes": {"currentModeId": self.mode, "availableModes": modes("id")},
            "configOptions": self.options(),
        })
    }

    pub fn options(&self) -> Value {
        let model = |value, name| json!({"value": value, "name": name});
        let groups = json!([
            {"group": "quick", "name": "Quick", "options": [model("small", "Small")]},
            {"group": "deep", "name": "Deep", "options": [model("large", "Large"), model("locked", "Locked")]},
        ]);
        let mut options = vec![
            json!({
                "id": "model", "name": "Model", "category": "model", "type": "select",
                "currentValue": self.model, "options": groups,
            }),
            json!({"id": "fast", "name": "Fast", "type": "boolean", "currentValue": self.fast}),
        ];
        options.extend(self.mode_option.then(|| {
            json!({
                "id": "manner", "name": "Mode", "category": "mode", "type": "select",
                "currentValue": self.mode, "options": modes("value"),
            })
        }));
        options.into()
    }

    pub fn set(&mut self, option: &str, value: &Value) -> Result<()> {
        match (option, value) {
            ("model", Value::String(model)) if model == "locked" => bail!("That model is locked"),
            ("model", Value::String(model)) => self.model.clone_from(model),
            ("manner", Value::String(mode)) => self.mode.clone_from(mode),
            ("fast", Value::Bool(fast)) => self.fast = *fast,
            _ => bail!("There is no such option"),
        }
        Ok(())
    }
}

fn modes(key: &str) -> Value {
    json!([
        {key: "default", "name": "Default", "description": "Asks before it acts"},
        {key: "plan", "name": "Plan", "description": "Changes nothing"},
    ])
}
