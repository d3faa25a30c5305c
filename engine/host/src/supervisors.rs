//! The supervisors that are running. One is started whenever a conversation without one is reached.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard},
};

use atlas_model::{Result, lock};
use atlas_protocol::{ConversationId, Error, Note};
use futures::future::BoxFuture;
use tokio::sync::{OwnedSemaphorePermit, oneshot};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    mailbox::{Handle, Inbox, Message, Reply},
    tasks::Tasks,
};

pub const NO_ANSWER: &str = "The host did not answer in time.";

/// A function that gives the task of a new supervisor.
type Supervise = Box<dyn Fn(ConversationId, Inbox) -> BoxFuture<'static, ()> + Send + Sync>;

pub struct Supervisors {
    handles: Mutex<HashMap<ConversationId, Handle>>,
    supervise: Supervise,
    tasks: Tasks,
    running: TaskTracker,
    /// A token that is cancelled when Atlas shuts down and takes its agents with it.
    pub closing: CancellationToken,
}

impl Supervisors {
    pub fn new(tasks: Tasks, supervise: Supervise) -> Self {
        let (handles, running, closing) = Default::default();
        Self { handles, supervise, tasks, running, closing }
    }

    pub fn handles(&self) -> MutexGuard<'_, HashMap<ConversationId, Handle>> {
        lock(&self.handles)
    }

    /// Reaches the conversation's supervisor. One that has to be started gets `slot`.
    pub fn with<T>(
        &self,
        id: ConversationId,
        slot: Option<OwnedSemaphorePermit>,
        reach: impl FnOnce(&Handle) -> T,
    ) -> T {
        let mut handles = self.handles();
        if handles.get(&id).is_some_and(|handle| handle.messages.is_closed()) {
            handles.remove(&id);
        }
        reach(handles.entry(id).or_insert_with(|| {
            let (handle, inbox) = Handle::new(slot);
            self.tasks.spawn(self.running.track_future((self.supervise)(id, inbox)));
            handle
        }))
    }

    /// Sends a message, and waits for its reply.
    pub async fn ask<T>(
        &self,
        id: ConversationId,
        message: impl FnOnce(Reply<T>) -> Message,
    ) -> Result<T> {
        let (reply, replied) = oneshot::channel();
        let send =
            |to: &Handle| to.messages.try_send(message(reply)).ok().map(|()| to.failure.clone());
        let no_answer = || Error::unavailable(NO_ANSWER);
        let mut failure = self.with(id, None, send).ok_or_else(no_answer)?;
        if let Ok(reply) = replied.await {
            return reply;
        }
        let failure = failure.wait_for(Option::is_some).await.ok().and_then(|it| it.clone());
        Err(failure.unwrap_or_else(no_answer))
    }

    /// Adds a note to a conversation's log, and waits until it is stored.
    pub async fn note(&self, id: ConversationId, note: Note) -> Result<()> {
        self.ask(id, |reply| Message::Note(Box::new(note), reply)).await
    }

    /// Lets a supervisor go unless it has unread messages, which are all sent under the same lock.
    pub fn remove_if_idle(&self, id: ConversationId, inbox: &Inbox) -> bool {
        let mut handles = self.handles();
        let done = inbox.messages.is_empty() && !inbox.pending_work.has_changed().unwrap_or(false);
        done && handles.remove(&id).is_some()
    }

    /// Has every supervisor end its agent and record that.
    pub async fn close(&self) {
        self.closing.cancel();
        self.running.close();
        self.running.wait().await;
    }
}
