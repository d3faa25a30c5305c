//! The supervisor's decisions: a state machine with no I/O, to which time is an argument.
//!
//! Its [`State`] is stored with the frames that changed it, so the next server takes up a turn
//! exactly where the log ends.

mod background;
mod client_requests;
mod close_session;
mod control_requests;
mod controls;
mod effects;
mod exit;
mod extension;
mod fallback;
mod folder;
mod fork_point;
mod fresh_start;
mod import;
mod loading;
mod questions;
mod schedules;
mod secrets;
mod session;
mod signals;
mod state;
mod steering;
mod stop;
mod tasks;
#[cfg(test)]
mod tests;
mod timeouts;
mod turn;
mod unprompted;
mod work_state;

use std::{sync::Arc, time::Instant};

use atlas_acp::{
    Agent, AgentError, AgentReply, AgentRequest, Event, EventKind, FormRequest, LogLine, Progress,
    Protocol, RequestId, SessionConfig, secrets::SecretValues,
};
use atlas_keeper::wire::{Command, SweepScope};
use atlas_model::{
    Timing,
    commit::{Claimed, Saved},
    prompt::Prompt,
};
use atlas_protocol::{Activity, AgentState, Problem, RunId, Seq, Source, TurnId};
pub use close_session::session_to_delete;
pub use effects::{Effects, KeeperCommand, Write};
use state::{Dirty, Phase, Run, State, Step};
pub use tasks::TaskEnding;
use timeouts::Usage;

/// The settings that do not change over a supervisor's life.
pub struct Setup {
    pub agent: Agent,
    pub cwd: String,
    pub timing: Timing,
    pub secrets: Arc<SecretValues>,
}

/// The state of one conversation's agent, and the decisions that follow from each event.
pub struct Machine {
    pub setup: Setup,
    state: Dirty,
    config: SessionConfig,
    /// The decisions that have not yet been carried out.
    pub effects: Effects,
    now: Instant,
    /// The time at which the run's phase or the turn's step began to wait.
    waiting_since: Instant,
    last_work: Instant,
    /// The time at which the agent last reported something that left its turn at rest.
    rested_at: Instant,
    /// The time at which background work last ended.
    task_ended_at: Option<Instant>,
    /// The time since which text has kept coming outside a turn.
    speaking_since: Option<Instant>,
    /// Whether the agent has set to work by itself, and has reported no tool or command since.
    is_untouched: bool,
    /// The prompts for the running turn that the agent has yet to fetch.
    unfetched: Vec<(TurnId, Prompt)>,
    usage: Usage,
    /// The time at which the keeper was last asked what is running in the background.
    background_asked_at: Instant,
    /// The last prompt or answer from a person.
    last_user_line: Seq,
    /// The stopped turn whose work ceased last, and whether all of its processes died.
    pub ceased: Option<(TurnId, bool)>,
    /// The reason why the last run never became ready.
    pub failure: Option<Problem>,
    /// Whether a run has yet to be started, to delete the session of a conversation that is being
    /// deleted.
    owes_deletion: bool,
    /// Whether the run was started only to delete the session.
    deleting: bool,
    /// Whether the run is a probe, which serves no conversation and opens no session by itself.
    pub probing: bool,
    /// The latest version of ACP that the next run is offered.
    pub protocol: Protocol,
    /// The reason why the last run could not go on in version 2.
    fallback: Option<String>,
    /// The earlier transcript that the session is told, after a hand-over or a fresh start.
    pub briefing: Option<String>,
}

