//! The quarantine, which keeps a frame that breaks its reader from breaking anything else.
//!
//! A panic is caught. What ends the process, such as a lack of memory, cannot be. So a reader that
//! runs unasked after a start keeps a file while it reads, and the next server finds that file.

mod attempts;

use std::{
    io,
    panic::{AssertUnwindSafe, catch_unwind},
    path::PathBuf,
    sync::Mutex,
};

use atlas_model::lock;
use atlas_protocol::{ConversationId, Frame, Note, Source};
pub use attempts::Attempt;
use attempts::{Attempts, Span};
use uuid::Uuid;

/// The size from which a frame is a likely cause of a crash, and has an attempt of its own.
pub const LARGE_BYTES: usize = 1 << 20;
/// The crashes after which a frame is passed over. One alone may be an unrelated kill.
const FRAME_CRASHES: u64 = 2;
/// The crashes after which a step is given up. A step lasts until a commit, so a kill is likelier
/// to fall into one than into a frame.
const STEP_CRASHES: u64 = 3;

pub struct Quarantine {
    attempts: Attempts,
    /// Held while a suspect is read, so that a crash is not blamed on two of them.
    trying: Mutex<()>,
}

impl Quarantine {
    /// Loads the crashes that earlier servers left in `folder`. It blocks.
    pub fn open(folder: PathBuf) -> io::Result<Self> {
        Ok(Self { attempts: Attempts::open(folder)?, trying: Mutex::default() })
    }

    /// Gives `fold` the frames until it returns false, with a warning in the place of each that
    /// cannot be read. `reader` is a word that names the caller. It blocks.
    pub fn read(
        &self,
        reader: &str,
        id: ConversationId,
        frames: &[Frame],
        mut fold: impl FnMut(&Frame) -> bool,
    ) {
        let crashed = self.attempts.crashed(id.0);
        let crashes = |frame: &Frame| {
            let around = crashed.iter().filter(|(span, _)| span.contains(frame.seq.0));
            around.map(|(_, crashes)| *crashes).max().unwrap_or(0)
        };
        let is_ordinary = |frame: &Frame| frame.body.len() < LARGE_BYTES && crashes(frame) == 0;
        for group in frames.chunk_by(|a, b| is_ordinary(a) && is_ordinary(b)) {
            let (first, last) = (&group[0], &group[group.len() - 1]);
            let goes_on = if crashes(first) >= FRAME_CRASHES {
                fold(&stand_in(id, first))
            } else {
                let _alone = (crashes(first) > 0).then(|| lock(&self.trying));
                let span = Span { log: id.0, first: first.seq.0, last: last.seq.0 };
                let _attempt = self.attempts.begin(reader, span);
                group.iter().all(|frame| read_one(id, frame, &mut fold))
            };
            if !goes_on {
                return;
            }
        }
    }

    /// The attempt at a step that cannot be taken frame by frame, unless it has crashed the server
    /// too often. `log` is a run with a `place` in its spool, or a conversation with 0.
    pub fn begin_step(&self, reader: &str, log: Uuid, place: u64) -> Option<Attempt> {
        let span = Span { log, first: place, last: place };
        let crashed = self.attempts.crashed(log);
        let is_hopeless = crashed.iter().any(|(it, count)| *it == span && *count >= STEP_CRASHES);
        (!is_hopeless).then(|| self.attempts.begin(reader, span))
    }

    /// Removes what is recorded of a deleted conversation. It blocks.
    pub fn forget(&self, id: ConversationId) {
        self.attempts.forget(id.0);
    }
}

/// Folds one frame, guarding against a panic alone, which costs a live stream nothing. The fold
/// goes on from where the panic left it, which is the same place on every instance.
pub fn read_one<T>(id: ConversationId, frame: &Frame, mut fold: impl FnMut(&Frame) -> T) -> T {
    catch_unwind(AssertUnwindSafe(|| fold(frame))).unwrap_or_else(|_| fold(&stand_in(id, frame)))
}

fn stand_in(id: ConversationId, &Frame { seq, turn, time, .. }: &Frame) -> Frame {
    tracing::error!(conversation = %id, frame = seq.0, "a frame is passed over, since reading it failed");
    let message =
        format!("Frame {seq} is left out, because Atlas failed while reading it. The log has it.");
    let body = atlas_model::json(&Note::Warning { message }).into();
    Frame { seq, turn, time, from: Source::Atlas, body }
}

#[cfg(test)]
mod tests;
