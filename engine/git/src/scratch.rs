//! A temporary folder that is made and removed off the runtime.

use std::path::{Path, PathBuf};

use atlas_model::Result;
use atlas_system::blocking::{self, remove_folder};
use tempfile::TempDir;
use tokio::runtime::Handle;

use crate::disk::on_disk;

pub struct Scratch(PathBuf);

impl Scratch {
    pub async fn inside(parent: PathBuf) -> Result<Self> {
        on_disk(parent.clone(), move || Ok(Self(TempDir::new_in(parent)?.keep()))).await
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    /// Removes the folder. What a shutdown leaves behind goes with the next sweep.
    fn drop(&mut self) {
        let folder = std::mem::take(&mut self.0);
        if let Ok(runtime) = Handle::try_current() {
            runtime.spawn(blocking::run(folder.clone(), move || remove_folder(&folder)));
        }
    }
}
