//! What a supervisor stores of itself. Every later version has to read this format.

use std::ops::{Deref, DerefMut};

use atlas_acp::{
    AgentCapabilities, ClientRequestKind, Due, Job, OptionChoice, Protocol, RequestId, TaskId,
};
use atlas_model::{commit::Saved, prompt::Prompt};
use atlas_protocol::{
    Accepts, Digest, Ending, PermissionId, Problem, Process, RunId, Seq, TurnId, TurnState, Usage,
};
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct State {
    pub session: Session,
    pub run: Option<Run>,
    pub turn: Option<Turn>,
    /// The folder that was gone when it was last needed.
    #[serde(default)]
    pub missing_folder: Option<String>,
}

/// The state with a flag that any mutable access sets, so that a commit of mere chunks serialises
/// nothing.
pub struct Dirty {
    state: State,
    pub is_dirty: bool,
}

impl From<State> for Dirty {
    fn from(state: State) -> Self {
        Self { state, is_dirty: true }
    }
}

impl Deref for Dirty {
    type Target = State;

    fn deref(&self) -> &State {
        &self.state
    }
}

impl DerefMut for Dirty {
    fn deref_mut(&mut self) -> &mut State {
        self.is_dirty = true;
        &mut self.state
    }
}

impl State {
    /// The state that replaces one which cannot be read. Nobody knows what its agent was sent, so
    /// nothing goes on.
    pub fn abandoning(saved: &Saved, running: Option<TurnId>) -> Self {
        let problem = Problem::new("Atlas could not read what it had stored of this agent.");
        let ending = Ending::new(TurnState::Interrupted, Some(problem));
        let run = saved
            .run
            .map(|id| Run { phase: Phase::Leaving(ending.clone()), ..Run::new(id, Seq(0)) });
        let step = if run.is_some() { Step::Working { request: None } } else { Step::Over(ending) };
        let session = Session { prompted: saved.session.is_some(), ..Session::default() };
        Self { session, run, turn: running.map(|id| Turn::new(id, step)), missing_folder: None }
    }
}

/// The agent's own session, which outlives runs.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Session {
    /// The session's id, which has a column of its own.
    #[serde(skip)]
    pub id: Option<String>,
    /// Whether it has had a prompt. Until then, nothing is lost by opening another.
    pub prompted: bool,
    /// Whether the last try to resume it failed.
    pub lost: bool,
    /// Whether its last turn failed for want of room in the model's context.
    pub full: bool,
    /// The folder in which it knows the files to be, until it has been told of another.
    pub former_folder: Option<String>,
    /// The mode and the options to restore in the next run.
    pub choices: Choices,
    /// The digest of the modes, options and commands as they were last stored.
    pub controls: Option<Digest>,
    pub usage: Option<Usage>,
    /// The capabilities of the last run that matter while the agent sleeps.
    pub accepts: Option<Accepts>,
    pub deletable: bool,
    pub forkable: bool,
    pub steerable: bool,
    /// Whether a person uses it in the agent's own CLI too, so that it is not Atlas's to delete.
    pub shared: bool,
    /// Whether it has been sent the briefing, if there is one.
    pub briefed: bool,
    /// The MCP servers that the agent cannot be given, of which a person has been warned.
    pub lacks: Vec<String>,
    /// The reason for going back to version 1 of ACP of which a person has been warned.
    pub fallback: Option<String>,
    pub schedules: Vec<Schedule>,
}

/// Work that the agent will begin by itself.
#[derive(Debug, Serialize, Deserialize)]
pub struct Schedule {
    pub due: Due,
    pub turn: Option<TurnId>,
    pub label: String,
    pub since: Seq,
}

/// A terminal, a tool call or a subagent that the agent has reported, and that is not over.
#[derive(Debug, Serialize, Deserialize)]
pub struct OpenTask {
    pub id: TaskId,
    /// The session that reported it, which may be a subagent's.
    pub session: String,
    /// The turn in which it began, and the frame.
    pub turn: Option<TurnId>,
    pub since: Seq,
    pub label: String,
    pub tool: Option<String>,
    pub can_cancel: bool,
    pub is_cancelled: bool,
    /// Whether its session lists it as background work.
    pub is_background: bool,
    /// Whether it is a subagent at work.
    pub is_working: bool,
}

