//! Merging a log's rows into pieces. A piece never changes once it is stored.

use atlas_protocol::{ConversationId, HostId, Seq};

use super::{
    piece::{Piece, PieceBuilder, Replays},
    reader::{DAMAGED, Findings, off_runtime},
};
use crate::{
    Result, Store,
    connection::Connection,
    conversations::{HIDDEN, own_sessions, sessions_opened},
    field::struct_row,
};

/// The most rows, and the most bytes, that one transaction removes or copies.
const STEP_ROWS: u64 = 1000;
const STEP_BYTES: u64 = 2 << 20;

/// The frames of the last piece: those after `earlier`, up to `seq`.
#[derive(Clone, Copy, Default)]
struct Span {
    earlier: Seq,
    seq: Seq,
}

struct_row!(Span { earlier, seq });

impl Store {
    /// The logs that are not fully merged: this host's, and those of hosts that have gone.
    pub async fn unmerged_logs(&self, here: HostId) -> Result<Vec<ConversationId>> {
        let mut db = self.read().await?;
        db.expect_bulk().await?;
        let sql = "SELECT c.id FROM conversations c JOIN hosts h ON h.id = c.host_id
                   LEFT JOIN compaction m ON m.conversation_id = c.id
                   WHERE (h.id = $1 OR h.lease_until <= 0) AND c.user_id <> $2 AND EXISTS (
                     SELECT 1 FROM frames WHERE conversation_id = c.id
                       AND last_seq > COALESCE(m.earlier_seq, 0) AND last_seq <> COALESCE(m.seq, 0))";
        db.all(sql, &[&here, &HIDDEN]).await
    }

    /// Merges all that a log holds now, and gives the end of its last piece.
    pub async fn compact(&self, id: ConversationId) -> Result<Seq> {
        let end = self.log_end(id).await?;
        while self.compact_some(id, end).await? {}
        Ok(self.last_piece(id).await?.0.seq)
    }

    async fn last_piece(&self, id: ConversationId) -> Result<(Span, Replays)> {
        let sql = "SELECT earlier_seq, seq, replays FROM compaction WHERE conversation_id = $1";
        Ok(self.read().await?.first(sql, &[&id]).await?.unwrap_or_default())
    }

    /// Makes the next piece, and says whether more are due before `upto`.
    pub async fn compact_some(&self, id: ConversationId, upto: Seq) -> Result<bool> {
        let (last, replays) = self.last_piece(id).await?;
        // A crash may have come between that piece and the removal of its rows.
        self.remove_spare_rows(id, last, true).await?;
        if last.seq >= upto {
            return Ok(false);
        }
        let mut sessions = Vec::new();
        let (piece, findings) =
            self.build_piece(id, last.seq, upto, replays, &mut sessions).await?;
        let span = match (&piece, findings.damaged) {
            (Some(piece), _) => Span { earlier: last.seq, seq: piece.last_seq },
            // A damaged row stays as it is, since some of it might be saved by hand.
            (None, Some(damaged)) => {
                Span { earlier: Seq(damaged.end().0 - 1), seq: *damaged.end() }
            }
            (None, None) => return Ok(false),
        };
        let mut db = self.write().await?;
        let Some(user) = self.lock_against_deletion(&mut db, id).await? else { return Ok(false) };
        db.expect_bulk().await?;
        let replays = piece.as_ref().map(|piece| piece.replays.clone()).unwrap_or_default();
        if !advance(&mut db, id, last.seq, span, replays).await? {
            return Ok(true);
        }
        own_sessions(&mut db, user, sessions).await?;
        if let Some(Piece { last_seq, size, bytes, .. }) = piece {
            // The spool's offset is read only from the log's last row, which keeps it.
            let sql = "INSERT INTO frames (conversation_id, last_seq, spool_offset, size, packed)
                       VALUES ($1, $2, 0, $3, $4)
                       ON CONFLICT (conversation_id, last_seq) DO UPDATE SET size = $3, packed = $4";
            db.run(sql, &[&id, &last_seq, &size, &bytes]).await?;
        }
        let has_more = remove_some(&mut db, id, span, findings.has_secrets).await?;
        db.commit().await?;
        if has_more {
            self.remove_spare_rows(id, span, findings.has_secrets).await?;
        }
        Ok(span.seq < upto)
    }