impl Machine {
    /// Takes up a conversation as it was stored. `running` is the database's running turn.
    pub fn load(
        setup: Setup,
        saved: &Saved,
        config: SessionConfig,
        running: Option<Claimed>,
        seq: Seq,
        now: Instant,
    ) -> Self {
        let stored = saved.state.as_deref().map(serde_json::from_str::<State>).transpose();
        let mut state = stored.map(Option::unwrap_or_default).unwrap_or_else(|error| {
            tracing::error!(%error, "a supervisor's stored state cannot be read");
            State::abandoning(saved, running.as_ref().map(|claimed| claimed.id))
        });
        state.session.id = saved.session.clone();
        // Another instance may have buried the run and ended the turn since.
        if state.run.take_if(|run| Some(run.id) != saved.run).is_some() {
            state.session.end_wake_up();
        }
        state.turn.take_if(|turn| {
            running.as_ref().is_none_or(|claimed| claimed.id != turn.id)
                || matches!(turn.step, Step::Waiting { .. })
        });
        let mut machine = Self {
            protocol: setup.agent.latest_protocol(),
            fallback: None,
            setup,
            state: state.into(),
            config,
            effects: Effects::after(seq),
            now,
            waiting_since: now,
            last_work: now,
            rested_at: now,
            is_untouched: false,
            task_ended_at: None,
            speaking_since: None,
            unfetched: Vec::new(),
            usage: Usage::default(),
            background_asked_at: now,
            last_user_line: Seq(0),
            ceased: None,
            failure: None,
            owes_deletion: false,
            deleting: false,
            probing: false,
            briefing: None,
        };
        match (running, machine.step()) {
            (Some(claimed), None) => machine.begin(claimed, seq),
            (_, Some(Step::Sweeping)) => machine.effects.command(Command::Sweep(SweepScope::Turn)),
            // The last server may have gone between a turn's end and the look that follows it.
            (None, None) => machine.forget_and_list_background(),
            _ => {}
        }
        if machine.is_leaving() {
            machine.effects.command(Command::End { gently: false });
        }
        machine
    }

    /// Sets the clocks for what follows.
    pub fn at(&mut self, now: Instant, wall_clock: i64) -> &mut Self {
        (self.now, self.effects.time) = (now, wall_clock);
        self
    }

    /// Whether what is to be saved may have changed since this was last asked.
    pub fn take_dirty(&mut self) -> bool {
        std::mem::take(&mut self.state.is_dirty)
    }

    pub fn saved(&self) -> Saved {
        let run = self.state.run.as_ref();
        let activity = Activity {
            agent: match run.map(|run| &run.phase) {
                None | Some(Phase::Leaving(_)) => AgentState::Asleep,
                Some(Phase::Ready) => AgentState::Ready,
                Some(_) => AgentState::Starting,
            },
            background: run.map(Run::left_running).unwrap_or_default(),
            context_lost: self.state.session.lost,
            context_full: self.state.session.full,
            missing_folder: self.state.missing_folder.clone(),
            controls: self.state.session.controls,
            accepts: self.state.session.accepts,
            usage: self.state.session.usage.clone(),
            forks: self.state.session.forkable && self.has_history(),
            forkable_session: self.forkable_session(),
            has_command: self.resume_command().is_some() && self.has_history(),
            steers: self.state.session.steerable,
            tasks: self.tasks(),
        };
        let (session, state) =
            (self.state.session.id.clone(), Some(atlas_model::json(&*self.state)));
        Saved { session, run: self.run(), activity, state }
    }

    pub fn run(&self) -> Option<RunId> {
        self.state.run.as_ref().map(|run| run.id)
    }

    pub fn ready_run(&self) -> Option<RunId> {
        self.run().filter(|_| matches!(self.phase(), Some(Phase::Ready)))
    }

    pub fn is_leaving(&self) -> bool {
        matches!(self.phase(), Some(Phase::Leaving(_)))
    }

    pub fn turn(&self) -> Option<TurnId> {
        self.state.turn.as_ref().map(|turn| turn.id)
    }

    /// The version of ACP that the run speaks.
    fn spoken(&self) -> Protocol {
        self.state.run.as_ref().map_or(Protocol::V1, |run| run.capabilities.protocol)
    }

    fn phase(&self) -> Option<&Phase> {
        self.state.run.as_ref().map(|run| &run.phase)
    }

    fn step(&self) -> Option<&Step> {
        self.state.turn.as_ref().map(|turn| &turn.step)
    }

    fn enter(&mut self, phase: Phase) {
        if let Some(run) = &mut self.state.run {
            (run.phase, self.waiting_since) = (phase, self.now);
        }
    }

