//! How the rest of the host reaches a supervisor, and what it can see of one without asking.

use std::time::Instant;

use atlas_model::Result;
use atlas_protocol::{Error, Note, StopOutcome, TurnId, UserId};
use atlas_store::Orders;
use serde_json::Value;
use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot, watch};

const MAILBOX: usize = 256;

pub type Reply = oneshot::Sender<Result<Value>>;

pub enum Mail {
    /// A Stop that may not have reached the database.
    Stop(TurnId),
    /// Another conversation needs the room.
    Retire,
    Resume(Reply),
    FreshStart(Reply),
    EndBackground(Reply),
    Configure(Wish),
    Retitle(String, Reply),
    Note(Box<Note>, Reply),
    Close(Reply),
    /// A person goes on in a terminal.
    Release(Reply),
    Dispose(Reply),
}

/// A value that a person wants a setting to have.
pub struct Wish {
    pub setting: String,
    pub value: String,
    pub reply: Reply,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Presence {
    pub user: Option<UserId>,
    pub turn: Option<TurnId>,
    /// The stopped turn whose work ceased last, and whether all of its processes died.
    pub ceased: Option<(TurnId, bool)>,
    pub idle_since: Option<Instant>,
    /// Its agent cannot resume, so it is the last to be retired for room.
    pub irreplaceable: bool,
    pub leaving: bool,
    pub waiting_for_room: bool,
    /// It has taken up the conversation, and settled a turn whose keeper was gone.
    pub recovered: bool,
}

pub struct Handle {
    pub mail: mpsc::Sender<Mail>,
    pub orders: watch::Sender<Orders>,
    pub presence: watch::Receiver<Presence>,
    /// The error on which the supervisor gave up, and left its mail unanswered.
    pub failure: watch::Receiver<Option<Error>>,
}

pub struct Inbox {
    /// Set aside for a run that is taken over, before any waiting prompt can have it.
    pub room: Option<OwnedSemaphorePermit>,
    pub mail: mpsc::Receiver<Mail>,
    pub orders: watch::Receiver<Orders>,
    pub presence: watch::Sender<Presence>,
    pub failure: watch::Sender<Option<Error>>,
}

impl Handle {
    pub fn new(room: Option<OwnedSemaphorePermit>) -> (Self, Inbox) {
        let (mail, orders) = (mpsc::channel(MAILBOX), watch::channel(Orders::default()));
        let (presence, failure) = (watch::channel(Presence::default()), watch::channel(None));
        let handle =
            Self { mail: mail.0, orders: orders.0, presence: presence.1, failure: failure.1 };
        (
            handle,
            Inbox {
                room,
                mail: mail.1,
                orders: orders.1,
                presence: presence.0,
                failure: failure.0,
            },
        )
    }

    /// Stops the user's turn without the database, if it is this supervisor's.
    pub fn stop(&self, user: UserId, named: Option<TurnId>) -> Option<LocalStop> {
        let presence = *self.presence.borrow();
        // A repeat may name a turn that has ceased, and that the database does not know to have.
        let ceased = named.filter(|named| presence.ceased.is_some_and(|(turn, _)| turn == *named));
        let turn =
            ceased.or(presence.turn.filter(|turn| named.is_none_or(|named| named == *turn)))?;
        let delivered = presence.user == Some(user) && self.mail.try_send(Mail::Stop(turn)).is_ok();
        delivered.then(|| LocalStop { turn, presence: self.presence.clone() })
    }
}

pub struct LocalStop {
    pub turn: TurnId,
    presence: watch::Receiver<Presence>,
}

impl LocalStop {
    /// Waits for ever if the turn ends in another way.
    pub async fn ceased(&mut self) -> StopOutcome {
        let is_ours =
            |presence: &Presence| presence.ceased.is_some_and(|(turn, _)| turn == self.turn);
        let ceased =
            self.presence.wait_for(is_ours).await.ok().and_then(|presence| presence.ceased);
        match ceased {
            Some((_, true)) => StopOutcome::Aborted,
            Some((_, false)) => StopOutcome::Unconfirmed,
            None => std::future::pending().await,
        }
    }

    pub fn running(&self) -> Option<TurnId> {
        let presence = *self.presence.borrow();
        presence.turn.filter(|turn| presence.ceased != Some((*turn, true)))
    }
}
