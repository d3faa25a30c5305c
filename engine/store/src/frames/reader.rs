//! Reading the log forwards, in batches of bounded size.

use std::{collections::VecDeque, io, mem::take, ops::RangeInclusive};

use atlas_protocol::{ConversationId, Frame, Seq};
use futures::{Stream, stream};

use super::head;
use crate::{
    Result, Store, StoreError,
    connection::Parameters,
    packed::format::{self, Unpacker},
};

/// The size at which a batch ends, so that its memory is bounded by this and one frame.
const BATCH_BYTES: u64 = 1 << 20;
/// The most rows of one query.
const ROWS: usize = 2000;
pub(super) const DAMAGED: StoreError = StoreError::Damaged("frames");

/// A reader of one log. It keeps a piece open between batches, so none is decompressed twice.
pub struct LogReader {
    store: Store,
    id: ConversationId,
    /// The last frame that it has given.
    after: Seq,
    /// What was fetched for the frames that follow.
    ahead: Fetched,
}

struct Row {
    last_seq: Seq,
    bytes: Vec<u8>,
    base: Vec<u8>,
}

#[derive(Default)]
struct Fetched {
    open: Option<Unpacker>,
    rows: VecDeque<Row>,
    /// The key of the last row that was fetched.
    last_seq: Seq,
    /// Whether the database may have had further rows.
    has_more: bool,
    findings: Findings,
}

/// What a reader has met in the rows that it opened.
#[derive(Clone, Default)]
pub(super) struct Findings {
    /// The first frames for which it gave stand-ins.
    pub damaged: Option<RangeInclusive<Seq>>,
    pub has_secrets: bool,
}

impl Fetched {
    fn is_empty(&self) -> bool {
        self.open.is_none() && self.rows.is_empty()
    }

    fn is_plain(&self) -> bool {
        self.open.is_none() && self.rows.iter().all(|row| format::is_plain(&row.bytes))
    }

    /// The next batch of the frames that follow `after`.
    fn unpack(&mut self, mut after: Seq) -> Vec<Frame> {
        let (mut frames, mut size) = (Vec::new(), 0);
        while size < BATCH_BYTES {
            let Some(open) = &mut self.open else {
                let Some(row) = self.rows.pop_front() else { break };
                // A row that would leave a gap is spare: a later piece holds its frames too.
                self.open = Some(self.open_row(row, after)).filter(|it| it.position <= after);
                continue;
            };
            match (open.next_after(after), open.last_seq) {
                (Ok(Some(frame)), _) => {
                    (after, size) = (frame.seq, size + frame.body.len() as u64 + 5);
                    frames.push(frame);
                }
                (Ok(None), _) => self.open = None,
                (Err(_), last_seq) => self.open = Some(self.stand_in(after, last_seq)),
            }
        }
        self.open.take_if(|open| open.last_seq == after);
        frames
    }

    fn open_row(&mut self, Row { last_seq, bytes, base }: Row, after: Seq) -> Unpacker {
        let redacted = format::redacted(&bytes);
        self.findings.has_secrets |= redacted.is_some();
        let opened = Unpacker::new(last_seq, redacted.unwrap_or(bytes), &base);
        opened.unwrap_or_else(|_| self.stand_in(after, last_seq))
    }

    fn stand_in(&mut self, after: Seq, last_seq: Seq) -> Unpacker {
        self.findings.damaged.get_or_insert(after.next()..=last_seq);
        Unpacker::stand_in(after, last_seq)
    }
}

impl LogReader {
    /// Some of the frames that follow, and whether there may be more. It may be called again after
    /// an error, a cancellation or the log's end.
    pub async fn next(&mut self) -> Result<(Vec<Frame>, bool)> {
        let (mut ahead, after) = (take(&mut self.ahead), self.after);
        loop {
            if ahead.is_empty() {
                let from = after.max(ahead.last_seq);
                ahead = Fetched { findings: ahead.findings, ..self.fetch(from).await? };
                if ahead.is_empty() {
                    self.ahead = ahead;
                    return if from == after { Ok((Vec::new(), false)) } else { Err(DAMAGED) };
                }
            }
            let frames;
            (frames, ahead) = match ahead.is_plain() {
                true => (ahead.unpack(after), ahead),
                false => off_runtime(move || Ok((ahead.unpack(after), ahead))).await?,
            };
            if let Some(last) = frames.last() {
                let has_more = ahead.has_more || last.seq < ahead.last_seq;
                (self.after, self.ahead) = (last.seq, ahead);
                return Ok((frames, has_more));
            }
        }
    }

