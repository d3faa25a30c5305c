//! File-system calls, made on threads of their own. A mount that hangs keeps a call for ever, and
//! must keep neither a thread of the runtime nor more than a few others.

use std::{
    collections::BTreeMap,
    io,
    panic::resume_unwind,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock, Mutex},
    time::Duration,
};

use atlas_model::{lock, timing::POLL};
use atlas_protocol::{Error, Problem};
use tokio::{
    runtime::{Builder, Handle, Runtime},
    sync::{OwnedSemaphorePermit, Semaphore, SetOnce},
    task::JoinHandle,
    time::{Instant, sleep, timeout, timeout_at},
};

/// How long a folder may take to answer at all. A disk that has spun down needs most of it.
pub const FOLDER_WAIT: Duration = Duration::from_secs(10);
const CALLS_PER_FOLDER: usize = 8;
/// How long a call waits for one of its folder's permits.
const PERMIT_WAIT: Duration = Duration::from_secs(30);
const THREADS: usize = 4096;

/// A pool apart from the runtime's own, which also resolves names and is waited for at the exit.
static POOL: LazyLock<Runtime> = LazyLock::new(|| {
    let mut builder = Builder::new_current_thread();
    builder.max_blocking_threads(THREADS).thread_name("files").build().expect("it opens nothing")
});
/// The permits of each folder that has calls under way.
static PERMITS: Mutex<BTreeMap<PathBuf, Arc<Semaphore>>> = Mutex::new(BTreeMap::new());
/// The probes that have not returned, by folder.
static PROBES: Mutex<BTreeMap<PathBuf, Probe>> = Mutex::new(BTreeMap::new());

#[derive(Clone)]
struct Probe {
    due: Instant,
    is_folder: Arc<SetOnce<bool>>,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum BlockingError {
    #[error("The folder {} is not responding. Check the disk or network mount that holds it.", .0.display())]
    Unresponsive(PathBuf),
    #[error("Earlier reads in the folder {} have not returned. Check the mounts inside it.", .0.display())]
    Congested(PathBuf),
    #[error("The work on the folder {} failed unexpectedly.", .0.display())]
    Panicked(PathBuf),
}

impl From<BlockingError> for Error {
    fn from(error: BlockingError) -> Self {
        Self::conflict(error.to_string())
    }
}

impl From<BlockingError> for Problem {
    fn from(error: BlockingError) -> Self {
        Self::new(error.to_string())
    }
}

impl From<BlockingError> for io::Error {
    /// Drops the full stop, since the message is quoted inside other sentences.
    fn from(error: BlockingError) -> Self {
        Self::other(error.to_string().trim_end_matches('.'))
    }
}

/// Does `work`, which uses the files in `folder`. It may take any time, as long as the folder
/// responds. Work that has begun cannot be cancelled, so it goes on if the folder comes back.
pub async fn run<T: Send + 'static>(
    folder: impl AsRef<Path>,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, BlockingError> {
    let folder = folder.as_ref();
    refuse_unresponsive(folder)?;
    let working = async {
        let permit = timeout(PERMIT_WAIT, permit(folder)).await;
        let permit = permit.map_err(|_| BlockingError::Congested(folder.into()))?;
        spawn(permit, work).await.map_err(|_| BlockingError::Panicked(folder.into()))
    };
    tokio::select! {
        biased;
        done = working => done,
        error = until_unresponsive(folder, POLL) => Err(error),
    }
}

/// Does `work` with no time limit. It is for the data folder, without which nothing can go on.
pub async fn wait<T: Send + 'static>(
    folder: impl AsRef<Path>,
    work: impl FnOnce() -> T + Send + 'static,
) -> T {
    let permit = permit(folder.as_ref()).await;
    // The pool is never shut down, so a thread can only have panicked.
    spawn(permit, work).await.unwrap_or_else(|error| resume_unwind(error.into_panic()))
}

fn spawn<T: Send + 'static>(
    permit: OwnedSemaphorePermit,
    work: impl FnOnce() -> T + Send + 'static,
) -> JoinHandle<T> {
    let runtime = Handle::current();
    POOL.spawn_blocking(move || {
        // A process or a socket that the work opens belongs to the caller's runtime.
        let _held = (permit, runtime.enter());
        work()
    })
}

/// Probes the folder after each pause, for as long as it responds.
pub async fn until_unresponsive(folder: &Path, pause: Duration) -> BlockingError {
    loop {
        sleep(pause).await;
        if let Err(error) = check_folder(folder).await {
            return error;
        }
    }
}

/// Checks that the folder responds, and says whether it exists.
pub async fn check_folder(folder: &Path) -> Result<bool, BlockingError> {
    refuse_unresponsive(folder)?;
    let start = || {
        let probe = Probe { due: Instant::now() + FOLDER_WAIT, is_folder: Arc::default() };
        let (folder, answer) = (folder.to_owned(), probe.is_folder.clone());
        POOL.spawn_blocking(move || {
            // Unlike `stat`, it is never answered from the kernel's cache.
            rustix::fs::statvfs(&folder).map_or_else(drop, drop);
            let is_folder = folder.is_dir();
            lock(&PROBES).remove(&folder);
            answer.set(is_folder).unwrap_or_else(drop);
        });
        probe
    };
    let probe = lock(&PROBES).entry(folder.into()).or_insert_with(start).clone();
    let answer = timeout_at(probe.due, probe.is_folder.wait()).await;
    answer.copied().map_err(|_| BlockingError::Unresponsive(folder.into()))
}

fn refuse_unresponsive(folder: &Path) -> Result<(), BlockingError> {
    let probes = lock(&PROBES);
    let is_overdue = |above: &&Path| probes.get(*above).is_some_and(|it| it.due <= Instant::now());
    let overdue = folder.ancestors().find(is_overdue);
    overdue.map_or(Ok(()), |above| Err(BlockingError::Unresponsive(above.into())))
}

async fn permit(folder: &Path) -> OwnedSemaphorePermit {
    let permits = {
        let mut all = lock(&PERMITS);
        all.retain(|_, permits| Arc::strong_count(permits) > 1);
        all.entry(folder.into()).or_insert_with(|| Semaphore::new(CALLS_PER_FOLDER).into()).clone()
    };
    permits.acquire_owned().await.expect("the semaphore is never closed")
}

/// Removes a folder, if it is there, and logs a failure. It blocks.
pub fn remove_folder(folder: &Path) {
    match std::fs::remove_dir_all(folder) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            tracing::warn!(%error, folder = %folder.display(), "a folder could not be removed");
        }
        _ => {}
    }
}
