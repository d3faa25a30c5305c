//! One folder of the config's `projects`, which may be away when the server starts.

use std::{
    io,
    path::{Path, PathBuf},
    sync::OnceLock,
};

pub struct Project {
    /// As the config names it.
    path: PathBuf,
    /// Kept from when it is first found, so that a link put in its place later leads nowhere new.
    root: OnceLock<PathBuf>,
}

impl Project {
    pub fn new(path: PathBuf) -> Self {
        Self { path, root: OnceLock::new() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its real path. It blocks, until the folder has been found once.
    pub fn root(&self) -> io::Result<&Path> {
        if let Some(root) = self.root.get() {
            return Ok(root);
        }
        let root = self.path.canonicalize()?;
        if !root.is_dir() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        Ok(self.root.get_or_init(|| root))
    }
}
