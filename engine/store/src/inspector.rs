//! Reading the log backwards.

use std::collections::VecDeque;

use atlas_protocol::{ConversationId, Frame, Seq};

use super::{Result, Store};

/// The most rows, and the most bytes, that one step back takes.
const ROWS: u64 = 500;
const BYTES: u64 = 512 << 10;
/// The most that a step keeps of one large piece.
const KEPT_BYTES: usize = 8 << 20;

impl Store {
    /// The last few of the frames that follow `floor` and go up to `upto`, oldest first.
    pub async fn frames_back(
        &self,
        id: ConversationId,
        floor: Seq,
        upto: Seq,
    ) -> Result<Vec<Frame>> {
        let sql = "SELECT last_seq, size FROM frames
                   WHERE conversation_id = $1 AND last_seq > $2 AND last_seq < $3
                   ORDER BY last_seq DESC LIMIT $4";
        let earlier =
            self.read().await?.all::<(Seq, u64)>(sql, &[&id, &floor, &upto, &ROWS]).await?;
        // The row that holds `upto` is always read. Reading starts after the first that won't fit.
        let mut bytes = 0;
        let too_much = (1..).zip(earlier).find(|(count, (_, size))| {
            bytes += size;
            bytes > BYTES || *count == ROWS
        });
        let mut reader = self.log_reader(id, too_much.map_or(floor, |(_, (last, _))| last));
        let (mut kept, mut kept_bytes, mut has_more) = (VecDeque::<Frame>::new(), 0, true);
        while has_more {
            let frames;
            (frames, has_more) = reader.next().await?;
            has_more &= frames.last().is_some_and(|last| last.seq < upto);
            for frame in frames.into_iter().take_while(|frame| frame.seq <= upto) {
                while kept_bytes > KEPT_BYTES
                    && let Some(oldest) = kept.pop_front()
                {
                    kept_bytes -= oldest.body.len();
                }
                kept_bytes += frame.body.len();
                kept.push_back(frame);
            }
        }
        Ok(kept.into())
    }
}
