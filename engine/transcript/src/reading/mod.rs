//! Reads frames as events, for the page, the export and the search alike.
//!
//! Fields are picked out one by one, and not through ACP's types: those refuse a whole frame for
//! one flaw, and the rest of it should still be shown.

mod block;
mod call;
mod compaction;
mod content;
mod diff;
mod event;
mod excerpt;
mod form;
mod note;
mod permission;
mod plan;
mod raw;
mod remark;
mod settings;
mod status;
mod terminal;
mod update;

use std::collections::{BTreeMap, VecDeque};

use atlas_acp::json;
use atlas_protocol::{Frame, Seq, Source};
pub use block::{Block, Media, Medium};
pub use call::{Call, Change, Output, piece};
pub use diff::{Diff, Line};
pub use event::{Event, Speaker, Voice};
pub use excerpt::{Excerpt, Extent, abridged, headline, next_line};
pub use form::{Field, Form};
use json::take;
pub use json::{items, text};
pub use permission::{Choice, Permission, Request, Verdict};
pub use plan::Plan;
pub use remark::Remark;
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use status::Status;
pub use terminal::{Terminal, TerminalNews, Terminals};

use crate::Checkpoint;

/// What is stored of it is a checkpoint's carry. The rest is empty at every checkpoint.
#[derive(Default, Serialize, Deserialize)]
pub struct Reader {
    /// The time at which the running turn began.
    pub began: Option<i64>,
    /// The agent has not begun on its prompt, so what it reports of the user repeats that.
    echo_due: bool,
    /// The id of a `session/load` that is replaying history.
    loading: Option<String>,
    /// The next replay is the only record of the history, so it is shown.
    #[serde(default)]
    adopting: bool,
    /// The last frame that is a copy from another conversation.
    #[serde(default)]
    inherited: Seq,
    settings: settings::Settings,
    /// Hashed ids of the last calls whose entries are final. A late update must not add another.
    ended_calls: VecDeque<u64>,
    /// For the calls since: whether each is unfinished, and its latest frame.
    #[serde(skip)]
    calls: BTreeMap<u64, (bool, Seq)>,
    /// The open requests, by the agent's ids.
    #[serde(skip)]
    requests: BTreeMap<String, Seq>,
}

impl Reader {
    /// The carry at the log's start is empty.
    pub fn at(checkpoint: &Checkpoint) -> Self {
        serde_json::from_str(&checkpoint.carry).unwrap_or_default()
    }

    /// For a frame that was read as [`Event::End`].
    pub fn checkpoint(&self, seq: Seq) -> Checkpoint {
        Checkpoint { seq, carry: serde_json::to_string(self).unwrap_or_default() }
    }

    pub fn in_turn(&self) -> bool {
        self.began.is_some()
    }

    pub fn read(&mut self, frame: &Frame) -> Option<Event> {
        let mut line = json::parse(&frame.body);
        let id = line.get("id").map(Value::to_string);
        let mut params = take(&mut line, "params");
        match (frame.from, text(&line["method"])) {
            (Source::Atlas, _) => self.note(frame, serde_json::from_value(line).ok()?),
            (Source::Agent, "session/update") if self.loading.is_none() => {
                self.update(frame.seq, take(&mut params, "update"))
            }
            (Source::Agent, "session/request_permission") => {
                self.requests.insert(id?, frame.seq);
                let about = take(&mut params, "toolCall").into();
                Some(Event::Permission(about, Choice::read_all(&params["options"])))
            }
            (Source::Agent, "elicitation/create") => {
                self.requests.insert(id?, frame.seq);
                Some(Event::Form(Form::read(&params)))
            }
            (Source::Agent, "elicitation/complete") => {
                Some(Event::Visited(params["elicitationId"].as_str()?.to_owned()))
            }
            (Source::Agent, "") => {
                self.loading.take_if(|loading| Some(&*loading) == id.as_ref());
                self.settings.answered(&id?, &line["result"]).map(Event::Remark)
            }
            (Source::Client, "session/load") => {
                self.loading = id.filter(|_| !self.adopting);
                None
            }
            (Source::Client, "session/set_mode" | "session/set_config_option") => {
                self.settings.ask(id?, &params);
                None
            }
            (Source::Client, "") => {
                Some(Event::Answer(self.requests.remove(&id?)?, take(&mut line, "result")))
            }
            (Source::Extension, _) => match text(&line["event"]) {
                "notice" => Some(Event::Remark(Remark::of_notice(&line))),
                "update" => self.update(frame.seq, take(&mut line, "update")),
                _ => None,
            },
            _ => None,
        }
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
