//! Continuations: conversations that are adopted, forked or handed over. Each is built in steps, so
//! that no other write waits long, and is hidden until it is whole.

use atlas_model::{
    commit::{Change, Saved},
    workdir::Workdir,
};
use atlas_protocol::{
    Attachment, AttachmentId, ConversationId, Error, ForkPoint, Frame, Note, Seq, TurnId, UserId,
};
use tokio::time::Instant;

use crate::{
    Fence, Packed, Result, Store, StoreError, commit,
    connection::Connection,
    conversations::{Conversation, HIDDEN, give_way, insert},
    field::Text,
    frames, retry,
};

/// The frames in a row: about as many as in a live run's commit, so that reading one stays cheap.
const FRAMES_IN_ROW: usize = 64;
/// The bytes of a probe's frames that one transaction stores, unless a single row is larger.
const STEP_BYTES: u64 = 1 << 20;

/// A new conversation that goes on from earlier work.
pub struct Continuation {
    pub user: UserId,
    pub agent: String,
    pub workdir: Workdir,
    pub title: String,
    pub origin: Origin,
    /// The frames of the probe that got it its session. They are numbered anew.
    pub frames: Vec<Frame>,
    pub saved: Saved,
}

pub enum Origin {
    Adopted,
    Forked { original: ConversationId, cut: Cut },
    HandedOver { transcript: String, note: Note },
}

/// The place at which a fork leaves its original.
#[derive(Clone, Copy)]
pub enum Cut {
    /// The end. This was the original's last turn when its session was forked.
    End(Option<TurnId>),
    /// The end of this turn, which is this frame.
    Turn(TurnId, Seq),
}

/// What a fork takes from its original, as that was at one moment.
struct Inheritance {
    user: UserId,
    original: ConversationId,
    end: Seq,
    attachments: Vec<AttachmentId>,
}

async fn last_turn(
    db: &mut Connection,
    user: UserId,
    id: ConversationId,
) -> Result<Option<TurnId>, Error> {
    let sql = "SELECT latest_turn, (SELECT id FROM turns WHERE conversation_id = $1 AND state = 'running')
               FROM conversations WHERE id = $1 AND user_id = $2";
    let row = db.first::<(_, Option<TurnId>)>(sql, &[&id, &user]).await?;
    match row.ok_or_else(Error::no_conversation)? {
        (latest, None) => Ok(latest),
        _ => Err(Error::conflict("A turn is running. Stop it, or wait for its end.")),
    }
}

/// Locks a conversation that is being built, unless its host has lost its lease since it began.
async fn lock_hidden(db: &mut Connection, id: ConversationId) -> Result<()> {
    let sql = "UPDATE conversations SET paused = paused WHERE id = $1 AND user_id = $2
               AND building_epoch = (SELECT epoch FROM hosts WHERE id = conversations.host_id)";
    match db.run(sql, &[&id, &HIDDEN]).await? {
        0 => Err(StoreError::Fenced),
        _ => db.expect_bulk().await,
    }
}

/// The attachments that have been sent, less those that only prompts after the cut have.
async fn attachments_before(
    db: &mut Connection,
    id: ConversationId,
    cut: Cut,
) -> Result<Vec<AttachmentId>> {
    let sql = "SELECT id FROM attachments WHERE conversation_id = $1 AND unsent_since IS NULL";
    let mut sent: Vec<AttachmentId> = db.all(sql, &[&id]).await?;
    if let Cut::Turn(turn, _) = cut {
        let sql = "SELECT t.attachments, t.ended_at - (
                     SELECT ended_at FROM turns WHERE conversation_id = $1 AND id = $2)
                   FROM turns t WHERE t.conversation_id = $1 AND t.attachments <> '[]'
                   ORDER BY t.number";
        let prompts = db.all::<(Vec<Attachment>, Option<i64>)>(sql, &[&id, &turn]).await?;
        sent.retain(|file| {
            let mut uses = prompts.iter().filter(|(all, _)| all.iter().any(|it| it.id == *file));
            // One that no prompt has was inherited by the original itself.
            uses.clone().next().is_none()
                || uses.any(|(_, later_by)| later_by.is_some_and(|millis| millis <= 0))
        });
    }
    Ok(sent)
}

async fn copy_attachment(
    db: &mut Connection,
    from: ConversationId,
    to: ConversationId,
    id: AttachmentId,
) -> Result<()> {
    for sql in [
        "INSERT INTO attachments (conversation_id, id, name, media_type, size)
         SELECT $1, id, name, media_type, size FROM attachments WHERE conversation_id = $2 AND id = $3",
        "INSERT INTO attachment_bytes (conversation_id, id, bytes)
         SELECT $1, id, bytes FROM attachment_bytes WHERE conversation_id = $2 AND id = $3",
    ] {
        db.run(sql, &[&to, &from, &id]).await?;
    }
    Ok(())
}

impl Store {
    /// The turn that started last. It refuses while that one runs.
    pub async fn at_rest(&self, user: UserId, id: ConversationId) -> Result<Option<TurnId>, Error> {
        last_turn(&mut self.read().await?, user, id).await
    }

    /// The place at which the agent could fork its session after a turn, and that turn's last frame.
    pub async fn fork_point(
        &self,
        id: ConversationId,
        turn: TurnId,
    ) -> Result<Option<(ForkPoint, Seq)>> {
        let sql = "SELECT fork_point, fork_seq FROM turns
                   WHERE conversation_id = $1 AND id = $2 AND fork_point IS NOT NULL";
        self.read().await?.first(sql, &[&id, &turn]).await
    }

