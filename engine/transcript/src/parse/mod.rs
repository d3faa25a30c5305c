//! Turns frames into events, for the page, the export and the search alike.
//!
//! `atlas_acp` says what a line means. This adds Atlas's own notes, leaves out replays and echoes,
//! keeps subagents apart, and bounds each text.

mod block;
mod call;
mod content;
mod diff;
mod echoes;
mod event;
mod excerpt;
mod failure;
mod form;
mod message;
mod note;
mod notice;
mod permission;
mod settings;
mod subagents;
mod terminal;
mod update;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

pub use atlas_acp::{Answer, Form, PermissionChoice, Plan, RETRY_KEY, Role, ToolCall, WorkStatus};
use atlas_acp::{EventKind, LogLine, PermissionRequest, RequestId, Sent};
pub use atlas_protocol::headline;
use atlas_protocol::{Frame, Seq, Source, abridged};
pub use block::{Block, Media, Medium};
pub use call::{Call, Output, piece, status_words};
pub use diff::{Diff, DiffLine};
pub use event::{Ask, End, Event, MessageKey};
pub use excerpt::{Excerpt, Extent, next_line};
pub use form::{form_answers, form_decision};
pub use notice::Notice;
pub use permission::{Decision, Permission, Request};
use serde::{Deserialize, Serialize};
pub use subagents::{Subagent, id as subagent_id};
pub use terminal::{Exit, Terminal, TerminalEvent, Terminals};

use crate::Checkpoint;

/// The longest reason of a permission request.
const REASON_BYTES: usize = 16 << 10;

/// The state that turns frames into events. A checkpoint stores it, but for the fields that are
/// empty at every checkpoint.
#[derive(Default, Serialize, Deserialize)]
pub struct Parser {
    /// The time at which the running turn began.
    pub began: Option<i64>,
    /// Whether the run reports its state, as in version 2 of ACP.
    reports_state: bool,
    /// Whether the run has called a tool. Until then it has no processes but its own.
    has_called: bool,
    echoes: echoes::Echoes,
    subagents: subagents::Subagents,
    failure: failure::Failure,
    /// The id of a `session/load` that is replaying history.
    loading: Option<RequestId>,
    /// Whether that replay may go on after its answer, which it may until the next work begins.
    #[serde(default)]
    may_replay: bool,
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
    /// The forms that are open, or that the last turn left open, by their requests' frames.
    forms: BTreeMap<Seq, (RequestId, Form)>,
    #[serde(skip)]
    messages: message::Messages,
    /// The sessions whose work has been cancelled, by their hashed ids. None stands for the main one.
    #[serde(skip)]
    cancelled: BTreeSet<Option<u64>>,
    /// The open requests, by the agent's ids.
    #[serde(skip)]
    requests: BTreeMap<RequestId, OpenRequest>,
}

/// The frame of a request, and that of the entry which shows it. They differ once a form has
/// outlived its turn.
struct OpenRequest {
    frame: Seq,
    entry: Seq,
}

impl Parser {
    /// The parser at a checkpoint. The state at the log's start is empty.
    pub fn at(checkpoint: &Checkpoint) -> Self {
        serde_json::from_str(&checkpoint.state).unwrap_or_default()
    }

    /// A parser for what begins at this frame, in whichever session that is.
    pub fn starting_at(frame: &Frame) -> Self {
        let line = LogLine::new(frame.from, &frame.body);
        let subagents = subagents::Subagents::around(line.skim().session.as_deref());
        Self { subagents, ..Self::default() }
    }

    /// The checkpoint at a frame that was read as [`Event::End`].
    pub fn checkpoint(&self, seq: Seq) -> Checkpoint {
        Checkpoint { seq, state: serde_json::to_string(self).unwrap_or_default() }
    }

    pub fn in_turn(&self) -> bool {
        self.began.is_some()
    }

    /// The first frame of the latest answer, for as long as that could be the cause of a failure.
    pub fn last_words(&self) -> Option<Seq> {
        self.failure.last_words()
    }

    /// Whether the agent has said that its model failed, so that an answer now is the cause.
    pub fn has_model_failed(&self) -> bool {
        self.failure.has_model_failed
    }

    pub fn read(&mut self, frame: &Frame) -> Option<Event> {
        if frame.from == Source::Atlas {
            return self.note(frame, serde_json::from_slice(&frame.body).ok()?);
        }
        let message = LogLine::new(frame.from, &frame.body);
        let is_replay = self.loading.is_some() && frame.from == Source::Agent;
        let atlas_acp::Event { session, kind } =
            if is_replay { message.skim() } else { message.read() };
        let session = session.as_deref();
        let child = self.subagents.child(session);
        let open = OpenRequest { frame: frame.seq, entry: frame.seq };
        match kind {
            EventKind::Work(_) if self.may_replay && frame.from == Source::Agent => None,
            EventKind::Work(work) => self.work(frame.seq, child, work?),
            EventKind::SessionUpdate(update) if !is_replay && child.is_none() => {
                self.settings.updated(update).map(Event::Notice)
            }
            EventKind::ModelState(state) if child.is_none() => {
                self.failure.model_reported(state).map(Event::Notice)
            }
            EventKind::ModelError(error) => {
                self.failure.has_model_failed = error.is_some();
                None
            }
            EventKind::ExtensionNotice(notice) => Some(Event::Notice(notice.into())),
            EventKind::Permission(id, request) => {
                self.requests.insert(id, open);
                Some(Event::Permission(Box::new(self.ask(child, &request))))
            }
            EventKind::Form(id, request) => {
                let form = request.form();
                self.forms.insert(frame.seq, (id.clone(), form.clone()));
                self.requests.insert(id, open);
                Some(Event::Form(form, child.map(|child| self.subagents.name(child))))
            }
            EventKind::LinkCompleted(visit) => Some(Event::Visited(visit)),
            EventKind::Response(id, result) => {
                self.may_replay |= self.loading.take_if(|loading| *loading == id).is_some();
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
            EventKind::Sent(Sent::Model(id, model)) => {
                self.settings.ask_for_model(id, &model);
                None
            }
            EventKind::Sent(Sent::Prompt) => {
                self.may_replay = false;
                self.subagents.set_main(session);
                None
            }
            EventKind::Sent(Sent::Cancel) if self.in_turn() => {
                self.cancelled.insert(child);
                None
            }
            EventKind::Sent(Sent::Answer(id, answer)) => {
                let OpenRequest { frame, entry } = self.requests.remove(&id)?;
                self.forms.remove(&frame);
                Some(Event::Answer(entry, answer))
            }
            _ => None,
        }
    }

    fn ask(&self, child: Option<u64>, request: &PermissionRequest) -> Ask {
        let (mut about, [title, reason]) = (request.call(), request.wording());
        update::scope_call(child, &mut about);
        let caller = about.key.as_deref().and_then(|key| self.subagents.caller(key));
        let asker = child.or(about.parent.as_deref().map(subagents::id)).or(caller);
        Ask {
            about,
            choices: request.choices(),
            title: abridged(&title, REASON_BYTES),
            reason: abridged(&reason, REASON_BYTES),
            asker: asker.map(|asker| self.subagents.name(asker)),
        }
    }
}
