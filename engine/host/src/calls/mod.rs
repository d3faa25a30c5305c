//! Host calls: whatever needs a host's files or processes. Any instance may make one, once it has
//! checked that the conversation is the user's.
//!
//! To add one, write its type with its [`HostCall`], and name it in the list below. Instances know a
//! call by its type's name, so a rename has to wait until all of them are upgraded together.

mod agent;
mod files;
mod git;
mod rows;
mod sessions;

use std::{sync::Arc, time::Duration};

use atlas_model::{
    Result, Timing,
    timing::{GIT_WAIT, GIT_WRITE_WAIT, KEEPER_PATIENCE},
};
use atlas_protocol::Error;
use atlas_system::blocking::FOLDER_WAIT;
pub(crate) use rows::watch_rows;
pub use rows::{decode_reply, encode};
use serde::{Serialize, de::DeserializeOwned};
use tokio::time::timeout;

use crate::epoch::Epoch;
pub use crate::{
    files::{FileChunk, FileVersion},
    sessions::Derived,
    supervisors::NO_ANSWER,
};

macro_rules! calls {
    ($($module:ident::{$($call:ident),+})+) => {
        $(pub use $module::{$($call),+};)+
        $($(impl Listed for $call {
            const NAME: &str = stringify!($call);
        })+)+

        /// The handler for the rows that name this call.
        fn row_handler(name: &str) -> Option<rows::Handler> {
            match name {
                $($($call::NAME => Some(rows::handle::<$call>),)+)+
                _ => None,
            }
        }
    };
}

calls! {
    agent::{Close, Configure, Dispose, EndBackground, FreshStart, Release, Resume, Retitle, Stderr}
    files::{CheckStart, FindMentions, ListFolder, ReadChunk, ReadPage}
    git::{CommitFiles, CreateInWorktree, InspectWorktree, PlanUndo, Push, ReadPatch, RemoveWorktree}
    git::{ReviewChanges, SnapshotBeginning, Undo}
    sessions::{Adopt, Fork, HandOver, ListSessions}
}

/// A call that is in the list, so that a host knows it by its name.
pub trait Listed {
    const NAME: &str;
}

pub trait HostCall: Listed + Serialize + DeserializeOwned + Send + 'static {
    type Reply: Serialize + DeserializeOwned + Send + 'static;
    /// Whether it only reads, so that a host that has restarted may serve it again.
    const IS_REPEATABLE: bool;
    const LIMIT: Limit;

    fn handle(self, host: &Arc<Epoch>) -> impl Future<Output = Result<Self::Reply>> + Send;

    /// The error for a call that the host may have begun.
    fn unanswered(cause: &str) -> Error {
        let doubt =
            " The action may or may not have been carried out, so check before you repeat it.";
        Error::unavailable(format!("{cause}{}", if Self::IS_REPEATABLE { "" } else { doubt }))
    }
}

/// A call's time limit, by the slowest thing that it waits for.
#[derive(Clone, Copy)]
pub enum Limit {
    /// A supervisor or a keeper.
    Supervisor,
    /// A folder that may not respond. That is then named as the cause.
    Folder,
    /// An agent that has to start and open its session.
    AgentStart,
    /// A slot, an agent's start, and its end.
    WholeRun,
    GitRead,
    GitWrite,
}

impl Limit {
    pub fn duration(self, timing: &Timing) -> Duration {
        match self {
            Self::Supervisor => timing.call_wait(false),
            Self::Folder => timing.call_wait(false) + FOLDER_WAIT,
            Self::AgentStart => timing.call_wait(true),
            Self::WholeRun => timing.call_wait(true) + KEEPER_PATIENCE * 4,
            Self::GitRead => timing.call_wait(false) + GIT_WAIT,
            Self::GitWrite => timing.call_wait(false) + GIT_WRITE_WAIT,
        }
    }
}

pub(crate) async fn serve<C: HostCall>(host: &Arc<Epoch>, call: C) -> Result<C::Reply> {
    let reply = timeout(C::LIMIT.duration(&host.context.timing), Box::pin(call.handle(host)));
    reply.await.unwrap_or_else(|_| Err(C::unanswered(NO_ANSWER)))
}