    /// The piece of the frames that follow `after`, unless there are none that can be read. It adds
    /// the sessions that they open to `sessions`.
    async fn build_piece(
        &self,
        id: ConversationId,
        after: Seq,
        upto: Seq,
        replays: Replays,
        sessions: &mut Vec<String>,
    ) -> Result<(Option<Piece>, Findings)> {
        let mut reader = self.log_reader(id, after);
        let (mut frames, mut has_more) = reader.next().await?;
        let bytes = frames.iter().map(|frame| frame.body.len()).sum();
        let expected = if has_more { usize::MAX } else { bytes };
        let mut builder = PieceBuilder::new(replays, expected).map_err(|_| DAMAGED)?;
        loop {
            if let Some(damaged) = &reader.findings().damaged {
                frames.retain(|frame| frame.seq < *damaged.start());
                has_more = false;
            }
            sessions.extend(sessions_opened(&frames));
            let is_complete;
            (is_complete, builder) =
                off_runtime(move || Ok((builder.extend(&frames, upto)?, builder))).await?;
            if is_complete || !has_more {
                break;
            }
            (frames, has_more) = reader.next().await?;
        }
        let findings = reader.findings().clone();
        if builder.is_empty() {
            return Ok((None, findings));
        }
        let base = match builder.base() {
            Some(key) => Some((key, self.piece(id, key).await?)),
            None => None,
        };
        Ok((Some(off_runtime(move || builder.finish(base)).await?), findings))
    }

    async fn remove_spare_rows(&self, id: ConversationId, span: Span, erase: bool) -> Result<()> {
        while !spare_rows(&mut self.read().await?, id, span).await?.is_empty() {
            let mut db = self.write().await?;
            remove_some(&mut db, id, span, erase).await?;
            db.commit().await?;
        }
        Ok(())
    }
}

/// Records the next piece. False if someone else has made one since `from` was read.
async fn advance(
    db: &mut Connection,
    id: ConversationId,
    from: Seq,
    span: Span,
    replays: Replays,
) -> Result<bool> {
    let sql = "INSERT INTO compaction (conversation_id, earlier_seq, seq, replays) VALUES ($1, $2, $3, $4)
               ON CONFLICT (conversation_id) DO UPDATE SET earlier_seq = $2, seq = $3, replays = $4
               WHERE compaction.seq = $5";
    Ok(db.run(sql, &[&id, &span.earlier, &span.seq, &replays, &from]).await? > 0)
}

/// The keys and sizes of the last rows whose frames the piece holds, the last first.
async fn spare_rows(
    db: &mut Connection,
    id: ConversationId,
    span: Span,
) -> Result<Vec<(Seq, u64)>> {
    let sql = "SELECT last_seq, CAST(length(packed) AS BIGINT) FROM frames
               WHERE conversation_id = $1 AND last_seq > $2 AND last_seq < $3
               ORDER BY last_seq DESC LIMIT $4";
    db.all(sql, &[&id, &span.earlier, &span.seq, &STEP_ROWS]).await
}

/// The key of the last of these rows that fits in a step, and whether any may be left.
fn step_end(rows: &[(Seq, u64)]) -> Option<(Seq, bool)> {
    let mut bytes = 0;
    let full = rows.iter().find(|(_, size)| {
        bytes += size;
        bytes >= STEP_BYTES
    });
    let (end, _) = full.or(rows.last())?;
    Some((*end, full.is_some() || rows.len() as u64 == STEP_ROWS))
}

/// Removes some of the rows that a piece holds, and says whether there may be more. The last go
/// first, so that readers meet no gap. With `erase`, they may have held secrets, of which no byte
/// is to stay on the disk.
async fn remove_some(
    db: &mut Connection,
    id: ConversationId,
    span: Span,
    erase: bool,
) -> Result<bool> {
    let (first, has_more) = step_end(&spare_rows(db, id, span).await?).unwrap_or((span.seq, false));
    let sql = "DELETE FROM frames WHERE conversation_id = $1 AND last_seq >= $2 AND last_seq < $3";
    db.run(sql, &[&id, &first, &span.seq]).await?;
    if erase {
        db.erase_soon().await?;
    }
    Ok(has_more)
}

/// Copies the next few rows after `after` to a fork, in which each frame stands one place later,
/// and gives the last frame of the original that it then has. `upto` is from [`Store::compact`], so
/// the rows do not change between two steps.
pub async fn copy_some(
    db: &mut Connection,
    from: ConversationId,
    to: ConversationId,
    after: Seq,
    upto: Seq,
) -> Result<Seq> {
    let sql = "SELECT last_seq, CAST(length(packed) AS BIGINT) FROM frames
               WHERE conversation_id = $1 AND last_seq > $2 AND last_seq <= $3
               ORDER BY last_seq LIMIT $4";
    let rows = db.all(sql, &[&from, &after, &upto, &STEP_ROWS]).await?;
    let (end, _) = step_end(&rows).ok_or(DAMAGED)?;
    let sql = "INSERT INTO frames (conversation_id, last_seq, spool_offset, size, packed)
               SELECT $1, last_seq + 1, 0, size, packed FROM frames
               WHERE conversation_id = $2 AND last_seq > $3 AND last_seq <= $4";
    db.run(sql, &[&to, &from, &after, &end]).await?;
    let span = Span { earlier: end, seq: end.next() };
    advance(db, to, after.next(), span, Replays::default()).await.map(|_| end)
}
