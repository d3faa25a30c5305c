//! Each prompt ran at most once, and each turn ended for a reason.

use std::collections::HashSet;
use std::time::Duration;

use atlas_protocol::{Source, TurnId, TurnState::*};

use super::{Case, Ran};
use crate::soak::database::REFUSED_TITLE;
use crate::soak::history::{Harm::*, Prompt};
use crate::soak::site::STALL;
use crate::soak::verdict::{Promise, Verdict};

impl Case<'_> {
    pub(super) fn check_turns(&self, verdict: &mut Verdict) {
        for prompt in &self.record.prompts {
            let turn = prompt.script.turn;
            let (state, ran) = (self.states.get(&turn).copied(), self.ran.get(&turn));
            let settled = state == Some(ran.map_or(Stopped, |ran| ran.ending.state));
            let how = || self.about(turn, "its row and its log show no common end".into());
            verdict.require(settled, Promise::EverythingSettles, how);

            let times = self.deliveries(turn).len();
            let due = usize::from(state == Some(Completed))..=usize::from(ran.is_some());
            let how = || self.about(turn, format!("agents read its prompt {times} times"));
            verdict.require(due.contains(&times), Promise::AtMostOnce, how);

            if state == Some(Stopped) {
                self.check_who_stopped(prompt, verdict);
            }
            if let Some(ran) = ran {
                self.check_ending(prompt, ran, verdict);
            }
        }
        let prompts = self.runs.iter().flatten().map(|received| &received.message);
        let prompts = prompts.filter(|message| message["method"] == "session/prompt");
        let sessions: HashSet<_> = prompts.map(|it| it["params"]["sessionId"].as_str()).collect();
        let how = || format!("{} went on in several sessions: {sessions:?}", self.record.id);
        verdict.require(sessions.len() <= 1, Promise::Outlives, how);
    }

    fn check_ending(&self, prompt: &Prompt, ran: &Ran, verdict: &mut Verdict) {
        let (Ran { span, ending }, turn) = (ran, prompt.script.turn);
        let explained = match ending.state {
            Completed => ending.stop_reason.as_deref() == Some("end_turn"),
            Failed if ran.says(REFUSED_TITLE) => prompt.script.refused,
            Failed if ran.says("exited with status 1") => prompt.script.crashes,
            Failed => {
                ran.says("killed by signal")
                    && self.lost_run_to(&[AgentKilled, AgentTerminated], *span)
            }
            Interrupted => {
                self.lost_run_to(&[KeeperKilled, KeeperTerminated], *span)
                    || self.may_have_lost_lease(*span)
                    // The server killed the run for a cause, and was ended before it stored that.
                    || (prompt.script.refused || self.longest_silence(turn) >= STALL)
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

        if let Some((_, traces)) = prompt.settled.filter(|_| ending.state != Completed) {
            let promise =
                if ending.state == Stopped { Promise::StopNeverLies } else { Promise::AtMostOnce };
            let how = || self.about(turn, "its tool went on after its end".into());
            verdict.require(traces.were_final(turn, &self.record.folder), promise, how);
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
