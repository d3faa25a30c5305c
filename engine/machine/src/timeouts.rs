//! Every wait has an end: for a handshake, a cancel, a silent turn and an idle agent.

use std::time::{Duration, Instant};

use atlas_model::timing::{BACKGROUND_POLL, KEEPER_PATIENCE};
use atlas_protocol::{Ending, Problem, TurnState};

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
    Stalled,
    Abandoned,
    Idle,
    ListBackground,
}

impl Machine {
    fn timeout(&self) -> Option<(Instant, Timeout)> {
        let (run, timing) = (self.state.run.as_ref()?, &self.setup.timing);
        let waited = |span, timeout| Some((self.waiting_since + span, timeout));
        let no_answer = |method, span| {
            waited(span, Timeout::NoAnswer(method, span))
                .filter(|_| run.last_write <= self.effects.committed)
        };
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
            // It is the agent that waits, as for a login by a link.
            _ if self.is_starting() && !run.permissions.is_empty() => {
                Some((self.last_work + timing.stall, Timeout::Stalled))
            }
            (Phase::LoggingIn { .. }, _) => no_answer("`authenticate`", timing.login()),
            (Phase::Initializing { .. }, _) => no_answer("`initialize`", timing.start),
            (Phase::Opening { .. } | Phase::Restoring { .. }, _) => {
                no_answer("the request for its session", timing.open_session())
            }
            (Phase::Ready, Some(Step::Working { .. })) => {
                Some((self.last_work + timing.stall, Timeout::Stalled))
            }
            (Phase::Ready, Some(_)) => None,
            (Phase::Ready, None) if self.idle_since().is_some() => {
                Some((self.last_work + timing.idle, Timeout::Idle))
            }
            (Phase::Ready, None) => {
                let abandoned =
                    (self.last_work + timing.stall.max(timing.idle), Timeout::Abandoned);
                [abandoned, (self.background_asked_at + BACKGROUND_POLL, Timeout::ListBackground)]
                    .into_iter()
                    .min_by_key(|(at, _)| *at)
            }
        }
    }

    /// The time at which [`Self::tick`] next has something to do.
    pub fn due(&self) -> Option<Instant> {
        self.timeout().map(|(at, _)| at)
    }

    pub fn tick(&mut self) {
        let Some((_, timeout)) = self.timeout().filter(|(at, _)| *at <= self.now) else { return };
        let (agent, silence) =
            (&self.setup.agent.name, humantime::format_duration(self.setup.timing.stall));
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
            Timeout::Stalled => {
                let ending = stalled(format!(
                    "The turn stalled: {agent} showed no sign of work for {silence}, so it was ended."
                ));
                self.end_run(ending, false);
            }
            Timeout::Abandoned => {
                let ending = stalled(format!(
                    "{agent} and what it left running were ended after {silence} without a turn."
                ));
                self.end_run(ending, true);
            }
            Timeout::Idle => self.retire(),
            Timeout::ListBackground => self.list_background(),
        }
    }

    /// Restarts the count of silence, because the agent's lines wait unread.
    pub fn excuse_silence(&mut self) {
        self.last_work = self.now;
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
            run.background.as_ref().is_some_and(Vec::is_empty) && run.jobs.is_empty();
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
