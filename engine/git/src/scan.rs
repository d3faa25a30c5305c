//! Finds the files that differ from the index, and chooses those that a snapshot can afford.

use std::{
    fs::{self, File, Metadata},
    os::unix::fs::MetadataExt,
    path::Path,
};

use crate::{
    omitted::{Omitted, Reason},
    program::records,
    repository::Repository,
};

const FILE_BYTES: u64 = 8 << 20;
const UNTRACKED_FILES: u64 = 10_000;
const UNTRACKED_BYTES: u64 = 64 << 20;

/// The `git status` command, with every flag that the user's config could otherwise decide.
pub const STATUS: &str = "status --porcelain=v2 -z --no-renames --untracked-files=all \
    --ignored=matching --ignore-submodules=none --no-branch";

/// A line of the output of [`STATUS`].
pub struct Entry<'a> {
    pub path: &'a [u8],
    /// The line's kind: `?` for untracked, `!` for ignored, `u` for unmerged and `1` for any other.
    pub kind: u8,
    only_staged: bool,
    may_be_gone: bool,
    /// Whether a submodule has modified files, and untracked ones.
    inside: [bool; 2],
}

pub fn entries(status: &[u8]) -> impl Iterator<Item = Entry<'_>> {
    records(status).filter_map(|record| {
        let (kind, has) = (record[0], |at: usize, byte| record.get(at) == Some(&byte));
        let fields = match kind {
            b'?' | b'!' => 1,
            b'1' => 8,
            b'u' => 10,
            _ => return None,
        };
        let path = record.splitn(fields + 1, |byte| *byte == b' ').last()?;
        let inside = [(7, b'M'), (8, b'U')].map(|(at, byte)| fields > 1 && has(at, byte));
        let only_staged = kind == b'1' && has(3, b'.');
        let may_be_gone = kind == b'u' || kind == b'1' && has(3, b'D');
        Some(Entry { path, kind, only_staged, may_be_gone, inside })
    })
}

#[derive(Default)]
pub struct Scan {
    /// The paths to bring up to date in the index, deleted ones included.
    pub changed: Vec<Vec<u8>>,
    /// The changed paths that are plain files, each with whether only its owner may use it.
    pub plain: Vec<(Vec<u8>, bool)>,
    /// The paths that were deleted along with a folder in whose place there is now a symlink.
    pub displaced: Vec<Vec<u8>>,
    pub untracked: Vec<Vec<u8>>,
    pub omitted: Omitted,
}

struct Found<'a> {
    path: &'a [u8],
    tracked: bool,
    metadata: Option<Metadata>,
}

pub fn stamp(metadata: &Metadata) -> u64 {
    let time = metadata.mtime().wrapping_mul(1_000_000_000).wrapping_add(metadata.mtime_nsec());
    time.cast_unsigned() ^ metadata.len().rotate_left(32)
}

impl Repository {
    /// Reads the output of [`STATUS`], and looks at the files that it names.
    pub fn scan(&self, status: &[u8]) -> Scan {
        let (mut scan, mut tracked, mut new) = (Scan::default(), Vec::new(), Vec::new());
        for entry in entries(status).filter(|one| !one.only_staged && !self.is_private(one.path)) {
            let (path, is_new) = (entry.path, entry.kind == b'?');
            if entry.kind == b'!' || path.ends_with(b"/") {
                let reason = if is_new { Reason::Repository } else { Reason::Ignored };
                scan.omitted.add(path, reason, false, 0);
                continue;
            }
            if entry.may_be_gone && self.on_disk(path).ancestors().skip(1).any(Path::is_symlink) {
                scan.displaced.push(path.into());
                continue;
            }
            if let [modified, untracked] = entry.inside.map(u64::from)
                && modified + untracked > 0
            {
                let folder = [path, b"/"].concat();
                scan.omitted.add(&folder, Reason::Submodule, true, modified * 2 + untracked);
            }
            scan.untracked.extend(is_new.then(|| path.into()));
            match fs::symlink_metadata(self.on_disk(path)).ok() {
                Some(large) if large.is_file() && large.len() > FILE_BYTES => {
                    scan.omitted.add(path, Reason::Large, !is_new, stamp(&large));
                }
                metadata if is_new => new.push(Found { path, tracked: false, metadata }),
                metadata => tracked.push(Found { path, tracked: true, metadata }),
            }
        }
        trim_untracked(&mut new, self.prefix.len(), &mut scan.omitted);
        for Found { path, tracked, metadata } in tracked.into_iter().chain(new) {
            match metadata {
                Some(file) if file.is_file() && File::open(self.on_disk(path)).is_ok() => {
                    scan.plain.push((path.into(), file.mode() & 0o077 == 0));
                }
                Some(other) if !other.is_dir() && !other.is_symlink() => {
                    scan.omitted.add(path, Reason::Unreadable, tracked, stamp(&other));
                    continue;
                }
                _ => {}
            }
            scan.changed.push(path.into());
        }
        scan
    }
}

/// How much of the allowance for untracked files these take, by number and by size.
fn weigh(files: &[Found]) -> [u64; 2] {
    let bytes: u64 = files.iter().flat_map(|file| &file.metadata).map(Metadata::len).sum();
    [files.len() as u64 * UNTRACKED_BYTES / UNTRACKED_FILES, bytes]
}

/// The sorted files by the entry that holds them in the folder whose path is `depth` bytes long.
fn groups<'a, 'b>(files: &'a [Found<'b>], depth: usize) -> Vec<(&'b [u8], &'a [Found<'b>])> {
    let name = |file: &Found<'b>| {
        let slash = file.path.iter().skip(depth).position(|byte| *byte == b'/');
        slash.map_or(file.path, |at| &file.path[..=depth + at])
    };
    files.chunk_by(|a, b| name(a) == name(b)).map(|group| (name(&group[0]), group)).collect()
}

/// Omits the heaviest folders until the rest fits, so that a `node_modules` that nobody ignored
/// does not cost the few files beside it their snapshot.
fn trim_untracked(files: &mut Vec<Found>, depth: usize, omitted: &mut Omitted) {
    files.sort_by_key(|file| file.path);
    for measure in 0..2 {
        let weight = |files: &[Found]| weigh(files)[measure];
        while let mut total = weight(files)
            && total > UNTRACKED_BYTES
        {
            let mut heaviest = groups(files, depth);
            heaviest.sort_by_cached_key(|(_, group)| weight(group));
            while total > UNTRACKED_BYTES
                && let Some((mut name, mut group)) = heaviest.pop()
            {
                while name.ends_with(b"/")
                    && let most = weight(group) * 9 / 10
                    && let Some(inner) =
                        groups(group, name.len()).into_iter().find(|(_, part)| weight(part) > most)
                {
                    (name, group) = inner;
                }
                let stamps = group.iter().flat_map(|file| &file.metadata).map(stamp);
                omitted.add(name, Reason::TooManyFiles, false, stamps.fold(0, u64::wrapping_add));
                total -= weight(group);
            }
            files.retain(|file| omitted.hides(file.path).is_none());
        }
    }
}
