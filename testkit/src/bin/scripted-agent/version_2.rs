//! What differs in version 2 of ACP, which the agent speaks with `--offers version-2`.

use std::io;
use std::sync::atomic::Ordering;

use serde_json::{Value, json};

use crate::Agent;

impl Agent {
    pub fn speaks_version_2(&self) -> bool {
        self.version_2.load(Ordering::SeqCst)
    }

    /// Takes up version 2, and gives the answer to `initialize`.
    pub fn choose_version_2(&self) -> Value {
        self.version_2.store(true, Ordering::SeqCst);
        json!({
            "protocolVersion": 2,
            "info": {"name": "scripted-agent", "version": env!("CARGO_PKG_VERSION")},
            "capabilities": {"session": {}},
        })
    }

    pub fn report_running(&self) -> io::Result<()> {
        self.session().message += 1;
        self.update(json!({"sessionUpdate": "state_update", "state": "running"}))
    }

    /// Reports the end of the work, from the response that version 1 would give to its prompt.
    pub fn report_idle(&self, response: &Value) -> io::Result<()> {
        let mut update = json!({"sessionUpdate": "state_update", "state": "idle"});
        match response.get("error") {
            Some(error) => {
                (update["stopReason"], update["error"]) = ("error".into(), error.clone())
            }
            None => update["stopReason"] = response["result"]["stopReason"].clone(),
        }
        self.update(update)
    }
}
