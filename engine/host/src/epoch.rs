//! The parts of a host that live under one lease, and end together when it is lost.

use std::sync::Arc;

use atlas_keeper::wire::Deadline;
use atlas_protocol::ConversationId;
use atlas_store::Fence;
use tokio::sync::watch;

use crate::{
    changes::Repositories, committer::Committer, compactor::Compactor, context::HostContext,
    mentions::Indexes, slots::Slots, supervisors::Supervisors, tasks::Tasks,
};

pub struct Epoch {
    pub context: Arc<HostContext>,
    pub fence: Fence,
    pub tasks: Tasks,
    pub supervisors: Arc<Supervisors>,
    pub slots: Arc<Slots>,
    pub committer: Committer,
    pub compactor: Arc<Compactor>,
    pub repositories: Repositories,
    pub indexes: Indexes,
    /// The time by which keepers must have ended their trees, as of the last renewal.
    pub deadline: watch::Sender<Deadline>,
    /// A lock that is held through an adoption, so that a session gets one conversation.
    pub adopting: tokio::sync::Mutex<()>,
}

impl Epoch {
    /// Has a log rendered and compressed, after a turn's end.
    pub fn render_and_compact(&self, id: ConversationId) {
        self.compactor.merge_soon(id);
        self.tasks.spawn((self.context.render)(id));
    }
}
