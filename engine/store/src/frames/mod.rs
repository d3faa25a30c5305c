//! The log. The frames of one commit are packed into one row, which makes a flood cheap to store.
//! Rows are later merged into pieces, in which each frame is compressed against those before it.
//!
//! A row's key is its last frame. Rows may overlap, and every frame is in at least one.

mod compaction;
mod piece;
mod reader;
#[cfg(test)]
mod tests;

use atlas_model::timing::now;
use atlas_protocol::{ConversationId, Frame, Note, Seq, Source, TurnId};
pub use compaction::copy_some;
pub use reader::LogReader;

use super::{
    Head, Packed, Result,
    connection::Connection,
    field::{Value, struct_row},
};

/// The size beyond which a write may outlast the usual bound on a slow network.
const BULK_BYTES: usize = 1 << 20;

struct_row!(Head { seq, spool_offset });

/// Inserts rows. One that is there already was stored by an earlier try of the same commit.
pub(super) async fn insert(db: &mut Connection, rows: &[(ConversationId, &Packed)]) -> Result<()> {
    if rows.iter().map(|(_, row)| row.bytes.len()).sum::<usize>() > BULK_BYTES {
        db.expect_bulk().await?;
    }
    let values: Vec<[&dyn Value; 5]> = (rows.iter())
        .map(|(id, row)| {
            [id as &dyn Value, &row.head.seq, &row.head.spool_offset, &row.size, &row.bytes]
        })
        .collect();
    db.insert_all("frames (conversation_id, last_seq, spool_offset, size, packed)", &values)
        .await?;
    rows.iter().for_each(|(id, row)| db.appended(*id, row));
    Ok(())
}

pub(super) async fn head(db: &mut Connection, id: ConversationId) -> Result<Head> {
    let sql = "SELECT last_seq, spool_offset FROM frames WHERE conversation_id = $1
               ORDER BY last_seq DESC LIMIT 1";
    Ok(db.first(sql, &[&id]).await?.unwrap_or_default())
}

/// Appends a note to the log. The supervisor must have no frames on their way, or be fenced off.
pub(super) async fn append_note(
    db: &mut Connection,
    id: ConversationId,
    turn: Option<TurnId>,
    note: &Note,
) -> Result<Seq> {
    let head = head(db, id).await?;
    let (seq, body) = (head.seq.next(), atlas_model::json(note).into());
    let frame = Frame { seq, turn, from: Source::Atlas, time: now(), body };
    let packed = Packed::new(&[frame], head.spool_offset);
    insert(db, packed.as_ref().map(|packed| (id, packed)).as_slice()).await?;
    Ok(seq)
}
