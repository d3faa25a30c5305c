//! One folder of the config's `projects`, which may be away when the server starts.

use std::{
    io,
    path::{Path, PathBuf},
    sync::{
        Mutex, OnceLock,
        mpsc::{Receiver, TryRecvError, sync_channel},
    },
    thread,
    time::Duration,
};

use atlas_model::lock;

/// How long one project may hold up the start, or a look at the others.
const LOOKUP_WAIT: Duration = Duration::from_secs(3);

pub struct Project {
    /// The path, as the config names it.
    path: PathBuf,
    /// The real path as first found, so that a symlink put in its place later leads nowhere new.
    root: OnceLock<PathBuf>,
    /// A lookup that did not return in time. No other is begun until it does.
    overdue: Mutex<Option<Receiver<io::Result<PathBuf>>>>,
}

impl Project {
    pub fn new(path: PathBuf) -> Self {
        Self { path, root: OnceLock::new(), overdue: Mutex::default() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its real path. Until the folder has been found once, it blocks for a bounded time.
    pub fn root(&self) -> io::Result<&Path> {
        if let Some(root) = self.root.get() {
            return Ok(root);
        }
        let root = self.look_up()?;
        Ok(self.root.get_or_init(|| root))
    }

    fn look_up(&self) -> io::Result<PathBuf> {
        let late = || Err(io::Error::new(io::ErrorKind::TimedOut, "it is not responding"));
        let mut overdue = lock(&self.overdue);
        match overdue.as_ref().map(Receiver::try_recv) {
            Some(Err(TryRecvError::Empty)) => return late(),
            Some(Ok(Ok(root))) => return Ok(root),
            _ => *overdue = None,
        }
        let ((sender, receiver), path) = (sync_channel(1), self.path.clone());
        thread::Builder::new().spawn(move || sender.send(real_folder(&path)))?;
        receiver.recv_timeout(LOOKUP_WAIT).unwrap_or_else(|_| {
            *overdue = Some(receiver);
            late()
        })
    }
}

fn real_folder(path: &Path) -> io::Result<PathBuf> {
    let real = path.canonicalize()?;
    if real.is_dir() { Ok(real) } else { Err(io::ErrorKind::NotADirectory.into()) }
}
