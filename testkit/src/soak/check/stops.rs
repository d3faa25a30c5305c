//! Each Stop told the truth, and each stopped turn was meant.

use std::time::Duration;

use atlas_protocol::{StopOutcome::*, TurnState};

use super::Case;
use crate::NOT_FOUND;
use crate::soak::history::{Aim, Prompt, Span, Stop};
use crate::soak::verdict::{Promise, Verdict};

impl Case<'_> {
    pub(super) fn check_stops(&self, verdict: &mut Verdict) {
        for stop in &self.record.stops {
            let how = || self.about(stop.turn, format!("{stop:?}"));
            if self.history.is_calm(stop.span) {
                verdict.require(stop.is_confirmed(), Promise::NoFalseAlarm, how);
            }
            if stop.is_confirmed() {
                verdict.require(self.was_true(stop), Promise::StopNeverLies, how);
            }
        }
    }

    fn was_true(&self, stop: &Stop) -> bool {
        let Some(turn) = self.carrier(stop.turn) else { return false };
        let (state, ran) = (self.states.get(&turn), self.ran.get(&turn));
        let stopped = state == Some(&TurnState::Stopped);
        if stop.aim == Aim::Foreign {
            return stop.reply == Some(NOT_FOUND);
        }
        if stop.reply.is_some_and(|reply| reply.outcome == NotFound) {
            return !stopped && ran.is_some_and(|ran| ran.span.to <= stop.span.to);
        }
        let ceased = stop.traces.were_final(&self.record.folder)
            && self.deliveries(stop.turn).iter().all(|received| received.at <= stop.span.to);
        // A cut-off host stops its own turn, and may lose its lease before it can store that.
        let expired = ran.is_some_and(|ran| {
            ran.ending.state == TurnState::Interrupted && self.may_have_lost_lease(ran.span)
        });
        // Where the turn has ended by itself, a Stop that names none ends what it left running.
        let too_late =
            stop.aim == Aim::Unnamed && ran.is_some_and(|ran| ran.span.to <= stop.span.to);
        ceased && (stopped || expired || too_late)
    }

    pub(super) fn check_who_stopped(&self, prompt: &Prompt, verdict: &mut Verdict) {
        let (turn, settled) = (prompt.script.turn, prompt.settled);
        let life = Span { from: prompt.sent, to: settled.map_or(Duration::MAX, |(at, _)| at) };
        // A request whose outcome is not known may still be on its way.
        let reach = |stop: &Stop| {
            if stop.is_confirmed() { stop.span } else { self.history.with_aftermath(stop.span) }
        };
        let near = || self.record.stops.iter().filter(|stop| reach(stop).meets(life));
        let named = |stop: &Stop| stop.aim == Aim::Named && stop.turn == turn;
        // A Stop also withdraws the prompts that wait behind its turn.
        let waited = !self.ran.contains_key(&turn);
        let meant = self.record.stops.iter().any(named)
            || near().any(|stop| stop.aim == Aim::Unnamed || stop.aim == Aim::Named && waited)
            || self.record.takeovers.iter().any(|(by, span)| *by != turn && span.meets(life));
        let promise =
            if near().next().is_some() { Promise::StopNeverLies } else { Promise::ServerOwnsTurn };
        let how =
            || self.about(turn, format!("no Stop meant it: {:?}", near().collect::<Vec<_>>()));
        verdict.require(meant, promise, how);
    }
}
