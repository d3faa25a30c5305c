//! Shows notices, replaces them by their keys, and ends those that are pending.

use atlas_protocol::Seq;

use super::Transcript;
use crate::{
    parse::{Notice, RETRY_KEY},
    patches::Card,
};

impl Transcript {
    pub(super) fn notice(&mut self, mut notice: Notice) {
        let seq = self.seq;
        // A retry after more work belongs below that.
        if notice.pending
            && notice.key.as_deref() == Some(RETRY_KEY)
            && self.pending_retry().is_none()
        {
            self.open.keys.remove(RETRY_KEY);
        }
        let id = notice.key.take().map_or(seq, |key| *self.open.keys.entry(key).or_insert(seq));
        notice.pending &= self.parser.in_turn();
        self.put(id, self.renderer.notice(seq, &notice));
        self.open.notices.remove(&id);
        if notice.pending {
            self.open.notices.insert(id, (seq, notice));
        }
    }

    fn pending_retry(&self) -> Option<Seq> {
        self.open.keys.get(RETRY_KEY).copied().filter(|id| self.open.notices.contains_key(id))
    }

    /// Takes in that the model answers again, which not every agent says.
    pub(super) fn end_retry(&mut self) {
        if let Some(id) = self.pending_retry() {
            self.end_notice(id);
        }
    }

    fn end_notice(&mut self, id: Seq) {
        if let Some((seq, notice)) = self.open.notices.remove(&id) {
            self.put(id, self.renderer.notice(seq, &Notice { pending: false, ..notice }));
        }
    }

    /// Ends the pending notices. The ending of a turn that `has_failed` gives its last retry's cause.
    pub(super) fn close_notices(&mut self, has_failed: bool) {
        while let Some(&id) = self.open.notices.keys().next() {
            self.end_notice(id);
        }
        if let Some(id) = self.open.keys.remove(RETRY_KEY).filter(|_| has_failed) {
            self.put(id, Card::blank());
        }
    }
}
