//! File-system calls whose failures are told to a person.

use std::{io, path::Path};

use atlas_model::Result;
use atlas_protocol::Error;
use atlas_system::blocking;

pub fn disk_error(error: std::io::Error) -> Error {
    Error::conflict(format!("The host's files could not be used: {error}."))
}

/// Does `work`, which uses the files in `folder`, off the runtime.
pub async fn on_disk<T: Send + 'static>(
    folder: impl AsRef<Path>,
    work: impl FnOnce() -> std::io::Result<T> + Send + 'static,
) -> Result<T> {
    blocking::run(folder, work).await?.map_err(disk_error)
}

/// Takes a missing file for no result rather than an error.
pub fn unless_absent<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}

pub async fn exists(path: &Path) -> Result<bool> {
    let owned = path.to_owned();
    Ok(blocking::run(path, move || owned.exists()).await?)
}