    pub(super) fn findings(&self) -> &Findings {
        &self.ahead.findings
    }

    async fn fetch(&self, after: Seq) -> Result<Fetched> {
        let sql = "SELECT last_seq, size, packed FROM frames
                   WHERE conversation_id = $1 AND last_seq > $2 AND last_seq <= (
                     SELECT MAX(last_seq) FROM (
                       SELECT last_seq, SUM(size) OVER (ORDER BY last_seq) - size AS earlier FROM (
                         SELECT last_seq, size FROM frames WHERE conversation_id = $1 AND last_seq > $2
                         ORDER BY last_seq LIMIT $3
                       ) following
                     ) sized WHERE earlier < $4
                   ) ORDER BY last_seq";
        let parameters: Parameters = &[&self.id, &after, &(ROWS as u64), &BATCH_BYTES];
        let read = self.store.read().await?.all::<(Seq, u64, Vec<u8>)>(sql, parameters).await;
        let rows = match read {
            // A read's size is not known beforehand.
            Err(StoreError::Timeout) => {
                let mut db = self.store.read().await?;
                db.expect_bulk().await?;
                db.all(sql, parameters).await?
            }
            rows => rows?,
        };
        let size: u64 = rows.iter().map(|(_, size, _)| size).sum();
        let has_more = rows.len() == ROWS || size >= BATCH_BYTES;
        let mut fetched = Fetched { has_more, ..Fetched::default() };
        for (last_seq, _, bytes) in rows {
            let base = match format::base_of(last_seq, &bytes) {
                Some(key) => self.store.piece(self.id, key).await?,
                None => Vec::new(),
            };
            fetched.last_seq = last_seq;
            fetched.rows.push_back(Row { last_seq, bytes, base });
        }
        Ok(fetched)
    }
}

/// Runs zstd on a thread of its own.
pub(super) async fn off_runtime<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|_| StoreError::Timeout)?.map_err(|_| DAMAGED)
}

impl Store {
    /// The log's last frame.
    pub async fn log_end(&self, id: ConversationId) -> Result<Seq> {
        Ok(head(&mut self.read().await?, id).await?.seq)
    }

    pub fn log_reader(&self, id: ConversationId, after: Seq) -> LogReader {
        LogReader { store: self.clone(), id, after, ahead: Fetched::default() }
    }

    /// Some of the frames that follow `after`, and whether there may be more. To read on, a
    /// [`LogReader`] is quicker.
    pub async fn frames(&self, id: ConversationId, after: Seq) -> Result<(Vec<Frame>, bool)> {
        self.log_reader(id, after).next().await
    }

    /// The log from `after` to where it ends now, in batches.
    pub async fn log(
        &self,
        id: ConversationId,
        after: Seq,
    ) -> Result<impl Stream<Item = Result<Vec<Frame>>> + Send + use<>> {
        let end = self.log_end(id).await?;
        Ok(stream::try_unfold(self.log_reader(id, after), move |mut reader| async move {
            if reader.after >= end {
                return Ok(None);
            }
            let (frames, _) = reader.next().await?;
            Ok((!frames.is_empty()).then_some((frames, reader)))
        }))
    }

    /// Reads a whole log, and says whether every frame could be read.
    pub async fn is_log_whole(&self, id: ConversationId) -> Result<bool> {
        let mut reader = self.log_reader(id, Seq(0));
        loop {
            match reader.next().await {
                Ok(_) if reader.findings().damaged.is_some() => return Ok(false),
                Ok((_, true)) => {}
                Ok((_, false)) => return Ok(true),
                Err(StoreError::Damaged(_)) => return Ok(false),
                Err(error) => return Err(error),
            }
        }
    }

    /// The bytes of the piece that ends with this frame, or none if it is missing.
    pub(super) async fn piece(&self, id: ConversationId, last_seq: Seq) -> Result<Vec<u8>> {
        let mut db = self.read().await?;
        db.expect_bulk().await?;
        let sql = "SELECT packed FROM frames WHERE conversation_id = $1 AND last_seq = $2";
        Ok(db.first(sql, &[&id, &last_seq]).await?.unwrap_or_default())
    }
}
