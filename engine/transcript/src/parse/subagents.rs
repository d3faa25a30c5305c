//! Tells subagents from the main session, and keeps the name and the state of each.

use std::collections::{BTreeMap, VecDeque};

use atlas_acp::{SessionMessage, SubagentUpdate, WorkState};
use atlas_protocol::{one_line, stable_hash};
use serde::{Deserialize, Serialize};

use super::{Event, MessageKey, Role, ToolCall, WorkStatus};

/// The subagents whose names outlast their turn, since one can be given more work later.
const REMEMBERED: usize = 64;
const NAME_CHARS: usize = 120;

/// A subagent as it stands.
#[derive(Clone, Default, PartialEq)]
pub struct Subagent {
    /// The hash of its session's id, or else of the key of the call that began it.
    pub id: u64,
    /// Its title, or else the beginning of its task. It may be empty.
    pub name: String,
    /// The key of the call that stands for it, where it has no session of its own.
    pub call: Option<String>,
    /// Whether a call that shows beside it has begun it.
    pub is_called: bool,
    pub state: SubagentState,
}

#[derive(Clone, Default, PartialEq)]
pub struct SubagentState {
    /// It is none until the agent reports one.
    pub status: Option<WorkStatus>,
    /// The cause of its failure, or empty.
    pub error: String,
}

/// The id of the subagent with this session, or of the one that the call with this key began.
pub fn id(name: &str) -> u64 {
    stable_hash(name)
}

#[derive(Default, Serialize, Deserialize)]
pub struct Subagents {
    /// The id of the main session, once it is known.
    main: Option<u64>,
    /// Whether that stays as it is, whatever the log says.
    #[serde(skip)]
    is_fixed: bool,
    /// The ids and the names of those from before the last end.
    earlier: VecDeque<(u64, String)>,
    /// Those that have shown since then.
    #[serde(skip)]
    active: BTreeMap<u64, Active>,
    /// The titles of the calls since then, any of which may turn out to stand for a subagent.
    #[serde(skip)]
    titles: BTreeMap<u64, String>,
    /// The subagents that have made calls since then, by the hashes of those calls' keys.
    #[serde(skip)]
    callers: BTreeMap<u64, u64>,
}

#[derive(Default)]
struct Active {
    subagent: Subagent,
    /// The hashes of the id and of the text of the latest message to it.
    message: Option<u64>,
    task: u64,
    /// Whether it has answered since that message.
    has_answered: bool,
}

impl Subagents {
    /// The state in which this session counts as the main one.
    pub fn around(session: Option<&str>) -> Self {
        Self { main: Some(id(session.unwrap_or_default())), is_fixed: true, ..Self::default() }
    }

    pub fn set_main(&mut self, session: Option<&str>) {
        if !self.is_fixed {
            self.main = session.map(id);
        }
    }

    /// The id of the subagent whose session this is. While the main one is not known, only those
    /// that were announced count.
    pub fn child(&self, session: Option<&str>) -> Option<u64> {
        Some(id(session?)).filter(|id| match self.main {
            Some(main) => main != *id,
            None => self.active.contains_key(id) || self.earlier_name(*id).is_some(),
        })
    }

    fn earlier_name(&self, id: u64) -> Option<&String> {
        self.earlier.iter().find(|(earlier, _)| *earlier == id).map(|(_, name)| name)
    }

    pub fn name(&self, id: u64) -> String {
        let active = self.active.get(&id).map(|it| &it.subagent.name);
        active
            .or(self.titles.get(&id))
            .or_else(|| self.earlier_name(id))
            .cloned()
            .unwrap_or_default()
    }

    fn activate(&mut self, id: u64) -> &mut Active {
        let name = if self.active.contains_key(&id) { String::new() } else { self.name(id) };
        let subagent = Subagent { id, name, ..Subagent::default() };
        self.active.entry(id).or_insert(Active { subagent, ..Active::default() })
    }

    pub fn called(&mut self, key: &str, call: &ToolCall) {
        if let Some(title) = &call.title {
            self.titles.insert(id(key), one_line(title, NAME_CHARS));
        }
    }

    /// The subagent that has made a call. Qwen's request for a permission does not name it.
    pub fn caller(&self, key: &str) -> Option<u64> {
        self.callers.get(&id(key)).copied()
    }

