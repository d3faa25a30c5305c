//! Subagents, messages between sessions, and compaction. Each is shown as a tool call would be.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Change, Event, headline, json::text, stable_hash};

const MOST_SUBAGENTS: usize = 64;

#[derive(Default, Serialize, Deserialize)]
pub struct Subagents(VecDeque<Subagent>);

#[derive(Serialize, Deserialize)]
struct Subagent {
    /// A hash of its session's id.
    session: u64,
    title: String,
    /// Absent until it has spoken in this turn. True if it has done something else since.
    #[serde(skip)]
    paused: Option<bool>,
}

impl Subagents {
    fn find(&mut self, session: &str) -> Option<&mut Subagent> {
        let session = (!self.0.is_empty()).then(|| stable_hash(session))?;
        self.0.iter_mut().find(|known| known.session == session)
    }

    pub fn title(&mut self, session: &str) -> Option<String> {
        self.find(session).map(|subagent| subagent.title.clone())
    }

    pub fn learn(&mut self, session: &str, title: Option<&str>) {
        if self.find(session).is_none() {
            self.0.drain(..(self.0.len() + 1).saturating_sub(MOST_SUBAGENTS));
            let (session, title) = (stable_hash(session), "Subagent".to_owned());
            self.0.push_back(Subagent { session, title, paused: None });
        }
        if let Some((subagent, title)) = self.find(session).zip(title) {
            subagent.title = headline(title, 200);
        }
    }

    pub fn end_turn(&mut self) {
        self.0.iter_mut().for_each(|subagent| subagent.paused = None);
    }

    pub fn pause(&mut self, session: &str) {
        if let Some(subagent) = self.find(session) {
            subagent.paused = subagent.paused.map(|_| true);
        }
    }

    pub fn update(&mut self, update: &Value) -> Option<Event> {
        let (session, state) = (update["sessionId"].as_str()?, &update["state"]);
        self.learn(session, update["title"].as_str());
        let status = match (text(&state["state"]), text(&state["stopReason"])) {
            ("running", _) => "in_progress",
            ("requires_action", _) => "pending",
            ("idle", "" | "end_turn") => "completed",
            ("idle", _) => "failed",
            _ => "",
        };
        let fields = json!({
            "kind": "subagent",
            "title": self.title(session),
            "status": status,
            "rawInput": update["description"],
            "rawOutput": state["error"]["message"],
        });
        Some(call("subagent", session, fields, ""))
    }

    /// What a subagent says is its entry's output, so that several can speak at once.
    pub fn said(&mut self, session: &str, words: &str) -> Option<Event> {
        let subagent = self.find(session)?;
        let gap = if subagent.paused.replace(false) == Some(true) { "\n\n" } else { "" };
        let fields = json!({"kind": "subagent", "title": subagent.title});
        Some(call("subagent", session, fields, &[gap, words].concat()))
    }

    pub fn message(&mut self, session: &str, update: &Value) -> Event {
        let ends = [("from", "senderSessionId"), ("to", "recipientSessionId")];
        let named = ends.into_iter().filter_map(|(word, key)| {
            Some(format!(" {word} {}", self.title(update[key].as_str()?)?))
        });
        let named: String = named.collect();
        let fields = json!({
            "kind": "message",
            "name": "Message between agents",
            "title": (!named.is_empty()).then(|| format!("Message{named}")),
            "status": "completed",
            "content": update["content"].as_array(),
        });
        let id = format!("{session} {}", update["messageId"]);
        call("message", &id, fields, text(&update["content"]["text"]))
    }
}

pub fn compaction(session: &str, update: &Value) -> Event {
    let (title, status) = match text(&update["status"]) {
        "" => (None, ""),
        "completed" => (Some("Compacted the context"), "completed"),
        "failed" => (Some("Could not compact the context"), "failed"),
        "cancelled" => (Some("Compacting the context was cancelled"), "failed"),
        _ => (None, "in_progress"),
    };
    let summary = update.get("summary").map(|it| if it.is_null() { json!([]) } else { it.clone() });
    let fields = json!({
        "kind": "compaction",
        "name": "Compacting the context",
        "title": title,
        "status": status,
        "content": summary,
        "rawInput": update.get("error").map(text),
    });
    let id = format!("{session} {}", update["compactionId"]);
    call("compaction", &id, fields, text(&update["content"]["text"]))
}

/// A tool call's key is JSON, so none is like these.
pub fn call(kind: &str, id: &str, fields: Value, streamed: &str) -> Event {
    Event::Call(format!("{kind} {id}"), Change { fields, streamed: streamed.to_owned(), by: None })
}
