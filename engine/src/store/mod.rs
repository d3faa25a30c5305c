//! The store: the only truth, and the only channel between instances.
//!
//! Each query is written once, for SQLite and Postgres alike. A query on behalf of a user carries
//! that user's id. A host's write first checks its [`Fence`].

mod accounts;
mod attachments;
mod burial;
mod commit;
mod connection;
mod controls;
mod conversations;
mod copy;
mod dialect;
mod entries;
mod field;
mod frames;
mod hosts;
mod inspector;
mod list;
mod marks;
mod notifications;
mod orders;
mod passages;
mod permissions;
mod places;
#[cfg(test)]
mod plans;
mod queue;
mod requests;
mod search;
mod snapshots;
mod status;
mod tail;
#[cfg(test)]
mod tests;
mod turns;
mod wake;

use std::{sync::Arc, time::Duration};

use atlas_protocol::Error;
pub use commit::{Change, Commit, Saved};
pub use conversations::Conversation;
pub use copy::{Copier, Tally};
pub use dialect::SQLITE_FILE;
pub use field::Text;
pub use frames::{Head, Packed};
pub use hosts::{Fence, HostRow, Registration};
pub use marks::Marked;
pub use notifications::{Due, Endpoint, News};
pub use orders::Orders;
pub use passages::{Pending, Progress, Replacement};
pub use queue::Revision;
pub use search::{Match, Phrase};
pub use snapshots::Step;
use sqlx::AnyPool;
pub use turns::{Claimed, Ended, TurnRow};
pub use wake::{Subscription, Topic};

use crate::timing::RETRY;

#[derive(Clone)]
pub struct Store(Arc<Inner>);

struct Inner {
    dialect: dialect::Dialect,
    readers: AnyPool,
    writers: AnyPool,
    /// The bound on each wait.
    wait: Duration,
    /// The bound on sending or receiving a very large frame.
    bulk_wait: Duration,
    bus: Arc<wake::Bus>,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{0}")]
    Database(Arc<sqlx::Error>),
    #[error("it did not answer in time")]
    Timeout,
    #[error("it holds {0} that cannot be read")]
    Damaged(&'static str),
    #[error("this host has lost its lease")]
    Fenced,
}

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

impl From<sqlx::Error> for StoreError {
    fn from(error: sqlx::Error) -> Self {
        Self::Database(Arc::new(error))
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        Self::unavailable(format!("The database is not available: {error}."))
    }
}

impl Store {
    pub async fn ping(&self) -> Result<()> {
        self.read().await?.one::<(i64,)>("SELECT COUNT(*) FROM users WHERE id = ''", &[]).await?;
        Ok(())
    }
}

/// Tries until the database answers. What it tries must be safe to do twice, because a commit
/// whose reply was lost looks like one that failed.
pub async fn retry<T, F: Future<Output = Result<T>>>(mut attempt: impl FnMut() -> F) -> Result<T> {
    let mut pause = RETRY.0;
    loop {
        match attempt().await {
            Err(error @ (StoreError::Database(_) | StoreError::Timeout)) => {
                if pause == RETRY.0 {
                    tracing::warn!(%error, "the database is not available; trying again");
                }
                tokio::time::sleep(pause).await;
                pause = (pause * 2).min(RETRY.1);
            }
            settled => return settled,
        }
    }
}
