//! Every wait has an end: for a handshake, a cancel, a silent turn and an idle agent.

use std::time::{Duration, Instant};

use atlas_model::timing::{BACKGROUND_POLL, KEEPER_PATIENCE};
use atlas_protocol::{Ending, Problem, Process, TurnState};

use super::{
    KeeperCommand, Machine,
    state::{Phase, Step},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Timeout {
    KeeperSilent,
    CloseIgnored,
    CancelIgnored,
    NoAnswer(&'static str, Duration),
    /// No answer to a steering prompt, after the turn's own.
    SteeringIgnored,
    Rested,
    Replayed,
    /// A silence of this length: in a turn, and outside one.
    Stalled(Duration),
    Abandoned(Duration),
    Idle,
    ListBackground,
    Measure,
}

/// The measurements of a silent agent's commands.
#[derive(Default)]
pub struct Usage {
    /// The time at which the last was asked for, and whether the keeper has yet to list them for it.
    asked_at: Option<Instant>,
    is_open: bool,
    work_done: Option<u64>,
    /// The time of the last that differed from the one before.
    changed_at: Option<Instant>,
}

impl Machine {
    fn timeout(&self) -> Option<(Instant, Timeout)> {
        let (run, timing) = (self.state.run.as_ref()?, &self.setup.timing);
        let waited = |span, timeout| Some((self.waiting_since + span, timeout));
        let no_answer = |method, span| {
            waited(span, Timeout::NoAnswer(method, span))
                .filter(|_| run.last_write <= self.effects.committed)
        };
        if let Some(at) = self.rest_ends() {
            return Some((at, Timeout::Rested));
        }
        match (&run.phase, self.step()) {
            (Phase::Leaving(_), _) if run.close_request.is_some() => {
                waited(timing.cancel, Timeout::CloseIgnored)
            }
            (Phase::Leaving(_), _) | (_, Some(Step::Sweeping)) => {
                waited(KEEPER_PATIENCE, Timeout::KeeperSilent)
            }
            (_, Some(Step::Cancelling { .. } | Step::Unwinding)) => {
                waited(timing.cancel, Timeout::CancelIgnored)
            }
            (_, Some(Step::Finishing)) => waited(timing.cancel, Timeout::SteeringIgnored),
            // It is the agent that waits, as for a login by a link.
            _ if self.is_starting() && !run.permissions.is_empty() => {
                Some(self.silence(timing.stall, Timeout::Stalled))
            }
            (Phase::LoggingIn { .. }, _) => no_answer("`authenticate`", timing.login()),
            (Phase::Initializing { .. }, _) => no_answer("`initialize`", timing.start),
            (Phase::Opening { .. } | Phase::Restoring { .. }, _) => {
                no_answer("the request for its session", timing.open_session())
            }
            (Phase::Replaying { awaits_commands }, _) => {
                Some((self.replay_ends(*awaits_commands), Timeout::Replayed))
            }
            (Phase::Ready, Some(Step::Working { .. })) => {
                Some(self.silence(timing.stall, Timeout::Stalled))
            }
            (Phase::Ready, Some(_)) => None,
            (Phase::Ready, None) if self.idle_since().is_some() => {
                Some((self.last_work + timing.idle, Timeout::Idle))
            }
            (Phase::Ready, None) => {
                let abandoned = self.silence(timing.stall.max(timing.idle), Timeout::Abandoned);
                let listing = (self.background_asked_at + BACKGROUND_POLL, Timeout::ListBackground);
                let has_commands = run.background.as_ref().is_none_or(|known| !known.is_empty());
                [abandoned]
                    .into_iter()
                    .chain(has_commands.then_some(listing))
                    .min_by_key(|(at, _)| *at)
            }
        }
    }

    /// The end of a silence, or the next measurement before it. Waiting for a person, a wake-up or
    /// a busy command is no silence, and has a longer limit.
    fn silence(&self, limit: Duration, end: fn(Duration) -> Timeout) -> (Instant, Timeout) {
        let longest = self.setup.timing.longest_wait().max(limit);
        let at_last = (self.last_work + longest, end(longest));
        let is_scheduled = self.turn().is_none() && !self.state.session.schedules.is_empty();
        if is_scheduled || self.state.run.iter().any(|run| !run.permissions.is_empty()) {
            return at_last;
        }
        let since = |time: Option<Instant>| time.unwrap_or(self.last_work).max(self.last_work);
        let silent = (since(self.usage.changed_at) + limit, end(limit));
        let ending = if at_last.0 < silent.0 { at_last } else { silent };
        let measuring = since(self.usage.asked_at) + self.setup.timing.usage_poll();
        if ending.0 <= measuring.max(self.now) { ending } else { (measuring, Timeout::Measure) }
    }

    /// The commands whose work has to be measured, if the keeper has listed them for that. Those of
    /// earlier turns say nothing of a running one.
    pub fn commands_to_measure(&mut self, listed: &[Process]) -> Option<Vec<i32>> {
        std::mem::take(&mut self.usage.is_open).then_some(())?;
        let run = self.state.run.as_ref()?;
        let earlier = run.background.iter().flatten().filter(|_| self.turn().is_some());
        let is_own = |pid: &i32| !earlier.clone().any(|process| process.pid == *pid);
        Some(listed.iter().map(|process| process.pid).filter(is_own).collect())
    }

    pub fn measured(&mut self, work_done: u64) {
        if self.usage.work_done.replace(work_done).is_some_and(|before| before != work_done) {
            self.usage.changed_at = Some(self.now);
        }
    }

    /// The time at which [`Self::tick`] next has something to do.
    pub fn due(&self) -> Option<Instant> {
        self.timeout().map(|(at, _)| at)
    }

    pub fn tick(&mut self) {
        let Some((_, timeout)) = self.timeout().filter(|(at, _)| *at <= self.now) else { return };
        let agent = &self.setup.agent.name;
        let stalled = |message: String| {
            tracing::error!("{message}");
            Ending::new(TurnState::Stalled, Some(Problem::new(message)))
        };
        let stopped = Ending::new(TurnState::Stopped, None);
        match timeout {
            Timeout::KeeperSilent => {
                self.end_run(stopped, false);
                self.effects.keeper_commands.push(KeeperCommand::Force);
                self.waiting_since = self.now;
            }
            Timeout::CloseIgnored => self.end_after_close(),
            Timeout::CancelIgnored => self.end_run(stopped, false),
            Timeout::NoAnswer(method, span) => {
                let problem = Problem::new(format!(
                    "{agent} did not answer {method} within {}. Check that `{}` with its arguments \
                     speaks ACP, or raise `timeouts.start` in the config.",
                    humantime::format_duration(span),
                    self.setup.agent.command,
                ));
                self.agent_failed();
                self.fail(problem);
            }
            Timeout::SteeringIgnored => self.finish(),
            Timeout::Rested => self.rested(),
            Timeout::Replayed => self.restore(self.choices_to_restore()),
            Timeout::Stalled(silence) => {
                let silence = humantime::format_duration(silence);
                let ending = stalled(format!(
                    "The turn stalled: {agent} showed no sign of work for {silence}, so it was ended."
                ));
                self.end_run(ending, false);
            }
            Timeout::Abandoned(silence) => {
                let silence = humantime::format_duration(silence);
                let ending = stalled(format!(
                    "{agent} and what it left running were ended after {silence} without a turn."
                ));
                self.end_run(ending, true);
            }
            Timeout::Idle => self.retire(),
            Timeout::ListBackground => self.list_background(),
            Timeout::Measure => {
                let is_same_silence = self.usage.asked_at > Some(self.last_work);
                self.usage.work_done.take_if(|_| !is_same_silence);
                (self.usage.asked_at, self.usage.is_open) = (Some(self.now), true);
                self.list_background();
            }
        }
    }

    /// Restarts the count of silence, because the agent's lines wait unread.
    pub fn excuse_silence(&mut self) {
        (self.last_work, self.rested_at) = (self.now, self.now);
    }

    /// The time since which the agent has had nothing to do, nothing to wait for and nothing
    /// running.
    pub fn idle_since(&self) -> Option<Instant> {
        let run = self
            .state
            .run
            .as_ref()
            .filter(|_| self.ready_run().is_some() && self.turn().is_none())?;
        let nothing_left =
            run.background.as_ref().is_some_and(Vec::is_empty) && self.tasks().is_empty();
        (nothing_left && run.permissions.is_empty()).then_some(self.last_work)
    }

    /// Restarts the count of idleness, because someone is about to prompt the agent.
    pub fn keep_awake(&mut self) {
        if self.turn().is_none() {
            self.last_work = self.now;
        }
    }

    /// Ends the run if it is idle.
    pub fn retire(&mut self) {
        if self.idle_since().is_some() {
            self.end_run(Ending::new(TurnState::Interrupted, None), true);
        }
    }
}
