//! Each prompt ran at most once, and each turn ended for a reason.

use std::collections::HashSet;
use std::time::Duration;

use atlas_protocol::{Source, TurnId, TurnState::*};

use super::{Case, Ran};
use crate::Logged;
use crate::soak::database::REFUSED_TITLE;
use crate::soak::history::{Harm::*, Prompt, Span};
use crate::soak::scripts::Script;
use crate::soak::site::STALL;
use crate::soak::verdict::{Promise, Verdict};

impl Case<'_> {
    pub(super) fn check_turns(&self, verdict: &mut Verdict) {
        for prompt in &self.record.prompts {
            let turn = prompt.script.turn;
            let (state, ran) = (self.states.get(&turn).copied(), self.ran.get(&turn));
            let unstarted =
                if prompt.script.steers && state == Some(Steered) { Steered } else { Stopped };
            let settled = state == Some(ran.map_or(unstarted, |ran| ran.ending.state));
            let how = || self.about(turn, "its row and its log show no common end".into());
            verdict.require(settled, Promise::EverythingSettles, how);

            if prompt.script.steers {
                self.check_steering(turn, verdict);
            } else {
                let times = self.deliveries(turn).len();
                let due = usize::from(state == Some(Completed))..=usize::from(ran.is_some());
                let how = || self.about(turn, format!("agents read its prompt {times} times"));
                verdict.require(due.contains(&times), Promise::AtMostOnce, how);
            }

            if state == Some(Stopped) {
                self.check_who_stopped(prompt, verdict);
            }
            if let Some(ran) = ran {
                self.check_ending(turn, &prompt.script, ran, verdict);
                self.check_tool(prompt, ran, verdict);
            }
        }
        self.check_own_turns(verdict);
        let prompts = self.runs.iter().flatten().map(|received| &received.message);
        let prompts = prompts.filter(|message| message["method"] == "session/prompt");
        let sessions: HashSet<_> = prompts.map(|it| it["params"]["sessionId"].as_str()).collect();
        let how = || format!("{} went on in several sessions: {sessions:?}", self.record.id);
        verdict.require(sessions.len() <= 1, Promise::Outlives, how);
    }

    /// An agent may decline a steering prompt and read it again, so this goes by what it said.
    fn check_steering(&self, prompt: TurnId, verdict: &mut Verdict) {
        let echo = format!("echo: {prompt}\n\n");
        let says_it = |it: &&Logged| it.json()["params"]["update"]["content"]["text"] == echo;
        let times = self.frames.iter().filter(says_it).count();
        let carrier = self.carrier(prompt);
        let is_due = carrier.is_none_or(|turn| self.states.get(&turn) == Some(&Completed));
        let how =
            || self.about(prompt, format!("agents acted on it {times} times, in {carrier:?}"));
        verdict.require((usize::from(is_due)..=1).contains(&times), Promise::AtMostOnce, how);
    }

    /// An agent's own work has a turn, and no other turn lacks a prompt.
    fn check_own_turns(&self, verdict: &mut Verdict) {
        let script =
            |turn| self.record.prompts.iter().map(|it| &it.script).find(|it| it.turn == turn);
        let mut turns: Vec<_> = self.ran.iter().collect();
        turns.sort_by_key(|(_, ran)| ran.first_frame);
        for (index, &(&turn, ran)) in turns.iter().enumerate() {
            let Some(own) = script(turn) else {
                let cause = index.checked_sub(1).and_then(|before| script(*turns[before].0));
                let cause = cause.filter(|script| script.goes_on);
                let how = || self.about(turn, "nothing began it".into());
                verdict.require(cause.is_some(), Promise::AtMostOnce, how);
                cause.inspect(|script| self.check_ending(turn, script, ran, verdict));
                continue;
            };
            let soon = Span { to: ran.span.to + STALL, ..ran.span };
            if own.goes_on && ran.ending.state == Completed && self.history.is_calm(soon) {
                let is_followed =
                    turns.get(index + 1).is_some_and(|(next, _)| script(**next).is_none());
                let how = || self.about(turn, "the work that followed it had no turn".into());
                verdict.require(is_followed, Promise::StopNeverLies, how);
            }
        }
    }

    fn check_ending(&self, turn: TurnId, script: &Script, ran: &Ran, verdict: &mut Verdict) {
        let Ran { span, ending, .. } = ran;
        let explained = match ending.state {
            Completed => ending.stop_reason.as_deref() == Some("end_turn"),
            Failed if ran.says(REFUSED_TITLE) => script.refused,
            Failed if ran.says("exited with status 1") => script.crashes,
            Failed => {
                ran.says("killed by signal")
                    && self.lost_run_to(&[AgentKilled, AgentTerminated], *span)
            }
            Interrupted => {
                self.lost_run_to(&[KeeperKilled, KeeperTerminated], *span)
                    || self.may_have_lost_lease(*span)
                    // The server killed the run for a cause, and was ended before it stored that.
                    || (script.refused || self.longest_silence(turn) >= STALL)
                        && self.suffered(&[ServerKilled, ServerTerminated], *span)
            }
            Stalled => self.longest_silence(turn) >= STALL && !self.logged_title(turn),
            Stopped | Queued | Running | Steered => true,
        };
        let promise = match ending.state {
            Stalled => Promise::EverythingSettles,
            _ if self.suffered(&[ServerKilled, ServerTerminated], *span) => Promise::Outlives,
            _ => Promise::ServerOwnsTurn,
        };
        verdict.require(explained, promise, || self.about(turn, format!("{span:?} {ending:?}")));
    }

    fn check_tool(&self, prompt: &Prompt, Ran { ending, .. }: &Ran, verdict: &mut Verdict) {
        if let Some((_, traces)) = prompt.settled.filter(|_| ending.state != Completed) {
            let promise =
                if ending.state == Stopped { Promise::StopNeverLies } else { Promise::AtMostOnce };
            let how = || self.about(prompt.script.turn, "its tool went on after its end".into());
            verdict.require(traces.were_final(&self.record.folder), promise, how);
        }
    }

    /// The only title that a script gives is the one that must fail its turn.
    fn logged_title(&self, turn: TurnId) -> bool {
        let mut frames = self.frames.iter().filter(|frame| frame.turn == Some(turn));
        frames.any(|frame| frame.json()["params"]["update"]["title"] == REFUSED_TITLE)
    }

    /// Frames are stamped in whole milliseconds, a moment after the stall time-out's clock is read.
    fn longest_silence(&self, turn: TurnId) -> Duration {
        let frames = self.frames.iter().filter(|frame| frame.turn == Some(turn));
        let times: Vec<_> =
            frames.filter(|it| it.from != Source::Client).map(|it| it.time).collect();
        let gaps = times.windows(2).map(|pair| pair[1].saturating_sub(pair[0]));
        gaps.max().unwrap_or_default() + STALL / 10
    }
}
