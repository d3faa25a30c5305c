//! The lines of Atlas's extension inside an agent, which report what ACP does not show.

use atlas_protocol::Process;
use serde::{Deserialize, Serialize};

use super::{AgentNotice, Depth, Event, EventKind, update};
use crate::json::{self, pick, text};

/// A background command that the agent runs inside its own process.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Job {
    id: String,
    #[serde(flatten)]
    pub process: Process,
}

pub fn read(line: &str, depth: Depth) -> Option<Event<'static>> {
    let [event, session, update, running] = pick(line, ["event", "session", "update", "running"]);
    let kind = match &*json::string(event?)? {
        "ready" => EventKind::ExtensionReady { steers: json::parse(line)["steers"] == true },
        "model_error" => EventKind::ModelError(json::string_field(line, "text")),
        "work_started" => EventKind::Busy(true),
        "work_ended" => EventKind::Busy(false),
        "jobs" => EventKind::Jobs(Vec::deserialize(json::parse(running?)).ok()?),
        "update" => update.and_then(|it| update::read(it, depth)).unwrap_or(EventKind::Work(None)),
        "notice" => {
            let notice = json::parse(line);
            EventKind::ExtensionNotice(AgentNotice {
                level: if notice["level"] == "warning" { "warning" } else { "info" },
                title: String::new(),
                text: text(&notice["text"]).into(),
                key: notice["key"].as_str().map(Into::into),
                pending: notice["pending"] == true,
            })
        }
        _ => return None,
    };
    Some(Event { session: session.and_then(json::string).map(Into::into), kind })
}