    pub async fn create_continuation(&self, fence: Fence, new: Continuation) -> Result<(), Error> {
        let id = new.workdir.id;
        let built = self.build(fence, new).await;
        if built.is_err() {
            retry(|| self.purge(id)).await?;
        }
        built
    }

    async fn build(&self, fence: Fence, new: Continuation) -> Result<(), Error> {
        let (id, user) = (new.workdir.id, new.user);
        if let Some(inheritance) = self.begin_building(fence, &new).await? {
            self.inherit(id, inheritance).await?;
        }
        self.append(id, new.frames).await?;

        let mut db = self.write_as(fence).await?;
        lock_hidden(&mut db, id).await?;
        // The agent's title would no longer say where the conversation comes from.
        let renamed = !matches!(new.origin, Origin::Adopted);
        let sql =
            "UPDATE conversations SET user_id = $2, title = $3, renamed = $4, building_epoch = NULL
             WHERE id = $1";
        db.run(sql, &[&id, &user, &new.title, &renamed]).await?;
        let conversation = Conversation { id, user, host: fence.host, has_run: false };
        commit::apply(&mut db, &conversation, &Change::Saved(new.saved)).await?;
        conversation.wake_viewers(&mut db);
        Ok(db.commit().await?)
    }

    /// Stores the hidden conversation, with all of its history that is small.
    async fn begin_building(
        &self,
        fence: Fence,
        new: &Continuation,
    ) -> Result<Option<Inheritance>, Error> {
        let end = match new.origin {
            Origin::Forked { original, cut: Cut::End(_) } => self.compact(original).await?,
            Origin::Forked { original, cut: Cut::Turn(_, end) } => {
                self.compact(original).await.map(|_| end)?
            }
            _ => Seq(0),
        };
        let (mut db, id, user) = (self.write_as(fence).await?, new.workdir.id, new.user);
        insert(&mut db, HIDDEN, fence.host, new.agent.clone(), &new.workdir).await?;
        let sql =
            "UPDATE conversations SET building_epoch = (SELECT epoch FROM hosts WHERE id = $2)
             WHERE id = $1";
        db.run(sql, &[&id, &fence.host]).await?;
        let inheritance = match new.origin {
            Origin::Adopted => None,
            Origin::Forked { original, cut } => {
                Conversation::lock(&mut db, user, original).await?;
                if let Cut::End(after) = cut
                    && last_turn(&mut db, user, original).await? != after
                {
                    return Err(Error::conflict("The conversation went on meanwhile. Try again."));
                }
                frames::append_note(&mut db, id, None, &Note::Inherited { frames: end.0 }).await?;
                let sql = "INSERT INTO handovers (conversation_id, transcript, recent)
                           SELECT $1, transcript, recent FROM handovers WHERE conversation_id = $2";
                db.run(sql, &[&id, &original]).await?;
                let attachments = attachments_before(&mut db, original, cut).await?;
                Some(Inheritance { user, original, end, attachments })
            }
            Origin::HandedOver { ref transcript, ref note } => {
                let sql = "INSERT INTO handovers (conversation_id, transcript) VALUES ($1, $2)";
                db.run(sql, &[&id, &Text(transcript.clone())]).await?;
                frames::append_note(&mut db, id, None, note).await?;
                None
            }
        };
        db.commit().await?;
        Ok(inheritance)
    }

    /// Copies the log and the attachments. The original is not locked, and may go on meanwhile.
    async fn inherit(&self, id: ConversationId, inheritance: Inheritance) -> Result<(), Error> {
        let Inheritance { user, original, end, mut attachments } = inheritance;
        let sql = "SELECT last_seq FROM frames WHERE conversation_id = $1 AND last_seq <= $2
                   ORDER BY last_seq DESC LIMIT 1";
        let whole = self.read().await?.first(sql, &[&original, &end]).await?.unwrap_or(Seq(0));
        let mut copied = Seq(0);
        while copied < whole || !attachments.is_empty() {
            let mut db = self.write().await?;
            let began = Instant::now();
            lock_hidden(&mut db, id).await?;
            let step = match attachments.pop() {
                Some(attachment) => copy_attachment(&mut db, original, id, attachment).await,
                None => frames::copy_some(&mut db, original, id, copied, whole)
                    .await
                    .map(|to| copied = to),
            };
            // Its rows go only after it is hidden, so a step that was in time has missed none.
            self.authorize(user, original).await?;
            step?;
            db.commit().await?;
            give_way(began).await;
        }
        // An earlier turn may end inside a piece.
        let mut reader = self.log_reader(original, whole);
        while copied < end {
            let read = reader.next().await;
            self.authorize(user, original).await?;
            let (mut frames, _) = read?;
            frames.retain(|frame| frame.seq <= end);
            copied = frames.last().ok_or(StoreError::Damaged("frames"))?.seq;
            self.append(id, frames).await?;
        }
        Ok(())
    }

    async fn append(&self, id: ConversationId, mut log: Vec<Frame>) -> Result<()> {
        let end = self.log_end(id).await?;
        log.iter_mut().zip(end.0 + 1..).for_each(|(frame, seq)| frame.seq = Seq(seq));
        let mut rest = &log[..];
        while !rest.is_empty() {
            let mut db = self.write().await?;
            let (began, mut bytes) = (Instant::now(), 0);
            lock_hidden(&mut db, id).await?;
            while bytes < STEP_BYTES
                && let Some(some) = rest.split_off(..rest.len().min(FRAMES_IN_ROW))
                && let Some(row) = Packed::new(some, 0)
            {
                frames::insert(&mut db, &[(id, &row)]).await?;
                bytes += row.size();
            }
            db.commit().await?;
            give_way(began).await;
        }
        Ok(())
    }
}
