//! Reads frames as events, for the page and the export alike.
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
mod json;
mod permission;
mod plan;
mod raw;
mod remark;
mod settings;
mod status;
mod terminal;
mod update;

use std::collections::{BTreeMap, VecDeque};

use atlas_protocol::{Frame, Note, Seq, Source};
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

const REMEMBERED_CALLS: usize = 128;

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

    fn note(&mut self, &Frame { seq, time, .. }: &Frame, note: Note) -> Option<Event> {
        let remark = match note {
            Note::TurnStarted { prompt, attachments } => {
                (self.began, self.echo_due) = (Some(time), prompt.is_some());
                return Some(Event::Prompt(prompt, attachments));
            }
            Note::TurnEnded(ending) => {
                self.echo_due = false;
                let took = self.began.take().map(|began| time.saturating_sub(began));
                return Some(self.end(Remark::of_ending(ending), took));
            }
            Note::RunEnded { problem, .. } => {
                self.loading = None;
                if std::mem::take(&mut self.adopting) {
                    let adopted = "What is above is the history that the agent had kept.";
                    return Some(self.end(Some(Remark::new("info", "Adopted", adopted)), None));
                }
                let ended = Remark::new("error", "The agent ended", "");
                return Some(self.end(problem.map(|problem| ended.with_problem(problem)), None));
            }
            Note::RunStarted { .. } => {
                self.loading = None;
                self.settings.forget_request();
                self.ended_calls.clear();
                return None;
            }
            Note::SessionOpened { .. } => return None,
            Note::TerminalOutput { terminal, text } => {
                return Some(Event::Terminal(terminal, TerminalNews::Printed(text)));
            }
            Note::TerminalExited { terminal, code, signal } => {
                let failure = Terminal::failure(code.map(i64::from), signal.as_deref());
                return Some(Event::Terminal(terminal, TerminalNews::Ended(failure)));
            }
            Note::FreshStart => {
                Remark::new("info", "Fresh start", "The agent knows nothing of what is above.")
            }
            Note::BackgroundEnded { killed } => {
                Remark::new("info", "Background commands ended", "")
                    .with_processes("Killed", &killed)
            }
            Note::Adopting => {
                self.adopting = true;
                return None;
            }
            Note::Inherited { frames } => {
                self.inherited = self.inherited.max(Seq(seq.0.saturating_add(frames)));
                return None;
            }
            Note::Related { relation, conversation, agent } => {
                Remark::of_relation(relation, conversation, &agent)
            }
            // The snapshots stay with the original.
            Note::FilesChanged { step, files, undo } if seq <= self.inherited => {
                Remark { step: None, ..Remark::of_changes(step, files, undo) }
            }
            Note::FilesChanged { step, files, undo } => Remark::of_changes(step, files, undo),
            Note::Warning { message } => Remark::new("warning", "", &message),
        };
        Some(Event::Remark(remark))
    }

    fn end(&mut self, remark: Option<Remark>, took: Option<i64>) -> Event {
        self.requests.clear();
        // The unfinished are the likeliest to be heard of again, so they are forgotten last.
        let mut calls: Vec<_> = std::mem::take(&mut self.calls).into_iter().collect();
        calls.sort_by_key(|(_, likelihood)| *likelihood);
        self.ended_calls.extend(calls.into_iter().map(|(hash, _)| hash));
        self.ended_calls.drain(..self.ended_calls.len().saturating_sub(REMEMBERED_CALLS));
        Event::End(remark, took)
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
