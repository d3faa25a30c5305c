//! Host calls: whatever needs a host's files or processes. Any instance may make one, once it has
//! checked that the conversation is the user's. To add one, add a row to `table.rs`.

/// Makes a struct with its [`HostCall`] of each row, and `row_handler`, which finds one by name.
macro_rules! host_calls {
    ($(
        $(#[$doc:meta])*
        $call:ident { $($field:ident: $type:ty),+ } -> $reply:ty, $effect:ident, $kind:ident,
        |$epoch:ident| $handler:expr;
    )+) => {
        $(
            $(#[$doc])*
            #[derive(serde::Serialize, serde::Deserialize)]
            pub struct $call { $(pub $field: $type),* }

            impl super::HostCall for $call {
                type Reply = $reply;
                const NAME: &str = stringify!($call);
                const EFFECT: super::Effect = super::Effect::$effect;
                const KIND: super::CallKind = super::CallKind::$kind;

                async fn handle(self, $epoch: &super::Arc<super::Epoch>) -> super::Result<$reply> {
                    let Self { $($field),* } = self;
                    $handler
                }
            }
        )+

        pub(super) fn row_handler(name: &str) -> Option<super::rows::Handler> {
            match name {
                $(stringify!($call) => Some(super::rows::handle::<$call>),)+
                _ => None,
            }
        }
    };
}

mod rows;
mod table;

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
pub use table::*;
use tokio::time::timeout;

use crate::{changes::within, epoch::Epoch};
pub use crate::{
    files::{FileChunk, FileVersion},
    sessions::NewConversation,
    supervisors::NO_ANSWER,
};

pub trait HostCall: Serialize + DeserializeOwned + Send + 'static {
    type Reply: Serialize + DeserializeOwned + Send + 'static;
    const NAME: &str;
    const EFFECT: Effect;
    const KIND: CallKind;

    fn handle(self, epoch: &Arc<Epoch>) -> impl Future<Output = Result<Self::Reply>> + Send;

    /// The error for a call that the host may have begun.
    fn unanswered(cause: &str) -> Error {
        let doubt =
            " The action may or may not have been carried out, so check before you repeat it.";
        let doubt = if Self::EFFECT == Effect::Writes { doubt } else { "" };
        Error::unavailable(format!("{cause}{doubt}"))
    }
}

/// Whether a call changes anything. A host that has restarted serves only one that reads again.
#[derive(PartialEq, Eq)]
pub enum Effect {
    Reads,
    Writes,
}

/// The slowest thing that a call waits for, which sets its time limit.
#[derive(Clone, Copy)]
pub enum CallKind {
    /// A supervisor or a keeper.
    Supervisor,
    /// A folder that may not respond. That is then named as the cause.
    Folder,
    /// An agent that has to start and open its session.
    AgentStart,
    /// A slot, an agent's start, and its end.
    WholeRun,
    /// A whole run of the call's own. It goes on if the caller leaves, so that it ends in order.
    Probe,
    GitRead,
    /// A change to a repository. It goes on if the caller leaves.
    GitWrite,
}

impl CallKind {
    pub fn time_limit(self, timing: &Timing) -> Duration {
        match self {
            Self::Supervisor => timing.call_wait(false),
            Self::Folder => timing.call_wait(false) + FOLDER_WAIT,
            Self::AgentStart => timing.call_wait(true),
            Self::WholeRun | Self::Probe => timing.call_wait(true) + KEEPER_PATIENCE * 4,
            Self::GitRead => timing.call_wait(false) + GIT_WAIT,
            Self::GitWrite => timing.call_wait(false) + GIT_WRITE_WAIT,
        }
    }
}

pub(crate) async fn serve<C: HostCall>(epoch: &Arc<Epoch>, call: C) -> Result<C::Reply> {
    let owned = epoch.clone();
    let handling = Box::pin(async move { call.handle(&owned).await });
    let reply = async {
        match C::KIND {
            CallKind::Probe => epoch.tasks.complete(handling).await,
            CallKind::GitRead => within(GIT_WAIT, handling).await,
            CallKind::GitWrite => epoch.tasks.complete(within(GIT_WRITE_WAIT, handling)).await,
            _ => handling.await,
        }
    };
    let reply = timeout(C::KIND.time_limit(&epoch.context.timing), reply).await;
    reply.unwrap_or_else(|_| Err(C::unanswered(NO_ANSWER)))
}
