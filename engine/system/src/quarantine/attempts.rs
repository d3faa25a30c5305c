//! Attempts to read, as files. One that outlasts its server tells of a crash, and its length counts
//! the crashes, which takes no space on a full disk.

use std::{
    collections::HashMap,
    fs::{self, File},
    io,
    path::PathBuf,
    sync::{Arc, Mutex},
    time::Duration,
};

use atlas_model::lock;
use tokio::task::block_in_place;
use uuid::Uuid;

/// After this long a crash is forgotten, also by an edge, which is not told of deletions.
const REMEMBERED: Duration = Duration::from_secs(7 * 24 * 3600);

/// Some frames of a conversation, or a place in the spool of a run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Span {
    pub log: Uuid,
    pub first: u64,
    pub last: u64,
}

impl Span {
    pub fn contains(&self, place: u64) -> bool {
        (self.first..=self.last).contains(&place)
    }

    fn named(name: &str) -> Option<Self> {
        let [log, first, last, _reader] = name.split('.').collect::<Vec<_>>()[..] else {
            return None;
        };
        Some(Self { log: log.parse().ok()?, first: first.parse().ok()?, last: last.parse().ok()? })
    }
}

/// The spans that earlier servers crashed in, and how often, by file.
type Crashes = Arc<Mutex<HashMap<PathBuf, (Span, u64)>>>;

pub struct Attempts {
    folder: PathBuf,
    crashes: Crashes,
}

/// An attempt under way. Dropping it says that the server has survived.
pub struct Attempt {
    file: PathBuf,
    crashes: Crashes,
}

impl Attempts {
    pub fn open(folder: PathBuf) -> io::Result<Self> {
        fs::create_dir_all(&folder)?;
        let mut crashes = HashMap::new();
        for file in fs::read_dir(&folder)? {
            let file = file?;
            let Some(span) = file.file_name().to_str().and_then(Span::named) else { continue };
            let metadata = file.metadata()?;
            let is_old = metadata.modified()?.elapsed().is_ok_and(|age| age > REMEMBERED);
            // This server reads the frames of a wider span one by one, which finds the culprit.
            if is_old || span.first != span.last {
                fs::remove_file(file.path())?;
            }
            if !is_old {
                crashes.insert(file.path(), (span, metadata.len()));
            }
        }
        Ok(Self { folder, crashes: Arc::new(crashes.into()) })
    }

    pub fn crashed(&self, log: Uuid) -> Vec<(Span, u64)> {
        lock(&self.crashes).values().filter(|(span, _)| span.log == log).copied().collect()
    }

    /// Removes the records of the crashes in one log. It blocks.
    pub fn forget(&self, log: Uuid) {
        let mut crashes = lock(&self.crashes);
        let files: Vec<_> = crashes.extract_if(|_, (span, _)| span.log == log).collect();
        drop(crashes);
        // The file of a wider span went at the start.
        for (file, _) in files.iter().filter(|(_, (span, _))| span.first == span.last) {
            if let Err(error) = fs::remove_file(file) {
                tracing::warn!(%error, "the record of a crash could not be removed");
            }
        }
    }

    /// Records an attempt in a file, which is not synced, since it only has to outlast the process.
    pub fn begin(&self, reader: &str, Span { log, first, last }: Span) -> Attempt {
        let file = self.folder.join(format!("{log}.{first}.{last}.{reader}"));
        let before = lock(&self.crashes).get(&file).map_or(0, |(_, count)| *count);
        if let Err(error) = block_in_place(|| File::create(&file)?.set_len(before + 1)) {
            tracing::debug!(%error, "an attempt to read could not be recorded");
        }
        Attempt { file, crashes: self.crashes.clone() }
    }
}

impl Drop for Attempt {
    fn drop(&mut self) {
        lock(&self.crashes).remove(&self.file);
        if let Err(error) = block_in_place(|| fs::remove_file(&self.file)) {
            tracing::debug!(%error, "the record of an attempt to read could not be removed");
        }
    }
}