impl Session {
    /// Marks the context as lost, unless the session was never prompted and so has none.
    pub fn lose_context(&mut self) {
        self.lost |= self.prompted;
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Choices {
    pub mode: Option<String>,
    /// The model, if that is no option.
    #[serde(default)]
    pub model: Option<String>,
    pub options: Vec<OptionChoice>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Run {
    pub id: RunId,
    pub phase: Phase,
    pub was_ready: bool,
    #[serde(rename = "abilities")]
    pub capabilities: AgentCapabilities,
    /// Whether the agent has answered `initialize`.
    #[serde(rename = "greeted")]
    pub initialized: bool,
    pub choices: Choices,
    /// The run's first frame.
    pub started: Seq,
    pub last_write: Seq,
    pub last_prompt: Option<Seq>,
    last_request: u64,
    pub permissions: Vec<(PermissionId, RequestId)>,
    /// The processes that turns have left running. They are unknown from a turn's end until the
    /// keeper has looked.
    pub background: Option<Vec<Process>>,
    pub extension_ready: bool,
    /// Whether the agent, or its extension, says that it is at work.
    pub busy: bool,
    /// The agent's own background commands: now, and when the turn began.
    pub jobs: Vec<Job>,
    pub earlier_jobs: Vec<Job>,
    /// Whether a Stop has killed commands since the last prompt, to which the agent may yet react.
    pub may_react: bool,
    /// The time until which it may, and that of a stopped turn's wake-up, which cannot be cancelled.
    #[serde(default)]
    pub reacts_until: i64,
    #[serde(default)]
    pub stopped_wake_up: Option<i64>,
    /// The ids in `permissions` that belong to forms.
    pub forms: Vec<PermissionId>,
    #[serde(rename = "chores")]
    pub client_requests: Vec<OpenClientRequest>,
    #[serde(rename = "errands")]
    pub control_requests: Vec<(u64, ControlRequest)>,
    pub tried_login: bool,
    /// Whether it is ending because the agent has lost its login.
    #[serde(default)]
    pub is_logged_out: bool,
    /// The last request of a run that is leaving. The keeper ends the run once it is answered.
    #[serde(rename = "farewell")]
    pub close_request: Option<u64>,
    /// The latest version of ACP that the agent was offered.
    #[serde(default)]
    pub offered: Protocol,
    /// Whether it is ending only so that another can take its place.
    #[serde(default)]
    pub restarts: bool,
    /// Whether the agent has begun a turn in it by itself.
    #[serde(default)]
    pub has_worked_unprompted: bool,
    #[serde(default)]
    pub tasks: Vec<OpenTask>,
    /// Whether it knows the session by its id with a space in front.
    #[serde(default)]
    pub pads_id: bool,
    /// Whether it has told of work of its own in version 1. A cancel then reaches such work.
    #[serde(default)]
    pub signals_work: bool,
    /// The ids of the subagents that work in the background, and show nothing.
    #[serde(default)]
    pub hidden_subagents: Vec<String>,
    /// The open forms that came as permission requests.
    #[serde(default)]
    pub forms_in_permissions: Vec<RequestId>,
}

/// A request for a file or a terminal. Its parameters are read from the log, so they take no room here.
#[derive(Debug, Serialize, Deserialize)]
pub struct OpenClientRequest {
    pub seq: Seq,
    pub id: RequestId,
    pub kind: ClientRequestKind,
    pub turn: Option<TurnId>,
}

/// A request to the agent that neither a phase nor a turn consists of.
#[derive(Debug, Serialize, Deserialize)]
pub enum ControlRequest {
    Mode(String),
    Model(String),
    Option(OptionChoice),
    Title(String),
    LoginStatus,
    EndSubagent(String),
}

impl Run {
    pub fn new(id: RunId, started: Seq) -> Self {
        Self {
            id,
            phase: Phase::Ready,
            was_ready: false,
            capabilities: AgentCapabilities::default(),
            initialized: false,
            choices: Choices::default(),
            started,
            last_write: Seq(0),
            last_prompt: None,
            last_request: 0,
            permissions: Vec::new(),
            background: Some(Vec::new()),
            extension_ready: false,
            busy: false,
            jobs: Vec::new(),
            earlier_jobs: Vec::new(),
            may_react: false,
            reacts_until: 0,
            stopped_wake_up: None,
            forms: Vec::new(),
            client_requests: Vec::new(),
            control_requests: Vec::new(),
            tried_login: false,
            is_logged_out: false,
            close_request: None,
            offered: Protocol::V1,
            restarts: false,
            has_worked_unprompted: false,
            tasks: Vec::new(),
            pads_id: false,
            signals_work: false,
            hidden_subagents: Vec::new(),
            forms_in_permissions: Vec::new(),
        }
    }

    pub fn has_had_turn(&self) -> bool {
        self.last_prompt.is_some() || self.has_worked_unprompted
    }

    /// Whether the agent says when it works. If not, that has to be told from what it shows.
    pub fn reports_work(&self) -> bool {
        self.capabilities.protocol == Protocol::V2 || self.extension_ready
    }

    pub fn is_working(&self) -> bool {
        self.busy
            || !self.hidden_subagents.is_empty()
            || self.tasks.iter().any(|task| task.is_working)
    }

    /// A job that is one plain command is listed once, as its process.
    pub fn left_running(&self) -> Vec<Process> {
        let processes = self.background.iter().flatten();
        let jobs = self.jobs.iter().map(|job| &job.process);
        let inner = jobs.filter(|job| !processes.clone().any(|p| p.command == job.command));
        inner.chain(processes.clone()).cloned().collect()
    }

    pub fn next_request(&mut self) -> u64 {
        self.last_request += 1;
        self.last_request
    }
}

/// The stage of a run. Each `request` is the id of the call that awaits its answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Phase {
    Initializing {
        request: u64,
    },
    LoggingIn {
        request: u64,
    },
    Opening {
        request: u64,
        resuming: bool,
    },
    /// The wait, after the answer to `session/load`, for the end of its replay.
    Replaying {
        awaits_commands: bool,
    },
    /// The wait for a choice to be restored. `what` names it, and `left` follows it.
    Restoring {
        request: u64,
        what: String,
        left: Choices,
    },
    Ready,
    /// The wait for the keeper to end the run, with the ending that a turn then gets.
    Leaving(Ending),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Turn {
    pub id: TurnId,
    pub step: Step,
    pub stopped: bool,
    /// Whether stopping it closed the agent's session.
    pub closed_session: bool,
    pub first_of_session: bool,
    /// Whether its prompt carried the briefing.
    #[serde(default)]
    pub briefed: bool,
    /// Whether its prompt told of a change of folder.
    #[serde(default)]
    pub told_folder: bool,
    /// The ending that it gets unless the agent goes on.
    #[serde(default)]
    pub outcome: Option<Ending>,
    /// Whether another step may follow a rest, as in a goal.
    #[serde(default)]
    pub has_steps: bool,
    /// The unanswered requests that its end waits for, each with the prompt that it steers with.
    #[serde(default)]
    pub open_requests: Vec<(u64, Option<TurnId>)>,
    /// The agent's cursor after all of its work so far.
    #[serde(default)]
    pub cursor: Option<String>,
}

impl Turn {
    pub fn new(id: TurnId, step: Step) -> Self {
        Self {
            id,
            step,
            stopped: false,
            closed_session: false,
            first_of_session: false,
            briefed: false,
            told_folder: false,
            outcome: None,
            has_steps: false,
            open_requests: Vec::new(),
            cursor: None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    /// The wait for the agent to be ready.
    Waiting {
        /// The prompt, which is stored in the turn's row and not here.
        #[serde(skip)]
        prompt: Prompt,
    },
    /// The agent's work, with the prompt's request until that is answered. Only in version 1 does
    /// the answer end it.
    Working {
        request: Option<u64>,
    },
    /// The wait, after that end in version 1, to learn whether the agent took a steering prompt.
    Finishing,
    Cancelling {
        request: u64,
    },
    /// The wait, after the prompt's answer, for the agent to say that the stopped work has ceased.
    Unwinding,
    Sweeping,
    /// An end that is decided, and is yet to be stored.
    Over(Ending),
}
