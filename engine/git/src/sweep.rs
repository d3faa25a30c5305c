//! Measures a store, and removes the objects that no snapshot needs any more.

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use atlas_model::Result;
use atlas_protocol::ConversationId;
use atlas_system::blocking::remove_folder;

use crate::{
    disk::{on_disk, unless_absent},
    objects::{COPIED_HEAD, ObjectStores, SCRATCH, git_in},
};

/// The least space that a file takes.
pub const BLOCK: u64 = 4096;

struct Object {
    /// Its id, if it is a loose object.
    name: String,
    path: PathBuf,
    bytes: u64,
    written: SystemTime,
}

pub fn path_of(store: &Path, id: &str) -> PathBuf {
    let (folder, file) = id.split_at_checked(2).unwrap_or_default();
    store.join("objects").join(folder).join(file)
}

async fn objects(store: &Path) -> Result<Vec<Object>> {
    let top = store.join("objects");
    on_disk(store, move || {
        let mut all = Vec::new();
        for folder in unless_absent(fs::read_dir(top))?.into_iter().flatten() {
            let folder = folder?;
            for file in fs::read_dir(folder.path()).into_iter().flatten() {
                let file = file?;
                let Some(metadata) = unless_absent(file.metadata())? else { continue };
                all.push(Object {
                    name: format!("{}{}", folder.file_name().display(), file.file_name().display()),
                    path: file.path(),
                    bytes: metadata.len().next_multiple_of(BLOCK),
                    written: metadata.modified()?,
                });
            }
        }
        Ok(all)
    })
    .await
}

impl ObjectStores {
    /// The bytes that a store takes.
    pub async fn size(&self, id: ConversationId) -> Result<u64> {
        Ok(objects(&self.folder_of(id)).await?.iter().map(|object| object.bytes).sum())
    }

    /// Removes all but what these trees hold and what was written within `grace`. Gives the bytes
    /// that remain. The caller keeps all others out of the store.
    pub async fn sweep(
        &self,
        id: ConversationId,
        trees: HashSet<&str>,
        grace: Duration,
    ) -> Result<u64> {
        let store = &self.folder_of(id);
        let all = objects(store).await?;
        let own = all.iter().filter(|object| trees.contains(&*object.name));
        let roots: String = own.map(|object| format!("{}\n", object.name)).collect();
        let needed = match roots.is_empty() {
            true => String::new(),
            false => {
                let walk = "rev-list --objects --no-object-names --missing=allow-any --stdin";
                git_in(store, walk).input(roots.into()).line().await?
            }
        };
        let needed: HashSet<_> = needed.lines().collect();
        // A pack holds what a partial clone has fetched, or a file that grew while it was read.
        let (kept, garbage): (Vec<_>, Vec<_>) = all.into_iter().partition(|object| {
            needed.contains(&*object.name)
                || object.name.starts_with("pack") && !trees.is_empty()
                || object.written.elapsed().unwrap_or_default() < grace
        });
        let folder = store.to_owned();
        on_disk(store, move || remove(&folder, garbage)).await?;
        Ok(kept.iter().map(|object| object.bytes).sum())
    }
}

fn remove(store: &Path, garbage: Vec<Object>) -> io::Result<()> {
    remove_folder(&store.join(SCRATCH));
    if !garbage.is_empty() {
        unless_absent(fs::remove_file(store.join(COPIED_HEAD)))?;
    }
    garbage.into_iter().try_for_each(|object| unless_absent(fs::remove_file(object.path)).map(drop))
}
