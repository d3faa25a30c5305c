//! Checks of a conversation's folder, which may be gone or on a mount that hangs. They run beside
//! the supervisor's other work, so that a Stop does not wait for one.

use std::{path::PathBuf, time::Duration};

use atlas_model::Result;
use atlas_protocol::{Note, TurnId};
use atlas_system::blocking::{self, BlockingError};
use futures::future::BoxFuture;

use super::Supervisor;
use crate::tasks::maybe;

/// The pause between probes of the folder while an agent works.
const PROBE_PAUSE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct FolderChecks {
    /// The check that comes before a run.
    before_run: Option<BoxFuture<'static, Result<bool, BlockingError>>>,
    /// The last turn to have been probed, and its probes until one has failed.
    turn: Option<TurnId>,
    during_turn: Option<BoxFuture<'static, BlockingError>>,
}

pub enum Finding {
    /// Whether the folder exists.
    BeforeRun(Result<bool, BlockingError>),
    DuringTurn(BlockingError),
}

impl FolderChecks {
    pub fn start_before_run(&mut self, folder: &str) {
        let folder = PathBuf::from(folder);
        self.before_run
            .get_or_insert_with(|| Box::pin(async move { blocking::check_folder(&folder).await }));
    }

    pub fn cancel_before_run(&mut self) {
        self.before_run = None;
    }

    /// Waits for the next finding. Cancel-safe.
    pub async fn next(&mut self) -> Finding {
        tokio::select! {
            exists = maybe(self.before_run.as_mut()) => {
                self.before_run = None;
                Finding::BeforeRun(exists)
            }
            error = maybe(self.during_turn.as_mut()) => {
                self.during_turn = None;
                Finding::DuringTurn(error)
            }
        }
    }
}

impl Supervisor {
    pub(super) fn probe_during_turn(&mut self) {
        let machine = &self.machine;
        let is_at_work = machine.unprepared().is_none() && machine.ending().is_none();
        let turn = machine.turn().filter(|_| is_at_work && self.keeper.is_some());
        if std::mem::replace(&mut self.folder.turn, turn) != turn {
            let folder = PathBuf::from(&machine.setup.cwd);
            let probes = async move { blocking::until_unresponsive(&folder, PROBE_PAUSE).await };
            self.folder.during_turn = turn.map(|_| Box::pin(probes) as _);
        }
    }

    pub(super) async fn folder_checked(&mut self, finding: Finding) {
        match finding {
            Finding::BeforeRun(exists) => self.provide_run(Some(exists)).await,
            // The turn goes on, since a mount often comes back.
            Finding::DuringTurn(error) => {
                self.machine().note(&Note::Warning { message: error.to_string() });
            }
        }
    }
}
