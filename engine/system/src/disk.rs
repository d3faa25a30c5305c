//! The free space on a host's disk. A reserve file is given up when there is none, so that failures
//! and Stops can still be recorded, and is taken back when there is space again.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use atlas_model::{lock, timing::POLL};
use atlas_protocol::limits::RESERVE_BYTES;
use rustix::fs::{FallocateFlags, fallocate, fstatvfs};
use tokio::{sync::watch, time::sleep};

use crate::blocking;

pub const FULL: &str = "There is no space left on the disk that holds Atlas's data folder. \
                        Free some, and Atlas takes prompts again by itself.";

/// The free bytes below which a disk counts as full, and those at which it no longer does.
const FREE_BYTES: (u64, u64) = (1 << 20, 2 * RESERVE_BYTES);
/// The last of the reserve, which only a starting server gives up. Whatever filled the disk may
/// well have taken the rest by then.
const STARTING_BYTES: u64 = 2 << 20;

pub struct Disk {
    folder: PathBuf,
    /// The reserve file, which is locked while it is taken back or given up.
    reserve: Mutex<File>,
    full: watch::Sender<bool>,
}

impl Disk {
    pub fn open(folder: &Path) -> io::Result<Arc<Self>> {
        let reserve = File::options().create(true).append(true).open(folder.join("reserve"))?;
        let full = watch::Sender::new(reserve.metadata()?.len() < RESERVE_BYTES);
        let disk = Self { folder: folder.into(), reserve: reserve.into(), full };
        for kept in [STARTING_BYTES, 0] {
            if disk.look() && free(&lock(&disk.reserve)) < FREE_BYTES.0 {
                disk.give_up_all_but(kept)?;
            }
        }
        Ok(Arc::new(disk))
    }

    /// Whether the disk was full at the last look, which is at most a few seconds old.
    pub fn is_full(&self) -> bool {
        *self.full.borrow()
    }

    pub async fn is_full_now(self: &Arc<Self>) -> bool {
        let disk = self.clone();
        blocking::wait(&self.folder, move || disk.look()).await
    }

    /// Says whether the disk is full, and takes back the reserve if there is space. It blocks.
    fn look(&self) -> bool {
        let (reserve, was_full) = (lock(&self.reserve), self.is_full());
        let is_full = free(&reserve) < if was_full { FREE_BYTES.1 } else { FREE_BYTES.0 };
        if is_full == was_full {
            return is_full;
        }
        if is_full {
            tracing::error!("{FULL}");
        } else if let Err(error) = fallocate(&*reserve, FallocateFlags::empty(), 0, RESERVE_BYTES) {
            tracing::warn!(%error, "the data folder has no reserve against a full disk");
        }
        self.full.send_replace(is_full);
        is_full
    }

    fn give_up_all_but(&self, kept: u64) -> io::Result<()> {
        let reserve = lock(&self.reserve);
        if self.is_full() && reserve.metadata()?.len() > kept {
            reserve.set_len(kept)?;
        }
        Ok(())
    }

    pub fn subscribe(&self) -> watch::Receiver<bool> {
        self.full.subscribe()
    }

    pub async fn watch(self: Arc<Self>) {
        loop {
            sleep(POLL).await;
            if self.is_full_now().await {
                // The turns end first, since one of their tools may be what fills the disk.
                sleep(POLL).await;
                let disk = self.clone();
                let giving_up = move || disk.give_up_all_but(STARTING_BYTES);
                if let Err(error) = blocking::wait(&self.folder, giving_up).await {
                    tracing::warn!(%error, "the data folder's reserve could not be given up");
                }
            }
        }
    }
}

/// The free bytes on the file's disk. One that does not say is taken to have space.
fn free(file: &File) -> u64 {
    let known = fstatvfs(file).ok().filter(|disk| disk.f_blocks > 0);
    known.map_or(u64::MAX, |disk| disk.f_bavail.saturating_mul(disk.f_frsize))
}
