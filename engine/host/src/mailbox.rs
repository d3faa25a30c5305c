//! How the rest of the host reaches a supervisor, and what it can see of one without asking.

use std::time::Instant;

use atlas_model::{Result, workdir::Workdir};
use atlas_protocol::{Error, Note, Resumed, StopOutcome, TurnId, UserId};
use atlas_store::PendingWork;
use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot, watch};

const MAILBOX: usize = 256;

pub type Reply<T = ()> = oneshot::Sender<Result<T>>;

pub enum Message {
    /// A Stop that may not have reached the database.
    Stop(TurnId),
    /// Another conversation needs the slot.
    Retire,
    Resume(Reply<Resumed>),
    /// This and the next have the transcript that a new session is told.
    FreshStart(String, Reply),
    ChangeFolder(Box<Workdir>, String, Reply),
    EndBackground(Reply<StopOutcome>),
    EndTask(String, Reply<StopOutcome>),
    Configure(SettingChange),
    Retitle(String, Reply),
    Note(Box<Note>, Reply),
    CloseSession(Reply),
    HandToTerminal(Reply<String>),
    DeleteSession(Reply),
}

/// A value that a person wants a setting to have.
pub struct SettingChange {
    pub setting: String,
    pub value: String,
    pub reply: Reply,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SupervisorStatus {
    pub user: Option<UserId>,
    pub turn: Option<TurnId>,
    /// The stopped turn whose work ceased last, and whether all of its processes died.
    pub ceased: Option<(TurnId, bool)>,
    pub idle_since: Option<Instant>,
    /// Whether its agent cannot resume, which makes it the last to be retired for its slot.
    pub not_resumable: bool,
    pub leaving: bool,
    pub waiting_for_slot: bool,
    /// Whether it has taken up the conversation, and settled a turn whose keeper was gone.
    pub recovered: bool,
}

pub struct Handle {
    pub messages: mpsc::Sender<Message>,
    pub pending_work: watch::Sender<PendingWork>,
    pub status: watch::Receiver<SupervisorStatus>,
    /// The error on which the supervisor gave up, and left its messages unanswered.
    pub failure: watch::Receiver<Option<Error>>,
}

pub struct Inbox {
    /// The slot set aside for a run that is taken over, before any waiting prompt can have it.
    pub slot: Option<OwnedSemaphorePermit>,
    pub messages: mpsc::Receiver<Message>,
    pub pending_work: watch::Receiver<PendingWork>,
    pub status: watch::Sender<SupervisorStatus>,
    pub failure: watch::Sender<Option<Error>>,
}

impl Handle {
    pub fn new(slot: Option<OwnedSemaphorePermit>) -> (Self, Inbox) {
        let (messages, pending_work) =
            (mpsc::channel(MAILBOX), watch::channel(PendingWork::default()));
        let (status, failure) = (watch::channel(SupervisorStatus::default()), watch::channel(None));
        let handle = Self {
            messages: messages.0,
            pending_work: pending_work.0,
            status: status.1,
            failure: failure.1,
        };
        (
            handle,
            Inbox {
                slot,
                messages: messages.1,
                pending_work: pending_work.1,
                status: status.0,
                failure: failure.0,
            },
        )
    }

    /// Stops the user's turn without the database, if it is this supervisor's.
    pub fn stop(&self, user: UserId, named: Option<TurnId>) -> Option<LocalStop> {
        let status = *self.status.borrow();
        // A repeat may name a turn that has ceased, and that the database does not know to have.
        let ceased = named.filter(|named| status.ceased.is_some_and(|(turn, _)| turn == *named));
        let turn =
            ceased.or(status.turn.filter(|turn| named.is_none_or(|named| named == *turn)))?;
        let delivered =
            status.user == Some(user) && self.messages.try_send(Message::Stop(turn)).is_ok();
        delivered.then(|| LocalStop { turn, status: self.status.clone() })
    }
}

pub struct LocalStop {
    pub turn: TurnId,
    status: watch::Receiver<SupervisorStatus>,
}

impl LocalStop {
    /// Waits until the stopped turn's work has ceased, or for ever if it ends in another way.
    pub async fn ceased(&mut self) -> StopOutcome {
        let is_ours =
            |status: &SupervisorStatus| status.ceased.is_some_and(|(turn, _)| turn == self.turn);
        let ceased = self.status.wait_for(is_ours).await.ok().and_then(|status| status.ceased);
        match ceased {
            Some((_, true)) => StopOutcome::Aborted,
            Some((_, false)) => StopOutcome::Unconfirmed,
            None => std::future::pending().await,
        }
    }

    pub fn running(&self) -> Option<TurnId> {
        let status = *self.status.borrow();
        status.turn.filter(|turn| status.ceased != Some((*turn, true)))
    }
}
