//! A snapshot: a folder's files as git trees, made on a copy of the user's index.
//!
//! The copy spares it the hashing of every file that git knows to be unchanged.

use std::{
    collections::HashMap,
    ffi::OsString,
    fs::File,
    io,
    os::unix::ffi::OsStringExt,
    path::{Path, PathBuf},
};

use atlas_model::{Result, workdir::Snapshot};
use atlas_protocol::Error;

use crate::{
    disk::{on_disk, unless_absent},
    omitted::{Omitted, Reason},
    program::{Git, fields_and_path, quoted, records, text},
    repository::bytes,
    scan::{STATUS, Scan},
    scratch::Scratch,
    workspace::Workspace,
};

/// The two entries of a snapshot's `extras`.
const EXACT: &[u8] = b"exact/";
const OMITTED: &str = "omitted";
/// The mode that says, below `EXACT`, that only the owner may use a file. Trees keep only one bit.
const PRIVATE: &[u8] = b"100755 ";

pub const REMOVE: &str = "update-index --force-remove -z --stdin";

/// The tries of a capture. Git gives up on a file that goes away while it is read, and dies of one
/// that shrinks.
const TRIES: usize = 3;

/// A file as it was on disk, before any conversion.
pub struct Exact {
    pub id: String,
    pub is_private: bool,
}

/// A snapshot that has read all that it needs, so that the files may change again.
pub struct Capture {
    scratch: Scratch,
    pub scan: Scan,
    /// The ids of the contents of `scan.plain`, a line each.
    exact: Vec<u8>,
}

impl Capture {
    fn index(&self) -> PathBuf {
        self.scratch.path().join("index")
    }
}

impl Workspace {
    pub async fn snapshot(&self) -> Result<Snapshot> {
        self.write_trees(&self.capture().await?).await
    }

    pub async fn capture(&self) -> Result<Capture> {
        self.capture_unless_ignored().await?.ok_or_else(|| {
            let root = self.root.display();
            Error::conflict(format!("The repository at {root} ignores this folder."))
        })
    }

    pub async fn capture_unless_ignored(&self) -> Result<Option<Capture>> {
        let mut tries = 1;
        loop {
            match self.try_capture().await {
                Err(_) if tries < TRIES => tries += 1,
                outcome => return outcome,
            }
        }
    }

    async fn try_capture(&self) -> Result<Option<Capture>> {
        let scratch = self.store.scratch().await?;
        let mut capture = Capture { scratch, scan: Scan::default(), exact: Vec::new() };
        let (from, to) = (self.git_dir.join("index"), capture.index());
        on_disk(&self.root, move || copy_index(&from, &to)).await?;
        let status = self.in_folder(self.reading(&capture, STATUS)).output().await?;
        capture.scan = self.with_files(move |repository| repository.scan(&status)).await?;
        if capture.scan.omitted.hides(&self.prefix) == Some(Reason::Ignored) {
            return Ok(None);
        }
        capture.exact = self.read_files(&capture).await?;
        Ok(Some(capture))
    }

    /// Git that reads the files through their filters. Git LFS's would copy them into `.git`.
    fn reading(&self, capture: &Capture, words: &'static str) -> Git {
        let mut storage = OsString::from("lfs.storage=");
        storage.push(capture.scratch.path().join("lfs"));
        self.git(words).index(&capture.index()).option("-c").option(storage)
    }

    /// Git that cannot see the files. On writing an index it would read those that are fresh, which
    /// an agent may be rewriting by now.
    fn git_without_files(&self, capture: &Capture, words: &'static str) -> Git {
        let git = self.overrides.apply(Git::new(capture.scratch.path(), words));
        let git = git.env("GIT_DIR", &self.git_dir).env("GIT_WORK_TREE", capture.scratch.path());
        self.store.attach(git).index(&capture.index()).option("-c").option("core.fsmonitor=")
    }