    /// A subagent's piece of work. It has a session, or else the key of a `call`.
    pub fn worked(&mut self, id: u64, call: Option<String>, work: Event) -> Event {
        if let Event::Call(key, _) = &work {
            self.callers.insert(self::id(key), id);
        }
        let active = self.activate(id);
        active.subagent.call = call;
        active.has_answered |=
            matches!(work, Event::Chunk(MessageKey { role: Role::Answer, .. }, _));
        Event::Subagent(active.subagent.clone(), Some(Box::new(work)))
    }

    pub fn updated(&mut self, update: SubagentUpdate) -> Option<Event> {
        let SubagentUpdate { session, title, state, is_called } = update;
        let id = Some(id(&session)).filter(|id| self.main != Some(*id))?;
        self.change(id, title, state.as_ref())?;
        let subagent = &mut self.activate(id).subagent;
        subagent.is_called |= is_called;
        Some(Event::Subagent(subagent.clone(), None))
    }

    /// Takes in a title or a state. Of a subagent from an earlier turn, only more work is news.
    pub fn change(
        &mut self,
        id: u64,
        title: Option<String>,
        state: Option<&WorkState>,
    ) -> Option<Event> {
        let is_working = state.and_then(|state| state.is_working);
        if is_working != Some(true)
            && !self.active.contains_key(&id)
            && self.earlier_name(id).is_some()
        {
            return None;
        }
        let subagent = &mut self.activate(id).subagent;
        if let Some(title) = title.filter(|title| !title.trim().is_empty()) {
            subagent.name = one_line(&title, NAME_CHARS);
        }
        let (status, error) = match (is_working, state.and_then(|state| state.end.as_ref())) {
            (Some(true), _) => (Some(WorkStatus::InProgress), ""),
            (Some(false), Some(Err(error))) => (Some(WorkStatus::Failed), &*error.message),
            (Some(false), Some(Ok(reason))) if reason == "cancelled" => {
                (Some(WorkStatus::Cancelled), "")
            }
            // A rest without a reason says nothing new of work that is over.
            (Some(false), None) if subagent.state.status.is_some_and(WorkStatus::is_over) => {
                (None, "")
            }
            (Some(false), _) => (Some(WorkStatus::Completed), ""),
            (None, _) => (None, ""),
        };
        if status.is_some() {
            subagent.state = SubagentState { status, error: error.into() };
        }
        Some(Event::Subagent(subagent.clone(), None))
    }

    /// Takes in a message that the session of `child`, or else the main one, reports. Both ends
    /// report a task, and a reply repeats an answer if there was one.
    pub fn messaged(&mut self, child: Option<u64>, message: SessionMessage) -> Option<Event> {
        let SessionMessage { id: key, sender, recipient, text, is_chunk } = message;
        let key = key.as_deref().map(stable_hash);
        let (id, role) = if is_chunk {
            let is_task = |id: &u64| self.active.get(id).is_some_and(|it| it.message == key);
            (child.filter(is_task)?, Role::User)
        } else if let Some(id) = self.child(recipient.as_deref()) {
            let active = self.activate(id);
            if child == Some(id) {
                active.message = key;
            }
            let hash = stable_hash(&text);
            if text.is_empty() || active.task == hash && !active.has_answered {
                return Some(Event::Subagent(active.subagent.clone(), None));
            }
            (active.task, active.has_answered) = (hash, false);
            (id, Role::User)
        } else {
            let id = self.child(sender.as_deref())?;
            let Active { subagent, has_answered, .. } = self.active.get(&id)?;
            let is_over = subagent.state.status.is_some_and(WorkStatus::is_over);
            (is_over && !has_answered && !text.is_empty()).then_some((id, Role::Answer))?
        };
        let name = &mut self.activate(id).subagent.name;
        if name.is_empty() && role == Role::User {
            *name = one_line(&text, NAME_CHARS);
        }
        Some(self.worked(id, None, Event::Chunk(MessageKey { role, message: key }, text)))
    }

    /// Takes in the end of a turn or a run.
    pub fn ended(&mut self) {
        let active = std::mem::take(&mut self.active);
        self.titles.clear();
        self.callers.clear();
        self.earlier.retain(|(id, _)| !active.contains_key(id));
        self.earlier.extend(active.into_iter().map(|(id, it)| (id, it.subagent.name)));
        self.earlier.drain(..self.earlier.len().saturating_sub(REMEMBERED));
    }
}
