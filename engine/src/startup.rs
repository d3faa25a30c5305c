//! What a server and the subcommands share as they open an installation.

use std::path::PathBuf;

use atlas_host::HostError;
use atlas_model::Result;
use atlas_protocol::HostId;
use atlas_store::{OpenError, Store, StoreError};
use atlas_system::data_folder::{DataFolder, FolderError};

/// Where an installation's data is.
#[derive(Clone, Debug)]
pub struct Location {
    pub data_dir: PathBuf,
    /// A Postgres URL. Without one, the database is SQLite in the data folder.
    pub database_url: Option<String>,
}

impl Location {
    /// Whether there is a database to open. Opening one that is not there would create it.
    pub(crate) fn has_database(&self) -> bool {
        self.database_url.is_some() || DataFolder::has_sqlite(&self.data_dir)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Folder(#[from] FolderError),
    #[error(transparent)]
    Open(#[from] OpenError),
    #[error("The database is not available: {0}.")]
    Unavailable(#[from] StoreError),
    #[error(transparent)]
    Host(#[from] HostError),
}

/// The id of the host that has this folder. An SQLite database has one host: whoever holds it,
/// wherever it has been moved.
pub(crate) async fn host_id(folder: &DataFolder, store: &Store) -> Result<HostId, StartError> {
    if !store.is_shared()
        && let [only] = &store.hosts().await?[..]
    {
        return Ok(only.id);
    }
    Ok(folder.host_id()?)
}
