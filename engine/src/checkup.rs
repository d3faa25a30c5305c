//! What `atlas doctor` learns of the data: whether it is sound, and what takes the space.

use std::{collections::BTreeMap, os::unix::fs::MetadataExt, path::Path};

use atlas_model::Result;
pub use atlas_store::ConversationSize;
use atlas_store::Store;
use atlas_system::blocking;
use ignore::WalkBuilder;

use crate::{
    accounts::Accounts,
    startup::{Location, StartError},
};

/// What users call the tables whose names begin so. SQLite's free pages have no name.
const KINDS: [(&str, &str); 7] = [
    ("frames", "logs"),
    ("attachment", "attachments"),
    ("entries", "rendered transcripts"),
    ("checkpoints", "rendered transcripts"),
    ("passage", "search index"),
    ("search_", "search index"),
    ("turns", "turns and prompts"),
];

pub struct Checkup {
    store: Store,
    location: Location,
}

/// Names with their bytes, the largest first.
pub type Sizes = Vec<(String, u64)>;

pub struct Usage {
    pub database: Sizes,
    /// The entries of the data folder.
    pub files: Sizes,
    pub conversations: Vec<ConversationSize>,
}

impl Checkup {
    /// Opens the data, even beside a running server. Without a database it creates none.
    pub async fn open(location: &Location) -> Result<Option<Self>, StartError> {
        if !location.has_database() && !location.data_dir.is_file() {
            return Ok(None);
        }
        Ok(Some(Self { store: Accounts::open(location).await?.store, location: location.clone() }))
    }

    /// The database's own faults, or else each log that cannot be read to its end.
    pub async fn faults(&self) -> Result<Vec<String>> {
        let faults = self.store.faults().await?;
        if !faults.is_empty() {
            return Ok(faults);
        }
        let damaged = self.store.damaged_logs().await?.into_iter();
        Ok(damaged.map(|id| format!("some frames of conversation {id} cannot be read")).collect())
    }

    pub async fn usage(&self) -> Result<Usage> {
        let kind = |table: &str| match KINDS.iter().find(|(start, _)| table.starts_with(start)) {
            Some((_, kind)) => kind,
            None if table.is_empty() => "free pages",
            None => "logins, settings and small tables",
        };
        let tables = self.store.table_sizes().await?.into_iter();
        let database =
            totals(tables.map(|(table, bytes)| (kind(&table).into(), bytes.unsigned_abs())));
        let folder = self.location.data_dir.clone();
        let files = blocking::run(folder.clone(), move || file_sizes(&folder)).await?;
        Ok(Usage { database, files, conversations: self.store.conversation_sizes().await? })
    }

    pub async fn close(&self) -> Result<()> {
        Ok(self.store.close().await.map(drop)?)
    }
}

fn file_sizes(folder: &Path) -> Sizes {
    let files = WalkBuilder::new(folder).standard_filters(false).build().flatten();
    totals(files.filter_map(|file| {
        let top = file.path().strip_prefix(folder).ok()?.iter().next()?;
        Some((top.to_string_lossy().into(), file.metadata().ok()?.blocks() * 512))
    }))
}

fn totals(parts: impl Iterator<Item = (String, u64)>) -> Sizes {
    let mut totals = BTreeMap::<String, u64>::new();
    for (name, bytes) in parts.filter(|(_, bytes)| *bytes > 0) {
        *totals.entry(name).or_default() += bytes;
    }
    let mut totals: Sizes = totals.into_iter().collect();
    totals.sort_by_key(|(_, bytes)| std::cmp::Reverse(*bytes));
    totals
}
