//! The entries that are held in memory, indexed by the frame that last changed each.

mod body;
mod message;
mod part;
mod splice;

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Bound::{Excluded, Unbounded},
};

use atlas_protocol::{Entry, Patch, Seq, TurnId};
pub use body::{Body, Card};
pub use message::StreamedMessage;
pub use part::Part;

const NOW: Seq = Seq(u64::MAX);

/// The most new entries that a viewer is sent. If it lacks more, it gets only the `LATEST`, and pages
/// for the others.
const MOST_NEW: usize = 100;
const LATEST: usize = 40;

/// An entry in memory, with what is needed to tell a viewer how it has changed.
struct LiveEntry {
    body: Body,
    turn: Option<TurnId>,
    /// The frame that gave it this body, and the last that changed it.
    put: Seq,
    changed: Seq,
}

impl LiveEntry {
    fn entry(&mut self, id: Seq, seq: Seq) -> Entry {
        Entry { id, html: self.body.html(id, self.turn, seq) }
    }
}

/// The entries after the last checkpoint that was forgotten, from which patches are made.
#[derive(Default)]
pub struct LiveEntries {
    entries: BTreeMap<Seq, LiveEntry>,
    /// The frame that last changed an entry, and its id.
    changes: BTreeSet<(Seq, Seq)>,
}

impl LiveEntries {
    pub fn add(&mut self, id: Seq, turn: Option<TurnId>, body: Body) {
        self.entries.insert(id, LiveEntry { body, turn, put: id, changed: id });
        self.changes.insert((id, id));
    }

    pub fn replace(&mut self, id: Seq, seq: Seq, body: Body) {
        if let Some(live) = self.entries.get_mut(&id) {
            (live.body, live.put) = (body, seq);
            self.change(id, seq, |_| true);
        }
    }

    pub fn body(&self, id: Seq) -> Option<&Body> {
        self.entries.get(&id).map(|live| &live.body)
    }

    /// Changes an entry in place. `change` returns whether it changed anything.
    pub fn change(&mut self, id: Seq, seq: Seq, change: impl FnOnce(&mut Body) -> bool) {
        if let Some(LiveEntry { body, changed, .. }) = self.entries.get_mut(&id)
            && change(body)
        {
            self.changes.remove(&(*changed, id));
            self.changes.insert((seq, id));
            *changed = seq;
        }
    }

    pub fn patches_since(&mut self, cursor: Seq) -> Vec<Patch> {
        let changed = self.changes.range((cursor.next(), Seq(0))..);
        let mut changed: Vec<_> = changed.map(|(_, id)| *id).collect();
        changed.sort_unstable();
        let (known, new) = changed.split_at(changed.partition_point(|id| *id <= cursor));
        let mut patches = self.patches(known, cursor);
        let left_out = if new.len() > MOST_NEW { new.len() - LATEST } else { 0 };
        patches.extend((left_out > 0).then_some(Patch::Gap));
        patches.extend(self.patches(&new[left_out..], cursor));
        patches
    }

    fn patches(&mut self, ids: &[Seq], cursor: Seq) -> Vec<Patch> {
        let mut patches = Vec::new();
        for &id in ids {
            let Some(live) = self.entries.get_mut(&id) else { continue };
            match &mut live.body {
                Body::Message(message) if live.put <= cursor => {
                    patches.extend(message.patch(id, cursor))
                }
                Body::Call(parts) | Body::Subagent(parts) if live.put <= cursor => patches
                    .extend((0..).zip(parts).filter_map(|(n, part)| part.patch(id, n, cursor))),
                _ => patches.push(Patch::Put(live.entry(id, NOW))),
            }
        }
        patches
    }

    pub fn before(&mut self, before: Seq, limit: usize, cursor: Seq) -> Vec<Entry> {
        let newest_first = self.entries.range_mut(..before).rev().take(limit);
        let mut entries: Vec<_> = newest_first.map(|(id, live)| live.entry(*id, cursor)).collect();
        entries.reverse();
        entries
    }

    pub fn after(&mut self, after: Seq, limit: usize, cursor: Seq) -> Vec<Entry> {
        let later = self.entries.range_mut((Excluded(after), Unbounded)).take(limit);
        later.map(|(id, live)| live.entry(*id, cursor)).collect()
    }

    /// The entries with an id above `after` and up to `up_to`, and the frames that changed them.
    pub fn between(&mut self, after: Seq, up_to: Seq) -> Vec<(Entry, Seq)> {
        let later = self.entries.range_mut((Excluded(after), Unbounded));
        let between = later.take_while(|(id, _)| **id <= up_to);
        between.map(|(id, live)| (live.entry(*id, NOW), live.changed)).collect()
    }

    /// Drops the entries up to a checkpoint, all of which were also last changed by then.
    pub fn forget(&mut self, checkpoint: Seq) {
        self.entries = self.entries.split_off(&checkpoint.next());
        self.changes = self.changes.split_off(&(checkpoint.next(), Seq(0)));
    }
}
