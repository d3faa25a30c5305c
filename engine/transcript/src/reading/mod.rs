//! Reads frames as events, for the page and the export alike.
//!
//! Fields are picked out one by one, and not through ACP's types: those refuse a whole frame for
//! one flaw, and the rest of it should still be shown.

mod call;
mod diff;
mod event;
mod excerpt;
mod json;
mod remark;

use std::collections::{BTreeMap, VecDeque};

use atlas_protocol::{Frame, Note, Seq, Source};
pub use call::{Call, Output, Status};
pub use diff::Diff;
use event::describe_block;
pub use event::{Choice, Event, Speaker, Voice};
pub use excerpt::{Excerpt, headline};
use json::{take, text};
pub use remark::Remark;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const REMEMBERED_CALLS: usize = 128;

/// What is stored of it is a checkpoint's carry. The rest is empty at every checkpoint.
#[derive(Default, Serialize, Deserialize)]
pub struct Reader {
    pub in_turn: bool,
    /// The id of a `session/load` that is replaying history.
    loading: Option<String>,
    /// Hashed ids of the last calls whose entries are final. A late update must not add another.
    ended_calls: VecDeque<u64>,
    /// For the calls since: whether each is unfinished, and its latest frame.
    #[serde(skip)]
    calls: BTreeMap<u64, (bool, Seq)>,
    /// The open permission requests, by the agent's ids.
    #[serde(skip)]
    requests: BTreeMap<String, Seq>,
}

impl Reader {
    pub fn read(&mut self, frame: &Frame) -> Option<Event> {
        let mut line = json::parse(&frame.body);
        let id = line.get("id").map(Value::to_string);
        match (frame.from, text(&line["method"])) {
            (Source::Atlas, _) => self.note(serde_json::from_value(line).ok()?),
            (Source::Agent, "session/update") if self.loading.is_none() => {
                self.update(frame.seq, take(&mut take(&mut line, "params"), "update"))
            }
            (Source::Agent, "session/request_permission") => {
                self.requests.insert(id?, frame.seq);
                let mut params = take(&mut line, "params");
                Some(Event::of_permission(take(&mut params, "toolCall"), &params["options"]))
            }
            (Source::Agent, "") => {
                self.loading.take_if(|loading| Some(&*loading) == id.as_ref());
                None
            }
            (Source::Client, "session/load") => {
                self.loading = id;
                None
            }
            (Source::Client, "") => {
                let choice = line["result"]["outcome"]["optionId"].as_str().map(str::to_owned);
                Some(Event::Answer(self.requests.remove(&id?)?, choice))
            }
            (Source::Extension, _) => match text(&line["event"]) {
                "notice" => Some(Event::Remark(Remark::of_notice(&line))),
                "update" => self.update(frame.seq, take(&mut line, "update")),
                _ => None,
            },
            _ => None,
        }
    }

    fn note(&mut self, note: Note) -> Option<Event> {
        let remark = match note {
            Note::TurnStarted { prompt, .. } => {
                self.in_turn = true;
                return Some(Event::Prompt(prompt));
            }
            Note::TurnEnded(ending) => {
                self.in_turn = false;
                return Some(self.end(Remark::of_ending(ending)));
            }
            Note::RunEnded { problem, .. } => {
                self.loading = None;
                let ended = Remark::new("error", "The agent ended", "");
                return Some(self.end(problem.map(|problem| ended.with_problem(problem))));
            }
            Note::RunStarted { .. } => {
                self.loading = None;
                self.ended_calls.clear();
                return None;
            }
            Note::SessionOpened { .. }
            | Note::TerminalOutput { .. }
            | Note::TerminalExited { .. } => return None,
            Note::FreshStart => {
                Remark::new("info", "Fresh start", "The agent knows nothing of what is above.")
            }
            Note::BackgroundEnded { killed } => {
                Remark::new("info", "Background commands ended", "")
                    .with_processes("Killed", &killed)
            }
            Note::Warning { message } => Remark::new("warning", "", &message),
        };
        Some(Event::Remark(remark))
    }

    fn end(&mut self, remark: Option<Remark>) -> Event {
        self.requests.clear();
        // The unfinished are the likeliest to be heard of again, so they are forgotten last.
        let mut calls: Vec<_> = std::mem::take(&mut self.calls).into_iter().collect();
        calls.sort_by_key(|(_, likelihood)| *likelihood);
        self.ended_calls.extend(calls.into_iter().map(|(hash, _)| hash));
        self.ended_calls.drain(..self.ended_calls.len().saturating_sub(REMEMBERED_CALLS));
        Event::End(remark)
    }

    fn update(&mut self, seq: Seq, update: Value) -> Option<Event> {
        let announces = match text(&update["sessionUpdate"]) {
            "tool_call" => true,
            "tool_call_update" => false,
            _ => return Event::of_update(&update),
        };
        let id = call_id(&update).unwrap_or_else(|| seq.to_string());
        let hash = stable_hash(&id);
        // Some models number their calls afresh in each turn.
        let is_reused = announces && self.in_turn;
        if !self.calls.contains_key(&hash) && !is_reused && self.ended_calls.contains(&hash) {
            return None;
        }
        let is_over = Status::read(&update["status"]).is_some_and(Status::is_over);
        self.calls.insert(hash, (!is_over, seq));
        Some(Event::Call(id, update))
    }
}

pub fn call_id(call: &Value) -> Option<String> {
    call.get("toolCallId").filter(|id| !id.is_null()).map(Value::to_string)
}

/// FNV-1a. It is stored, and the standard library's hash may change between releases.
fn stable_hash(id: &str) -> u64 {
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    id.bytes().fold(0xcbf2_9ce4_8422_2325, step)
}
