//! What the page may say about Stop, given its own attempts, their replies and the feed.

use atlas_protocol::{ConversationId, Status, StopOutcome, Stopped, TurnId};

/// The Stops that this page has asked for. Each concerns one turn, and never another.
#[derive(Default)]
pub struct Stops(Vec<Attempt>);

struct Attempt {
    conversation: ConversationId,
    turn: TurnId,
    phase: Phase,
    /// The turn that had started last when Stop was pressed.
    latest: Option<TurnId>,
    /// Whether the feed has shown the turn's end.
    ended: bool,
    /// Whether the person has gone on to other things, so that only a warning is worth saying.
    quiet: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Asked,
    Unconfirmed,
    Aborted,
    /// The turn was over, and this newer one was running.
    Overtaken(TurnId),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StopView {
    /// The turn that the Stop button names. Without one there is no button.
    pub target: Option<TurnId>,
    /// Whether that turn is being stopped, from here or from elsewhere.
    pub stopping: bool,
    pub notice: Option<Notice>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notice {
    MayStillRun,
    NewerTurnRuns,
    /// A confirmation, for where the transcript has none: the turn never started, or the feed is
    /// behind.
    Stopped,
}

impl Attempt {
    fn is_pending(&self) -> bool {
        matches!(self.phase, Phase::Asked | Phase::Unconfirmed)
    }
}

impl Stops {
    /// Notes a Stop of this turn. It gives false if one is pending already.
    pub fn ask(
        &mut self,
        conversation: ConversationId,
        turn: TurnId,
        status: &Status,
        quiet: bool,
    ) -> bool {
        if self.is_pending(turn) {
            return false;
        }
        let latest = status.latest.map(|latest| latest.id);
        self.0.push(Attempt {
            conversation,
            turn,
            phase: Phase::Asked,
            latest,
            ended: false,
            quiet,
        });
        true
    }

    pub fn is_pending(&self, turn: TurnId) -> bool {
        self.0.iter().any(|attempt| attempt.turn == turn && attempt.is_pending())
    }

    /// Notes the reply to a Stop. `None` stands for a reply that never came or could not be read.
    pub fn answer(&mut self, turn: TurnId, reply: Option<Stopped>) {
        self.0.retain_mut(|attempt| {
            if attempt.turn != turn || !attempt.is_pending() {
                return true;
            }
            let Stopped { outcome, running } =
                reply.unwrap_or(Stopped { outcome: StopOutcome::Unconfirmed, running: None });
            let newer =
                running.filter(|&running| running != turn && Some(running) != attempt.latest);
            attempt.phase = match (outcome, newer) {
                (StopOutcome::Unconfirmed, _) if attempt.ended => return false,
                (StopOutcome::Unconfirmed, _) => Phase::Unconfirmed,
                (_, Some(newer)) => Phase::Overtaken(newer),
                (StopOutcome::Aborted, None) => Phase::Aborted,
                (StopOutcome::NotFound, None) => return false,
            };
            true
        });
    }

    /// Drops each attempt that the feed has made pointless.
    pub fn observe(&mut self, conversation: ConversationId, status: &Status) {
        let latest = status.latest.map(|latest| latest.id);
        let running = status.running().is_some();
        self.0.retain_mut(|attempt| {
            if attempt.conversation != conversation {
                return true;
            }
            let is_latest = latest == Some(attempt.turn);
            attempt.ended |=
                if is_latest { !running } else { attempt.latest == Some(attempt.turn) }
                    || status.withdrawn.iter().any(|withdrawn| withdrawn.id == attempt.turn);
            match attempt.phase {
                Phase::Asked => true,
                Phase::Unconfirmed => !attempt.ended,
                Phase::Aborted if is_latest => running,
                Phase::Overtaken(newer) if latest == Some(newer) => running,
                Phase::Aborted | Phase::Overtaken(_) => is_latest || latest == attempt.latest,
            }
        });
    }

    /// Silences earlier outcomes, once the person has sent a prompt or pressed Stop again.
    pub fn move_on(&mut self, conversation: ConversationId) {
        for attempt in self.0.iter_mut().filter(|attempt| attempt.conversation == conversation) {
            attempt.quiet = true;
        }
    }

    /// The button and the notice to show. `sent` is the first prompt from this page that the feed
    /// has not shown yet.
    pub fn shown(
        &self,
        conversation: ConversationId,
        status: &Status,
        sent: Option<TurnId>,
    ) -> StopView {
        let attempts = || self.0.iter().filter(|attempt| attempt.conversation == conversation);
        let is_over =
            |turn| attempts().any(|attempt| attempt.turn == turn && !attempt.is_pending());
        let newer = attempts().filter_map(|attempt| match attempt.phase {
            Phase::Overtaken(newer) => Some(newer),
            _ => None,
        });
        let unseen = attempts().filter(|a| a.is_pending() && !a.ended).map(|attempt| attempt.turn);
        let candidates = status.running().into_iter().chain(newer).chain(status.due());
        let target = candidates.chain(sent).chain(unseen).find(|&turn| !is_over(turn));

        let says = |phase| attempts().any(|attempt| attempt.phase == phase && !attempt.quiet);
        let notice = match target {
            _ if attempts().any(|a| a.phase == Phase::Unconfirmed) => Some(Notice::MayStillRun),
            Some(target) => says(Phase::Overtaken(target)).then_some(Notice::NewerTurnRuns),
            None => says(Phase::Aborted).then_some(Notice::Stopped),
        };
        let is_marked = status.stopping && target == status.running();
        StopView {
            target,
            stopping: target.is_some_and(|t| is_marked || self.is_pending(t)),
            notice,
        }
    }
}

#[cfg(test)]
mod tests;
