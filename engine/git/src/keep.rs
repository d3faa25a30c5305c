//! Copies into a store the borrowed objects that `git gc` could take from its snapshots.
//!
//! Git writes no object that the repository has, even one that nothing there refers to any more.
//! Each copy comes with the trees above it, so a sweep finds it without the repository.

use std::{
    collections::BTreeSet,
    ffi::OsString,
    fs,
    os::unix::ffi::OsStringExt,
    path::{Path, PathBuf},
};

use atlas_model::{Result, workdir::Snapshot};

use crate::{
    compare::{SUBMODULE, TreeEntry, raw_record},
    disk::on_disk,
    objects::{COPIED_HEAD, ObjectStore, ensure_file},
    program::{Git, literal},
    repository::bytes,
    sweep::{BLOCK, path_of},
    workspace::Workspace,
};

/// The most that is copied at once. The largest files beyond it stay borrowed.
const COPIED_BYTES: u64 = 128 << 20;
/// The limits on copying what recent commits added: bytes, the listing's length, and commits.
const RECENT_BYTES: u64 = 8 << 20;
const RECENT_LISTING: u64 = 256 << 10;
const RECENT_COMMITS: &str = "rev-list --first-parent --parents --max-count=50";
/// The commits that nobody is expected to rewrite.
const SETTLED: [&str; 3] = ["--remotes=*/HEAD", "--remotes=*/main", "--remotes=*/master"];

/// The pathspecs of what may be copied. By default that is everything.
#[derive(Default)]
pub struct Paths(Vec<OsString>);

impl Paths {
    /// The folder `prefix` without Atlas's own files, which somebody may have staged or committed.
    pub fn new(root: &Path, prefix: &[u8], private: &[PathBuf]) -> Self {
        let inside = private.iter().filter_map(|own| own.strip_prefix(root).ok());
        let excluded = inside.map(|own| [&b":(exclude,literal)"[..], &bytes(own)].concat());
        let folder = (!prefix.is_empty()).then(|| literal(prefix));
        Self(folder.into_iter().chain(excluded).map(OsString::from_vec).collect())
    }
}

impl Workspace {
    pub fn paths(&self) -> Paths {
        Paths::new(&self.root, &self.prefix, &self.private)
    }

    /// Keeps what a first snapshot needs if commits are rewritten before it is compared.
    pub async fn keep_start(&self, snapshot: &Snapshot) -> Result<()> {
        let head = self.head().await?;
        self.store.keep_beyond(head.clone(), &snapshot.files, &self.paths()).await?;
        let Some(head) = head else { return Ok(()) };
        let (folder, marker) = (self.store.folder.clone(), self.store.folder.join(COPIED_HEAD));
        if on_disk(&folder, move || Ok(fs::read_to_string(marker).ok())).await?
            != Some(head.clone())
        {
            self.keep_recent(&head, &snapshot.files).await?;
            on_disk(folder.clone(), move || ensure_file(&folder, COPIED_HEAD, &head)).await?;
        }
        Ok(())
    }

    /// Keeps the files of the tree that come from recent commits, as far back as is cheap.
    async fn keep_recent(&self, head: &str, tree: &str) -> Result<()> {
        let commits = self.git(RECENT_COMMITS).args([head, "--not"]).args(SETTLED).arg("--");
        let commits = commits.line().await?;
        let parents: Vec<_> = commits.lines().map(|line| line.split(' ').nth(1)).collect();
        let mut depth = parents.len();
        while depth > 0 {
            let base = self.store.or_empty(parents[depth - 1].map(String::from)).await?;
            let git = self.store.differences(&base, tree, &self.paths());
            // A partial clone may lack the older trees.
            if let Ok((listing, true)) = git.first(RECENT_LISTING).await {
                let ids = sides(&listing).filter_map(|[_, new]| new);
                return self.store.copy(ids.collect(), RECENT_BYTES).await;
            }
            depth /= 2;
        }
        Ok(())
    }
}

impl ObjectStore {
    /// Keeps both sides of all that differs, which is what a changeset's review and undo read.
    pub async fn keep_differences(&self, old: &str, new: &str, paths: &Paths) -> Result<()> {
        let listing = self.differences(old, new, paths).output().await?;
        let ids = sides(&listing).flatten().flatten().chain([old.into(), new.into()]);
        self.copy(ids.collect(), COPIED_BYTES).await
    }

    /// Keeps what the tree has beyond that commit, or all of it if there is none.
    pub async fn keep_beyond(&self, base: Option<String>, tree: &str, paths: &Paths) -> Result<()> {
        let listing = self.differences(&self.or_empty(base).await?, tree, paths).output().await?;
        let ids = sides(&listing).filter_map(|[_, new]| new).chain([tree.into()]);
        self.copy(ids.collect(), COPIED_BYTES).await
    }

    /// The given commit, or else the empty tree.
    pub async fn or_empty(&self, commit: Option<String>) -> Result<String> {
        match commit {
            Some(commit) => Ok(commit),
            None => self.alone("mktree").line().await,
        }
    }

    fn differences(&self, old: &str, new: &str, paths: &Paths) -> Git {
        let git = self.attach(self.alone("diff-tree -r -t -z --raw --no-renames"));
        git.args([old, new, "--"]).args(&paths.0)
    }

    /// Copies borrowed objects, up to `room` bytes: the trees first, and then the smallest files.
    async fn copy(&self, mut ids: BTreeSet<String>, mut room: u64) -> Result<()> {
        let folder = self.folder.clone();
        let borrowed = on_disk(&self.folder, move || {
            ids.retain(|id| !path_of(&folder, id).exists());
            Ok(ids)
        });
        let borrowed: String = borrowed.await?.into_iter().map(|id| id + "\n").collect();
        if borrowed.is_empty() {
            return Ok(());
        }
        let sizes = self.attach(self.alone("cat-file --batch-check")).input(borrowed.into());
        let sizes = sizes.line().await?;
        // An object that a partial clone has not fetched has no size, and is passed over.
        let mut found: Vec<_> = (sizes.lines())
            .filter_map(|line| match line.split(' ').collect::<Vec<_>>()[..] {
                [id, kind, size] => Some((kind != "tree", size.parse::<u64>().ok()?, id)),
                _ => None,
            })
            .collect();
        found.sort_unstable();
        let chosen = found.into_iter().map_while(|(_, size, id)| {
            room = room.checked_sub(size.max(BLOCK))?;
            Some(format!("{id}\n"))
        });
        let pack = self.attach(self.alone("pack-objects --stdout --quiet --window=0"));
        let pack = pack.input(chosen.collect::<String>().into());
        pack.pipe_into(self.alone("unpack-objects -q")).await
    }
}

/// The old and the new object of each entry that `diff-tree --raw` lists.
fn sides(listing: &[u8]) -> impl Iterator<Item = [Option<String>; 2]> {
    let object = |side: Option<TreeEntry>| side.filter(|it| it.mode != SUBMODULE).map(|it| it.id);
    let heads = listing.split(|byte| *byte == 0).step_by(2);
    heads.filter_map(raw_record).map(move |(sides, _)| sides.map(object))
}
