//! Deleting a conversation.

use atlas_host::calls;
use atlas_machine::session_to_delete;
use atlas_model::{
    Result,
    timing::{GIT_WAIT, POLL},
    workdir::Leftovers,
};
use atlas_protocol::{ConversationId, Error, HostId, UserId};
use atlas_store::Topic;
use tokio::time::timeout;

use crate::conversations::Conversations;

impl Conversations {
    /// Deletes a conversation. It answers once the rows have gone and, unless the host is away, all
    /// that the conversation had there.
    pub async fn delete(&self, user: UserId, id: ConversationId) -> Result<()> {
        let (store, conversation) = (&self.store, self.store.authorize(user, id).await?);
        let present = self.hosts.is_present(conversation.host).await?;
        if present {
            // For the queue, and for the turn's own record. Whatever this leaves goes with the run.
            self.stops.stop(user, id, None).await;
            self.hosts.call(conversation.host, calls::DeleteSession { id }).await?;
        }
        let (host, workdir) = store.workdir(user, id).await?;
        let loaded = store.load(id).await?;
        let session = session_to_delete(&loaded.saved).filter(|_| !present);
        if !store
            .delete(user, Leftovers { workdir, agent: loaded.agent, session, never_stored: false })
            .await?
        {
            return Err(Error::conflict(match present {
                true => "Its agent was started again meanwhile, so it was not deleted. Try again.",
                false => {
                    "Its host is not responding, and may still be running its agent. \
                     Start Atlas on that host, or wait until its lease has lapsed."
                }
            }));
        }
        self.feeds.forget(id);
        if let Err(error) = store.purge(id).await {
            tracing::warn!(%error, conversation = %id, "its rows will be removed later");
        }
        self.await_leftovers(host, id).await;
        Ok(())
    }

    /// Waits, for a bounded time, until the host has tried to remove a conversation's leftovers.
    async fn await_leftovers(&self, host: HostId, id: ConversationId) {
        let store = &self.store;
        let mut woken = store.subscribe(Topic::Leftovers(host));
        let is_due = |(items, tried): &(Leftovers, bool)| items.workdir.id == id && !tried;
        let waiting = async {
            while store.leftovers(host).await.is_ok_and(|all| all.iter().any(is_due))
                && self.hosts.is_present(host).await.unwrap_or(false)
            {
                woken.wait_up_to(POLL).await;
            }
        };
        if timeout(GIT_WAIT, waiting).await.is_err() {
            tracing::debug!(conversation = %id, "its host is still tidying up");
        }
    }
}
