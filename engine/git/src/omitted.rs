//! What was on disk at a snapshot, and is not in it.
//!
//! Without this list, a file that stops being ignored would look new, and an undo would delete it.

use std::collections::BTreeMap;

use Reason::*;

use crate::program::records;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Ignored,
    Large,
    /// One of too many untracked files, or a folder of them.
    TooManyFiles,
    Unreadable,
    Repository,
    /// A submodule with uncommitted changes.
    Submodule,
    /// An untracked file for its owner alone. Only snapshots from version 0.1.0 leave one out.
    Private,
}

/// The reasons, each at the index under which it is stored.
const REASONS: [Reason; 7] =
    [Ignored, Large, TooManyFiles, Unreadable, Repository, Submodule, Private];

impl Reason {
    pub fn remark(self) -> &'static str {
        match self {
            Ignored => "Ignored by git",
            Large => "Too large to compare",
            TooManyFiles => "Too many new files to compare",
            Unreadable => "Cannot be read",
            Repository => "A repository of its own",
            Submodule => "Changes inside the submodule are not compared",
            Private => "Not compared, because only its owner may read it",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Omission {
    pub reason: Reason,
    pub tracked: bool,
    /// A number that differs when the path has changed, as far as sizes and times tell.
    pub stamp: u64,
}

/// The omissions, by path. A folder's ends in `/`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Omitted(pub BTreeMap<Vec<u8>, Omission>);

impl Omitted {
    pub fn add(&mut self, path: &[u8], reason: Reason, tracked: bool, stamp: u64) {
        self.0.insert(path.into(), Omission { reason, tracked, stamp });
    }

    /// Why the snapshot cannot say whether this path existed, if it cannot.
    pub fn hides(&self, path: &[u8]) -> Option<Reason> {
        let folders = (1..=path.len()).filter(|end| path[end - 1] == b'/');
        folders.chain([path.len()]).find_map(|end| Some(self.0.get(&path[..end])?.reason))
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let record = |(path, one): (&Vec<u8>, &Omission)| {
            let head = format!("{}{}{:016x}", one.reason as u8, u8::from(one.tracked), one.stamp);
            [head.as_bytes(), path, b"\0"].concat()
        };
        self.0.iter().flat_map(record).collect()
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        let read = |record: &[u8]| {
            let (head, path) = record.split_at_checked(18)?;
            let reason = *REASONS.get(usize::from(head[0].checked_sub(b'0')?))?;
            let stamp = u64::from_str_radix(str::from_utf8(&head[2..]).ok()?, 16).ok()?;
            Some((path.into(), Omission { reason, tracked: head[1] == b'1', stamp }))
        };
        Self(records(bytes).filter_map(read).collect())
    }
}

#[test]
fn each_reason_is_read_back_as_itself() {
    let mut omitted = Omitted::default();
    for (reason, number) in REASONS.into_iter().zip(0..) {
        omitted.add(&[b'a' + number, b'\n', 0xff], reason, number % 2 == 0, u64::MAX >> number);
    }
    assert_eq!(Omitted::from_bytes(&omitted.to_bytes()), omitted);
}
