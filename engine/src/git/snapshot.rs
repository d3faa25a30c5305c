//! A snapshot: a folder's files as git trees, made on a copy of the user's index.
//!
//! The copy spares it the hashing of every file that git knows to be unchanged.

use std::{
    collections::HashMap,
    fs::{self, File},
    io,
    path::PathBuf,
};

use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::{
    disk_error,
    omitted::Omitted,
    on_disk,
    program::{fields_and_path, records, text},
    repository::Repository,
    scan::Scan,
};
use crate::Result;

/// The two entries of a snapshot's `extras`.
const EXACT: &[u8] = b"exact/";
const OMITTED: &str = "omitted";
/// A tree keeps one bit of a mode. Below `EXACT`, it says that only the owner may use the file.
const PRIVATE: &[u8] = b"100755 ";

pub const REMOVE: &str = "update-index --force-remove -z --stdin";

/// A file that goes away while it is read makes git give up.
const TRIES: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    /// As a commit would hold them, with line endings converted and filters applied.
    pub files: String,
    /// The list of what is omitted, and the very bytes of each file that differed from the index.
    pub extras: String,
}

/// A file as it was on disk, before any conversion.
pub struct Exact {
    pub id: String,
    pub is_private: bool,
}

/// A snapshot that has read all that it needs, so that the files may change again.
pub struct Capture {
    scratch: TempDir,
    pub scan: Scan,
    /// The ids of the contents of `scan.plain`, a line each.
    exact: Vec<u8>,
}

impl Capture {
    fn index(&self) -> PathBuf {
        self.scratch.path().join("index")
    }
}

impl Repository {
    pub async fn snapshot(&self) -> Result<Snapshot> {
        self.seal(&self.capture().await?).await
    }

    pub async fn capture(&self) -> Result<Capture> {
        let mut tries = 1;
        loop {
            let index = self.git_dir.join("index");
            let scratch = on_disk(move || copy_index(index)).await?;
            let mut capture = Capture { scratch, scan: Scan::default(), exact: Vec::new() };
            capture.scan = self.scan(&capture.index()).await?;
            match self.read_files(&capture).await {
                Err(_) if tries < TRIES => tries += 1,
                exact => return Ok(Capture { exact: exact?, ..capture }),
            }
        }
    }

    async fn read_files(&self, capture: &Capture) -> Result<Vec<u8>> {
        let Scan { changed, plain, displaced, .. } = &capture.scan;
        if !displaced.is_empty() {
            self.git(REMOVE).index(&capture.index()).records(displaced).output().await?;
        }
        if changed.is_empty() {
            return Ok(Vec::new());
        }
        let update = self.git("update-index --add --remove --replace -z --stdin");
        let update = update.index(&capture.index()).records(changed);
        let exact = self.git("hash-object -w --no-filters --stdin-paths");
        let exact = exact.input(plain.iter().flat_map(|(path, _)| quoted(path)).collect());
        Ok(tokio::try_join!(update.output(), exact.output())?.1)
    }

    pub async fn seal(&self, capture: &Capture) -> Result<Snapshot> {
        let (files, extras) = tokio::try_join!(self.files_of(capture), self.extras_of(capture))?;
        Ok(Snapshot { files, extras })
    }

    pub async fn files_of(&self, capture: &Capture) -> Result<String> {
        let git = |words| self.git(words).index(&capture.index());
        if let Some(tree) = git("write-tree").answer().await? {
            return Ok(text(&tree));
        }
        // A merge has left conflicts in files that the scan did not take in.
        let unmerged = git("ls-files --unmerged -z").output().await?;
        let paths = records(&unmerged).filter_map(fields_and_path).map(|(_, path)| path);
        git(REMOVE).records(paths.collect::<Vec<_>>()).output().await?;
        git("write-tree").line().await
    }

    async fn extras_of(&self, Capture { scratch, scan, exact }: &Capture) -> Result<String> {
        let entry = |id: &[u8], path: &[&[u8]], is_private| {
            [if is_private { PRIVATE } else { b"100644 " }, id, b"\t", &path.concat()].concat()
        };
        let omitted = self.store_blob(scan.omitted.to_bytes()).await?;
        let mut entries = vec![entry(omitted.as_bytes(), &[OMITTED.as_bytes()], false)];
        let ids = exact.split(|byte| *byte == b'\n');
        entries
            .extend(ids.zip(&scan.plain).map(|(id, (path, own))| entry(id, &[EXACT, path], *own)));
        let git = |words| self.git(words).index(&scratch.path().join("extras"));
        git("update-index -z --index-info").records(entries).output().await?;
        git("write-tree").line().await
    }

    /// By path, the files that differed from the index.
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

pub fn scratch() -> Result<TempDir> {
    TempDir::with_prefix("atlas-git-").map_err(disk_error)
}

/// The copy keeps the time, by which git knows the entries that are too fresh to be trusted.
fn copy_index(from: PathBuf) -> io::Result<TempDir> {
    let scratch = scratch().map_err(io::Error::other)?;
    if fs::exists(&from)? {
        let (mut index, mut copy) =
            (File::open(from)?, File::create(scratch.path().join("index"))?);
        io::copy(&mut index, &mut copy)?;
        copy.set_modified(index.metadata()?.modified()?)?;
    }
    Ok(scratch)
}

/// A line for the one command that takes no NUL-separated paths.
fn quoted(path: &[u8]) -> Vec<u8> {
    let mut line = vec![b'"'];
    for &byte in path {
        match byte {
            b'"' | b'\\' | ..b' ' => line.extend(format!("\\{byte:03o}").bytes()),
            _ => line.push(byte),
        }
    }
    line.extend(b"\"\n");
    line
}