    /// Logs a line from the agent, and acts on a copy of it.
    pub fn on_line(&mut self, from: Source, line: &[u8]) {
        if from == Source::Atlas {
            return self.on_keeper_line(line);
        }
        // All that is stored of the line, such as a title or an error, then has markers too.
        let line = &*self.setup.secrets.hide(line);
        let is_first = matches!(self.phase(), Some(Phase::Initializing { .. }));
        let message =
            LogLine::new(from, if is_first { atlas_acp::after_banner(line) } else { line });
        if from == Source::Extension {
            return self.on_extension_line(line, &message);
        }
        let Event { session, kind } = message.skim();
        let is_followed = matches!(kind, EventKind::Work(_)) && self.follows_progress();
        let progress = is_followed.then(|| message.progress()).flatten();
        self.begin_if_shown(&kind, progress.as_ref());
        // Before it is logged, so that it belongs to the turn which it begins.
        match kind {
            EventKind::Busy(is_working) => self.on_work_signal(is_working),
            EventKind::WorkProposed(_) => self.on_work_signal(true),
            _ => {}
        }
        let seq = self.log(from, line.into());
        match kind {
            EventKind::Response(id, result) => self.answered(&id, &result),
            _ if self.is_leaving() => {}
            EventKind::Work(_) => {
                self.last_work = self.now;
                self.cancel_reaction();
                self.follow_hidden_subagents(&message);
                self.follow_announced_mode(&message);
                self.pass_cursor(progress.as_ref());
                let session = || session.map_or_else(|| self.session_id(), Into::into);
                match progress {
                    Some(Progress::State(state)) => self.on_work_state(session(), state),
                    Some(Progress::Task(update)) => self.on_task_update(seq, session(), update),
                    Some(Progress::Words) | None => {}
                }
            }
            EventKind::SessionUpdate(update) => self.on_session_update(session.as_deref(), update),
            EventKind::Permission(id, request) => self.on_question(seq, request.check(&id), id),
            EventKind::Form(id, request) => {
                let question = request.check(&id);
                if let (FormRequest::InPermission(_), Ok(_), Some(run)) =
                    (request, &question, &mut self.state.run)
                {
                    run.forms_in_permissions.push(id.clone());
                }
                self.on_question(seq, question, id)
            }
            EventKind::WorkProposed(id) => drop(self.send(id.accept_work())),
            EventKind::SteeringWanted(id) => self.on_steering_wanted(&id),
            EventKind::ClientRequest(id, kind) => self.on_client_request(seq, id, kind),
            EventKind::Unsupported(id, error) => drop(self.send(id.refuse(&error))),
            EventKind::Withdrawn(id) => {
                self.question_withdrawn(&id);
                self.wait_withdrawn(&id);
            }
            _ => {}
        }
    }

    fn answered(&mut self, id: &RequestId, result: &Result<AgentReply, AgentError>) {
        let Some(id) = id.number() else { return };
        if self.is_leaving() {
            return self.close_answered(id, result);
        }
        self.control_request_answered(id, result);
        self.session_answered(id, result);
        self.turn_answered(id, result);
        self.open_request_answered(id, result);
    }

    fn log(&mut self, from: Source, body: Vec<u8>) -> Seq {
        let (turn, body) = (self.turn(), self.as_logged(from, body));
        self.effects.log(turn, from, body)
    }

    pub fn note(&mut self, note: &atlas_protocol::Note) {
        self.log(Source::Atlas, atlas_model::json(note).into());
    }

    /// Logs a line for the agent, which gets it once it is committed.
    fn send(&mut self, line: Vec<u8>) -> Seq {
        self.send_as(line.clone(), Some(line))
    }

    fn send_as(&mut self, logged: Vec<u8>, line: Option<Vec<u8>>) -> Seq {
        let number = self.log(Source::Client, logged);
        if let Some(run) = &mut self.state.run {
            run.last_write = number;
            self.effects.writes.push(Write { run: run.id, number, line });
        }
        number
    }

    /// Sends a request, and gives the id that its answer will carry.
    pub fn request(&mut self, call: AgentRequest) -> u64 {
        let id = self.next_request();
        self.send(call.line(id, self.spoken()));
        id
    }

    fn next_request(&mut self) -> u64 {
        self.state.run.as_mut().map_or(0, Run::next_request)
    }

    /// Takes in that the log is durable up to `seq`, and that the lines for the agent in it are on
    /// their way.
    pub fn committed(&mut self, seq: Seq) {
        let before = std::mem::replace(&mut self.effects.committed, seq);
        // The agent's time to answer counts from when it can have the question.
        if self.is_starting() && self.state.run.as_ref().is_some_and(|run| run.last_write > before)
        {
            self.waiting_since = self.now;
        }
    }

    /// The frame after which the lines lie that a keeper still lacks, if it has `written` this far.
    pub fn unwritten_after(&self, written: Seq) -> Option<Seq> {
        let run = self.state.run.as_ref().filter(|run| run.last_write > written)?;
        Some(written.max(run.started))
    }

    /// Whether the line with this number is a prompt, at which the keeper begins a turn.
    pub fn begins_turn(&self, number: Seq) -> bool {
        self.state.run.as_ref().is_some_and(|run| run.last_prompt == Some(number))
    }
}
