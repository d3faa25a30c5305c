//! A run's spool as the server reads and trims it. The disk is read in batches, off the runtime.

use std::{collections::VecDeque, io, mem::take, path::Path, sync::Arc};

use atlas_keeper::spool::{Reader, Record};
use atlas_system::blocking;
use futures::future::BoxFuture;

/// The size past which a batch takes no further record.
const BATCH_BYTES: u64 = 256 << 10;

pub struct Spool {
    /// The folder of all runs, so that their reads share a few threads.
    runs: Arc<Path>,
    /// The reader, which is `None` while a batch is being read.
    reader: Option<Reader>,
    batch: Option<BoxFuture<'static, (Reader, io::Result<Batch>)>>,
    ready: VecDeque<(Record, u64)>,
    /// The end of the last record that was handed out.
    offset: u64,
    /// The offset up to which its lines are in the log.
    committed: u64,
    /// What is still to be done with those lines.
    cleanup: Cleanup,
    /// Whether the files may hold more than has been read.
    unread: bool,
}

#[derive(Default, PartialEq)]
enum Cleanup {
    #[default]
    None,
    Trim,
    Erase,
}

#[derive(Default)]
struct Batch {
    /// The records, each with the offset of its end.
    records: VecDeque<(Record, u64)>,
    is_all: bool,
}

impl Spool {
    /// Opens the spool for reading on from `offset`. It blocks.
    pub fn open(folder: &Path, offset: u64) -> io::Result<Self> {
        Ok(Self {
            runs: folder.parent().unwrap_or(folder).into(),
            reader: Some(Reader::open(folder, offset)?),
            batch: None,
            ready: VecDeque::new(),
            offset,
            committed: offset,
            cleanup: Cleanup::None,
            unread: true,
        })
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    pub fn look_again(&mut self) {
        self.unread = true;
    }

    /// Has the lines up to `committed` trimmed away at the next call of [`Self::next`].
    pub fn trim(&mut self, committed: u64) {
        self.committed = committed;
        if self.cleanup == Cleanup::None {
            self.cleanup = Cleanup::Trim;
        }
    }

    /// Like [`Self::trim`], but it leaves none of the committed lines. That costs a write.
    pub fn erase(&mut self) {
        self.cleanup = Cleanup::Erase;
    }

    /// The next record, unless all that was there at the last look has been read. Cancel-safe.
    pub async fn next(&mut self) -> io::Result<Option<Record>> {
        loop {
            if let Some((record, end)) = self.ready.pop_front() {
                self.offset = end;
                return Ok(Some(record));
            }
            if let Some(reader) =
                self.reader.as_mut().filter(|it| self.unread && !it.can_trim(self.committed))
                && let Some(record) = reader.read_cached()
            {
                (self.offset, self.unread) = (reader.offset(), !record.is_last);
                return Ok(Some(record));
            }
            let has_work = |reader: &mut Reader| match self.cleanup {
                Cleanup::None => self.unread,
                Cleanup::Trim => self.unread || reader.can_trim(self.committed),
                Cleanup::Erase => true,
            };
            if let Some(mut reader) = self.reader.take_if(has_work) {
                let (committed, cleanup) = (self.committed, take(&mut self.cleanup));
                self.unread = false;
                self.batch = Some(Box::pin(blocking::wait(self.runs.clone(), move || {
                    let cleaned = match cleanup {
                        Cleanup::None => Ok(()),
                        Cleanup::Trim => reader.trim(committed),
                        Cleanup::Erase => reader.erase(committed),
                    };
                    if let Err(error) = cleaned {
                        tracing::warn!(%error, "a spool could not be trimmed");
                    }
                    let batch = read_batch(&mut reader);
                    (reader, batch)
                })));
            }
            let Some(reading) = &mut self.batch else { return Ok(None) };
            let (reader, batch) = reading.await;
            (self.reader, self.batch) = (Some(reader), None);
            let Batch { records, is_all } = batch?;
            self.ready = records;
            self.unread |= !is_all;
        }
    }
}

fn read_batch(reader: &mut Reader) -> io::Result<Batch> {
    let (mut batch, limit) = (Batch::default(), reader.offset() + BATCH_BYTES);
    while !batch.is_all && reader.offset() < limit {
        match reader.read() {
            Ok(Some(record)) => {
                batch.is_all = record.is_last;
                batch.records.push_back((record, reader.offset()));
            }
            Ok(None) => batch.is_all = true,
            Err(error) if batch.records.is_empty() => return Err(error),
            // The next batch meets it again.
            Err(_) => break,
        }
    }
    Ok(batch)
}
