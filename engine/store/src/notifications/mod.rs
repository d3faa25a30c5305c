//! Notifications that wait to be sent. Each is stored in the transaction that makes its news.

mod targets;

use std::time::Duration;

use atlas_model::timing::{NOTIFICATION_GRACE, NOTIFICATION_LIFETIME, as_millis};
use atlas_protocol::{ConversationId, HostId, PermissionId, Seq, TurnId, TurnState, UserId};
pub use targets::Endpoint;
use uuid::Uuid;

use super::{Conversation, Result, Store, Topic, connection::Connection, permissions};

/// A notification that this instance has the right to send, for a while.
pub struct Due {
    pub id: Uuid,
    pub conversation: ConversationId,
    /// Delivery attempts so far, including the one under way.
    pub tries: u64,
    /// What to tell, or `None` once it is no longer news.
    pub event: Option<NotificationEvent>,
}

pub struct NotificationEvent {
    /// How the turn ended, or `None` for a request.
    pub ended: Option<TurnState>,
    pub frame: Seq,
    pub title: String,
    pub user: String,
}

pub(super) async fn turn_ended(
    db: &mut Connection,
    conversation: &Conversation,
    turn: TurnId,
    state: TurnState,
    frame: Seq,
) -> Result<()> {
    match state {
        TurnState::Stopped => Ok(()),
        _ => announce(db, conversation, Some(turn), frame).await,
    }
}

/// Announces a request. Call it before the row is stored, so that a repeated commit adds nothing.
pub(super) async fn request_opening(
    db: &mut Connection,
    conversation: &Conversation,
    request: PermissionId,
) -> Result<()> {
    let sql = "SELECT id FROM permissions WHERE conversation_id = $1 AND id = $2";
    match db.exists(sql, &[&conversation.id, &request]).await? {
        true => Ok(()),
        false => announce(db, conversation, None, request.0).await,
    }
}

async fn announce(
    db: &mut Connection,
    conversation: &Conversation,
    turn: Option<TurnId>,
    frame: Seq,
) -> Result<()> {
    let targets = targets::of(db, conversation.user).await?;
    if targets.is_empty() {
        return Ok(());
    }
    let (id, due) = (Uuid::new_v4(), db.now().await? + as_millis(NOTIFICATION_GRACE));
    // Requests that come in a burst share one notification, which starts at the first of them.
    let sql = "INSERT INTO notifications AS n (conversation_id, target, webhook, id, turn_id, seq, tries, due_at)
               VALUES ($1, $2, $3, $4, $5, $6, 0, $7)
               ON CONFLICT (conversation_id, target) DO UPDATE SET id = $4, turn_id = $5, tries = 0, due_at = $7,
                 seq = CASE WHEN n.tries = 0 AND n.turn_id IS NULL AND excluded.turn_id IS NULL
                            THEN n.seq ELSE $6 END";
    for (target, webhook) in targets {
        db.run(sql, &[&conversation.id, &target, &webhook, &id, &turn, &frame, &due]).await?;
    }
    db.wake(Topic::Notifications);
    Ok(())
}

/// What there is to tell now. Between the news and its turn to be sent, much can happen.
async fn event(
    db: &mut Connection,
    id: ConversationId,
    turn: Option<TurnId>,
    frame: Seq,
) -> Result<Option<NotificationEvent>> {
    let sql = "SELECT c.title, u.name, c.latest_turn, c.read_turn, c.paused,
                 (SELECT state FROM turns WHERE conversation_id = $1 AND id = $2),
                 (SELECT COUNT(*) FROM due_turns WHERE conversation_id = $1)
               FROM conversations c JOIN users u ON u.id = c.user_id WHERE c.id = $1";
    type Columns = (String, String, Option<TurnId>, String, bool, Option<TurnState>, bool);
    let (title, user, latest, read, paused, ended, queued) =
        db.one::<Columns>(sql, &[&id, &turn]).await?;
    let unread = latest != read.parse().ok();
    let frame = match ended {
        None => {
            let open = permissions::open(db, id).await?;
            open.iter().map(|(request, ..)| request.0).find(|at| *at >= frame)
        }
        // It is over once a person has sent the next prompt, which ends the pause.
        Some(state) if state.went_wrong() => (unread && paused).then_some(frame),
        // Of a queue, only the last turn is news, and the one after which it waits for a person.
        Some(_) => (unread && latest == turn && (paused || !queued)).then_some(frame),
    };
    Ok(frame.map(|frame| NotificationEvent { ended, frame, title, user }))
}

impl Store {
    /// The targets for which this instance has work, each with the time until it is due. A webhook
    /// that no instance serves any more is anyone's to clear away.
    pub async fn waiting_targets(&self, instance: HostId) -> Result<Vec<(String, Duration)>> {
        let mut db = self.read().await?;
        let now = db.now().await?;
        let sql = "SELECT target, MIN(due_at) FROM notifications WHERE webhook = 0 OR due_at < $2
                     OR target IN (SELECT target FROM webhooks WHERE instance = $1)
                   GROUP BY target";
        let expired = now - as_millis(NOTIFICATION_LIFETIME);
        let rows = db.all::<(String, i64)>(sql, &[&instance, &expired]).await?.into_iter();
        let span = |due: i64| Duration::from_millis((due - now).try_into().unwrap_or(0));
        Ok(rows.map(|(target, due)| (target, span(due))).collect())
    }

    /// Takes the target's next notification, which no other instance then tries within `span`.
    pub async fn claim_notification(&self, target: &String, span: Duration) -> Result<Option<Due>> {
        let mut db = self.write().await?;
        let now = db.now().await?;
        let sql = "DELETE FROM notifications WHERE target = $1 AND due_at < $2";
        db.run(sql, &[target, &(now - as_millis(NOTIFICATION_LIFETIME))]).await?;
        let sql = "UPDATE notifications SET tries = tries + 1, due_at = $3
                   WHERE target = $1 AND due_at <= $2 AND conversation_id = (
                     SELECT conversation_id FROM notifications WHERE target = $1 ORDER BY due_at LIMIT 1)
                   RETURNING id, conversation_id, tries, turn_id, seq";
        let due = match db.first(sql, &[target, &now, &(now + as_millis(span))]).await? {
            Some((id, conversation, tries, turn, frame)) => {
                let event = event(&mut db, conversation, turn, frame).await?;
                Some(Due { id, conversation, tries, event })
            }
            None => None,
        };
        db.commit().await.map(|()| due)
    }

    /// Removes a notification, or sets its next try. Later news in its place is left alone.
    pub async fn settle_notification(
        &self,
        target: &String,
        id: Uuid,
        again: Option<Duration>,
    ) -> Result<()> {
        let mut db = self.write().await?;
        if let Some(pause) = again {
            let due = db.now().await? + as_millis(pause);
            let sql = "UPDATE notifications SET due_at = $3 WHERE target = $1 AND id = $2";
            db.run(sql, &[target, &id, &due]).await?;
        } else {
            db.run("DELETE FROM notifications WHERE target = $1 AND id = $2", &[target, &id])
                .await?;
        }
        db.commit().await
    }

    pub async fn saw_request(
        &self,
        user: UserId,
        id: ConversationId,
        request: PermissionId,
    ) -> Result<()> {
        let sql = "DELETE FROM notifications WHERE turn_id IS NULL AND seq <= $3
                   AND conversation_id = (SELECT id FROM conversations WHERE id = $1 AND user_id = $2)";
        self.run(sql, &[&id, &user, &request]).await.map(drop)
    }
}