    async fn read_files(&self, capture: &Capture) -> Result<Vec<u8>> {
        let Scan { changed, plain, displaced, .. } = &capture.scan;
        if !displaced.is_empty() {
            self.reading(capture, REMOVE).records(displaced).output().await?;
        }
        if changed.is_empty() {
            return Ok(Vec::new());
        }
        let update = self.reading(capture, "update-index --add --remove --replace -z --stdin");
        let line = |path: &[u8]| [quoted(&bytes(&self.on_disk(path))), vec![b'\n']].concat();
        let exact = self.store.alone("hash-object -w --no-filters --stdin-paths");
        let exact = exact.input(plain.iter().flat_map(|(path, _)| line(path)).collect());
        Ok(tokio::try_join!(update.records(changed).output(), exact.output())?.1)
    }

    pub async fn write_trees(&self, capture: &Capture) -> Result<Snapshot> {
        let (files, extras) = tokio::try_join!(self.files_of(capture), self.extras_of(capture))?;
        Ok(Snapshot { files, extras })
    }

    pub async fn files_of(&self, capture: &Capture) -> Result<String> {
        let git = |words| self.git_without_files(capture, words);
        if let Some(tree) = git("write-tree").try_line().await? {
            return Ok(tree);
        }
        // A merge has left conflicts in files that the scan did not take in.
        let unmerged = git("ls-files --unmerged -z").output().await?;
        let paths = records(&unmerged).filter_map(fields_and_path).map(|(_, path)| path);
        git(REMOVE).records(paths.collect::<Vec<_>>()).output().await?;
        git("write-tree").line().await
    }

    async fn extras_of(&self, Capture { scan, exact, .. }: &Capture) -> Result<String> {
        let entry = |id: &[u8], path: &[&[u8]], is_private| {
            [if is_private { PRIVATE } else { b"100644 " }, id, b"\t", &path.concat()].concat()
        };
        let omitted = self.store.write_blob(scan.omitted.to_bytes()).await?;
        let mut entries = vec![entry(omitted.as_bytes(), &[OMITTED.as_bytes()], false)];
        let ids = exact.split(|byte| *byte == b'\n');
        entries
            .extend(ids.zip(&scan.plain).map(|(id, (path, own))| entry(id, &[EXACT, path], *own)));
        self.store.write_tree(entries).await
    }

    /// Whether a snapshot has this folder, and all of its files there can be read.
    pub async fn is_in(&self, snapshot: &Snapshot) -> Result<bool> {
        let folder = OsString::from_vec([snapshot.files.as_bytes(), b":", &self.prefix].concat());
        let walk = self.git("rev-list --objects --quiet --missing=allow-promisor");
        Ok(walk.arg(folder).arg("--").try_output().await?.is_some())
    }

    /// The files that differed from the index, by path.
    pub async fn exact_in(&self, snapshot: &Snapshot) -> Result<HashMap<Vec<u8>, Exact>> {
        let read = |record: &[u8]| {
            let (head, path) = fields_and_path(record)?;
            let id = text(head.rsplit(|byte| *byte == b' ').next()?);
            let exact = Exact { id, is_private: head.starts_with(PRIVATE) };
            Some((path.strip_prefix(EXACT)?.into(), exact))
        };
        let listing = self.git("ls-tree -r -z").arg(&snapshot.extras).output().await?;
        Ok(records(&listing).filter_map(read).collect())
    }

    pub async fn omitted_from(&self, snapshot: &Snapshot) -> Result<Omitted> {
        let name = format!("{}:{OMITTED}", snapshot.extras);
        Ok(Omitted::from_bytes(&self.git("cat-file blob").arg(name).output().await?))
    }
}

/// Copies an index with its time, by which git knows the entries that are too fresh to be trusted.
fn copy_index(from: &Path, to: &Path) -> io::Result<()> {
    let Some(mut index) = unless_absent(File::open(from))? else { return Ok(()) };
    let mut copy = File::create(to)?;
    io::copy(&mut index, &mut copy)?;
    copy.set_modified(index.metadata()?.modified()?)
}
