//! Carries out the agent's requests for files and terminals, in the order of the log.
//!
//! Each is read back from the log, so a server that takes over does what the last one would have.

use std::sync::Arc;

use atlas_acp::{ClientRequest, FileResult, FileTask, RpcError};
use atlas_keeper::wire::Command;
use atlas_protocol::{Process, Seq};
use atlas_store::{Result, StoreError, retry};
use atlas_system::blocking::{self, BlockingError};
use futures::future::BoxFuture;

use super::{Supervisor, UNCOMMITTED_BYTES, files};
use crate::tasks::maybe;

#[derive(Default)]
pub struct ClientRequests {
    /// The frame of the last request that was taken up.
    taken: Seq,
    job: Option<BoxFuture<'static, Result<Progress>>>,
    /// A token of which each of this turn's writes holds a clone while it may still reach the disk.
    writes: Arc<()>,
}

pub enum Progress {
    Fetched(Result<ClientRequest, RpcError>),
    Done(Result<FileResult, RpcError>),
}

impl ClientRequests {
    /// Whether a file may still be written for the turn, which has not ceased until then.
    pub fn may_write(&self) -> bool {
        Arc::strong_count(&self.writes) > 1
    }

    /// Whether such a write is still waited for.
    pub fn is_writing(&self) -> bool {
        self.job.is_some() && self.may_write()
    }

    /// A write that the folder keeps without an answer, which nothing can cancel.
    pub fn stuck_write(&self) -> Option<Process> {
        let command = "(a write to a file, which waits for its folder)";
        self.may_write().then(|| Process { pid: 0, command: command.into() })
    }

    pub fn turn_ended(&mut self) {
        self.writes = Arc::default();
    }

    /// Waits for the request under way to be fetched or done. Cancel-safe.
    pub async fn progress(&mut self) -> Result<Progress> {
        let progress = maybe(self.job.as_mut()).await;
        self.job = None;
        progress
    }
}

impl Supervisor {
    pub(super) fn start_client_request(&mut self) {
        if self.client_requests.job.is_some() || self.machine.effects.bytes >= UNCOMMITTED_BYTES {
            return;
        }
        let Some(seq) =
            self.machine.client_requests().find(|seq| *seq > self.client_requests.taken)
        else {
            return;
        };
        let (store, id) = (self.epoch.context.store.clone(), self.id);
        let secrets = self.machine.setup.secrets.clone();
        let fetch = async move {
            let (frames, _) = retry(|| store.frames(id, Seq(seq.0 - 1))).await?;
            let frame = frames.first().ok_or(StoreError::Damaged("frames"))?;
            Ok(Progress::Fetched(ClientRequest::read(&secrets.reveal(&frame.body))))
        };
        self.client_requests.taken = seq;
        self.client_requests.job = Some(Box::pin(fetch));
    }

    pub(super) fn advance_client_request(&mut self, progress: Progress) {
        let seq = self.client_requests.taken;
        match progress {
            // A Stop has come between.
            _ if !self.machine.client_requests().any(|open| open == seq) => {}
            Progress::Done(result) => self.machine().finish_client_request(seq, result),
            Progress::Fetched(Err(error)) => self.machine().finish_client_request(seq, Err(error)),
            Progress::Fetched(Ok(ClientRequest::Terminal(task))) => {
                if let Some(keeper) = &mut self.keeper {
                    keeper.send(&Command::Terminal { number: seq, task }, &[]);
                }
            }
            Progress::Fetched(Ok(ClientRequest::File(task))) => {
                let (host, id, cwd) =
                    (self.epoch.context.clone(), self.id, self.machine.setup.cwd.clone());
                let write = matches!(task, FileTask::Write { .. })
                    .then(|| self.client_requests.writes.clone());
                let serving = blocking::run(cwd.clone(), move || {
                    let _write = write;
                    files::serve(&host, id, cwd.as_ref(), seq, task)
                });
                self.client_requests.job = Some(Box::pin(async move {
                    let failed = |error: BlockingError| Err(RpcError::internal(error.to_string()));
                    Ok(Progress::Done(serving.await.unwrap_or_else(failed)))
                }));
            }
        }
    }
}
