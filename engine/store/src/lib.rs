//! The store: the only truth, and the only channel between instances.
//!
//! Each query is written once, for SQLite and Postgres alike. A query on behalf of a user carries
//! that user's id. A host's write first checks its [`Fence`].

mod accounts;
mod attachments;
mod commit;
mod connection;
mod continuation;
mod controls;
mod conversations;
mod copy;
mod deletion;
mod dialect;
mod drafts;
mod entries;
mod error;
mod failure;
mod field;
mod frames;
mod hosts;
mod inspector;
mod lease_expiry;
mod list;
mod marks;
mod notifications;
mod packed;
mod passages;
mod pending_work;
mod permissions;
#[cfg(test)]
mod plans;
mod queue;
mod requests;
mod search;
mod snapshots;
mod status;
mod steering;
mod tail;
#[cfg(test)]
mod tests;
mod turns;
mod usage;
mod wake;
mod workdirs;

use std::{sync::Arc, time::Duration};

pub use accounts::{Admission, Credential, Principal, User};
pub use commit::{Commit, Loaded};
pub use continuation::{Continuation, Cut, Origin};
pub use conversations::{Conversation, ListSection};
pub use copy::{Copier, CopyStats};
pub use dialect::OpenError;
pub use entries::EntryCache;
pub use error::{Result, StoreError, retry};
pub use failure::{FailedTurn, FailureDetail};
pub use field::Text;
pub use frames::LogReader;
pub use hosts::{Fence, HostRow, Registration};
pub use marks::Marked;
pub use notifications::{Due, Endpoint, NotificationEvent};
pub use packed::{Head, Packed};
pub use passages::{DueConversation, Progress, Replacement};
pub use pending_work::PendingWork;
pub use queue::Revision;
pub use search::{GAP, Match, Phrase};
use sqlx::AnyPool;
pub use turns::Ended;
pub use usage::ConversationSize;
pub use wake::{Subscription, Topic};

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

impl Store {
    pub async fn ping(&self) -> Result<()> {
        self.read().await?.exists("SELECT id FROM users WHERE id = ''", &[]).await.map(drop)
    }
}
