//! Carries out the agent's requests for files and terminals, in the order of the log.
//!
//! Each is read back from the log, so a server that takes over does just what its predecessor would have.

use atlas_keeper::wire::Command;
use atlas_protocol::Seq;
use futures::future::BoxFuture;
use tokio::task::{JoinHandle, spawn_blocking};

use super::{Supervisor, UNCOMMITTED_BYTES, files};
use crate::{
    acp::{Chore, Fault},
    store::{Result, StoreError, retry},
};

#[derive(Default)]
pub struct Chores {
    /// The frame of the last one that was taken up.
    taken: Seq,
    job: Option<Job>,
}

enum Job {
    Fetching(BoxFuture<'static, Result<Progress>>),
    OnDisk(JoinHandle<Result<String, Fault>>),
}

pub enum Progress {
    Fetched(Result<Chore, Fault>),
    Done(Result<String, Fault>),
}

impl Chores {
    /// A turn has not ceased while a file may still be written for it.
    pub fn is_on_disk(&self) -> bool {
        matches!(self.job, Some(Job::OnDisk(_)))
    }

    /// Cancel-safe.
    pub async fn progress(&mut self) -> Result<Progress> {
        let progress = match &mut self.job {
            None => std::future::pending().await,
            Some(Job::Fetching(fetch)) => fetch.await,
            Some(Job::OnDisk(work)) => Ok(Progress::Done(
                work.await.unwrap_or_else(|panic| Err(Fault::into_internal_error(panic))),
            )),
        };
        self.job = None;
        progress
    }
}

impl Supervisor {
    pub(super) fn take_up_chore(&mut self) {
        if self.chores.job.is_some() || self.machine.journal.bytes >= UNCOMMITTED_BYTES {
            return;
        }
        let Some(seq) = self.machine.chores().find(|seq| *seq > self.chores.taken) else { return };
        let (store, id) = (self.tenure.store.clone(), self.id);
        let fetch = async move {
            let (frames, _) = retry(|| store.frames(id, Seq(seq.0 - 1))).await?;
            let frame = frames.first().ok_or(StoreError::Damaged("frames"))?;
            Ok(Progress::Fetched(Chore::read(&frame.body)))
        };
        self.chores = Chores { taken: seq, job: Some(Job::Fetching(Box::pin(fetch))) };
    }

    pub(super) fn advance_chore(&mut self, progress: Progress) {
        let seq = self.chores.taken;
        match progress {
            // A Stop has come between.
            _ if !self.machine.chores().any(|open| open == seq) => {}
            Progress::Done(result) => self.machine().chore_done(seq, result),
            Progress::Fetched(Err(fault)) => self.machine().chore_done(seq, Err(fault)),
            Progress::Fetched(Ok(Chore::Terminal(task))) => {
                if let Some(link) = &mut self.link {
                    link.send(&Command::Terminal { number: seq, task }, &[]);
                }
            }
            Progress::Fetched(Ok(Chore::File(task))) => {
                let (host, id, cwd) =
                    (self.tenure.clone(), self.id, self.machine.setup.cwd.clone());
                let work = move || files::serve(&host, id, cwd.as_ref(), seq, task);
                self.chores.job = Some(Job::OnDisk(spawn_blocking(work)));
            }
        }
    }
}
