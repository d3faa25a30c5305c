//! A row of the log: consecutive frames as bytes.

pub mod format;

use atlas_protocol::{Frame, Seq, Source};

/// The most of a log that is kept in memory, which is more than a paced viewer falls behind by. A
/// flood's rows are larger, and cheap to read back.
pub const TAIL_BYTES: u64 = 16 << 10;

/// Where the log ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Head {
    pub seq: Seq,
    pub spool_offset: u64,
}

/// Consecutive frames, ready to be stored.
#[derive(Clone)]
pub struct Packed {
    pub(crate) head: Head,
    /// Its size before compression.
    pub(crate) size: u64,
    pub(crate) bytes: Vec<u8>,
    /// Whether it holds the end of a turn or of a run.
    has_end: bool,
}

impl Packed {
    pub fn new(frames: &[Frame], spool_offset: u64) -> Option<Self> {
        let head = Head { seq: frames.last()?.seq, spool_offset };
        let mut bytes = format::plain(frames);
        let size = bytes.len() as u64;
        if size > TAIL_BYTES {
            bytes = format::compress_quickly(&bytes, frames.len()).unwrap_or(bytes);
        }
        Some(Self { head, size, bytes, has_end: frames.iter().any(is_end) })
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn has_end(&self) -> bool {
        self.has_end
    }

    pub(super) fn frames(&self) -> Option<Vec<Frame>> {
        format::unpack(self.head.seq, self.bytes.clone()).ok()
    }
}

pub fn is_end(frame: &Frame) -> bool {
    let ends = [&br#"{"note":"turn_ended""#[..], br#"{"note":"run_ended""#];
    frame.from == Source::Atlas && ends.iter().any(|end| frame.body.starts_with(end))
}
