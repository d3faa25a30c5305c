//! What a fault may be blamed for.

use std::time::Duration;

use atlas_protocol::Note;

use super::Case;
use crate::soak::history::{Fault, Harm, Harm::*, History, Span, Victim};
use crate::soak::site::LEASE;

impl History {
    pub(super) fn is_calm(&self, span: Span) -> bool {
        !self.bursts.iter().any(|burst| burst.meets(span))
    }

    /// What happens in a burst may take effect until the recovery from it.
    pub(super) fn with_aftermath(&self, span: Span) -> Span {
        let bursts = self.bursts.iter().filter(|burst| burst.meets(span));
        Span { to: bursts.map(|burst| burst.to).fold(span.to, Duration::max), ..span }
    }
}

impl Case<'_> {
    fn faults(&self, harms: &[Harm]) -> impl Iterator<Item = &Fault> {
        let hits = |fault: &&Fault| match &fault.victim {
            Victim::Everyone => true,
            Victim::Host(host) => *host == self.record.host,
            Victim::Run(folder) => *folder == self.record.folder,
        };
        self.history.faults.iter().filter(|fault| harms.contains(&fault.harm)).filter(hits)
    }

    pub(super) fn suffered(&self, harms: &[Harm], turn: Span) -> bool {
        self.faults(harms).any(|fault| self.history.with_aftermath(fault.span).meets(turn))
    }

    /// A killed process is to blame for the end of one run only.
    pub(super) fn lost_run_to(&self, harms: &[Harm], turn: Span) -> bool {
        self.faults(harms).any(|Fault { span, .. }| {
            let mut between =
                self.frames.iter().filter(|it| span.from < it.time && it.time < turn.from);
            self.history.with_aftermath(*span).meets(turn)
                && !between.any(|frame| matches!(frame.note(), Some(Note::RunEnded { .. })))
        })
    }

    pub(super) fn saw_restart(&self, turn: Span) -> bool {
        let mut restarts = self.faults(&[ServerKilled, ServerTerminated]);
        // The new server stores a turn's end before it listens.
        restarts
            .any(|Fault { span, .. }| turn.from < span.from && (span.from + span.to) / 2 < turn.to)
    }

    /// A keeper gives up between four and five sixths of the lease after its renewals stop. One
    /// more sixth is allowed for reconnecting, and outages less than a renewal apart count as one.
    pub(super) fn may_have_lost_lease(&self, turn: Span) -> bool {
        let away = [ServerKilled, ServerTerminated, ServerFrozen, KeeperFrozen];
        let harms = [&away[..], &[DatabaseCut, DatabaseBlackHole, DatabaseRestarted]].concat();
        let mut spans: Vec<_> = self.faults(&harms).map(|fault| fault.span).collect();
        spans.sort_by_key(|span| span.from);
        spans.dedup_by(|next, outage| {
            let joins = next.from < outage.to + LEASE / 6;
            if joins {
                outage.to = outage.to.max(next.to);
            }
            joins
        });
        let lapses =
            spans.into_iter().map(|outage| Span { from: outage.from + LEASE / 2, ..outage });
        let mut lapses = lapses.filter(|lapse| lapse.from <= lapse.to);
        lapses.any(|lapse| self.history.with_aftermath(lapse).meets(turn))
    }
}
