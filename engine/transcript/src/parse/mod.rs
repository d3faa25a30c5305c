//! Turns frames into events, for the page, the export and the search alike.
//!
//! `atlas_acp` says what a line means. This adds Atlas's own notes, leaves out replays and echoes,
//! and bounds each text.

mod block;
mod call;
mod content;
mod diff;
mod event;
mod excerpt;
mod form;
mod note;
mod notice;
mod permission;
mod settings;
mod terminal;
mod update;

use std::collections::{BTreeMap, VecDeque};

pub use atlas_acp::{Answer, Form, PermissionChoice, Plan, Role, ToolCall, WorkStatus};
use atlas_acp::{EventKind, LogLine, RequestId, Sent};
pub use atlas_protocol::headline;
use atlas_protocol::{Frame, Seq, Source};
pub use block::{Block, Media, Medium};
pub use call::{Call, Output, piece, status_words};
pub use diff::{Diff, DiffLine};
pub use event::{Event, MessageKey};
pub use excerpt::{Excerpt, Extent, next_line};
pub use form::{form_answers, form_decision};
pub use notice::Notice;
pub use permission::{Decision, Permission, Request};
use serde::{Deserialize, Serialize};
pub use terminal::{Terminal, TerminalEvent, Terminals};

use crate::Checkpoint;

/// The state that turns frames into events. A checkpoint stores it, but for the fields that are
/// empty at every checkpoint.
#[derive(Default, Serialize, Deserialize)]
pub struct Parser {
    /// The time at which the running turn began.
    pub began: Option<i64>,
    /// Whether the agent has yet to begin on its prompt, so that what it reports of the user
    /// repeats that.
    echo_due: bool,
    /// The id of a `session/load` that is replaying history.
    loading: Option<RequestId>,
    /// Whether the next replay is the only record of the history, and so is shown.
    adopting: bool,
    /// The last frame that is a copy from another conversation.
    inherited: Seq,
    settings: settings::Settings,
    /// Hashed ids of the last calls whose entries are final. A late update must not add another.
    ended_calls: VecDeque<u64>,
    /// The later calls by their hashed ids: whether each is unfinished, and its latest frame.
    #[serde(skip)]
    calls: BTreeMap<u64, (bool, Seq)>,
    /// The open requests, by the agent's ids.
    #[serde(skip)]
    requests: BTreeMap<RequestId, Seq>,
}

impl Parser {
    /// The parser at a checkpoint. The state at the log's start is empty.
    pub fn at(checkpoint: &Checkpoint) -> Self {
        serde_json::from_str(&checkpoint.state).unwrap_or_default()
    }

    /// The checkpoint at a frame that was read as [`Event::End`].
    pub fn checkpoint(&self, seq: Seq) -> Checkpoint {
        Checkpoint { seq, state: serde_json::to_string(self).unwrap_or_default() }
    }

    pub fn in_turn(&self) -> bool {
        self.began.is_some()
    }

    pub fn read(&mut self, frame: &Frame) -> Option<Event> {
        if frame.from == Source::Atlas {
            return self.note(frame, serde_json::from_slice(&frame.body).ok()?);
        }
        let message = LogLine::new(frame.from, &frame.body);
        let is_replay = self.loading.is_some() && frame.from == Source::Agent;
        match if is_replay { message.skim() } else { message.read() }.kind {
            EventKind::Work(work) => self.work(frame.seq, work?),
            EventKind::SessionUpdate(update) if !is_replay => {
                self.settings.updated(update).map(Event::Notice)
            }
            EventKind::ExtensionNotice(notice) => Some(Event::Notice(notice.into())),
            EventKind::Permission(id, request) => {
                self.requests.insert(id, frame.seq);
                Some(Event::Permission(Box::new(request.call()), request.choices()))
            }
            EventKind::Form(id, request) => {
                self.requests.insert(id, frame.seq);
                Some(Event::Form(request.form()))
            }
            EventKind::LinkCompleted(visit) => Some(Event::Visited(visit)),
            EventKind::Response(id, result) => {
                self.loading.take_if(|loading| *loading == id);
                let session = result.ok().map(|reply| reply.session());
                self.settings.answered(&id, session).map(Event::Notice)
            }
            EventKind::Sent(Sent::Load(id)) => {
                self.loading = Some(id).filter(|_| !self.adopting);
                None
            }
            EventKind::Sent(Sent::Setting(id, named)) => {
                self.settings.ask(id, &named);
                None
            }
            EventKind::Sent(Sent::Answer(id, answer)) => {
                Some(Event::Answer(self.requests.remove(&id)?, answer))
            }
            _ => None,
        }
    }
}
