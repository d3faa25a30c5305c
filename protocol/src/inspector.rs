//! What the inspector asks for, and what it is given to show.

use serde::{Deserialize, Serialize};

use crate::{Html, Seq, Source};

/// The most frames that one inspection gives.
pub const INSPECTED_ROWS: usize = 200;

/// How much of one frame the inspector shows. A link leads to the rest.
pub const INSPECTED_BYTES: usize = 128 << 10;

/// A filter on the frames, which are searched from the newest backwards.
pub struct FrameFilter {
    pub after: Seq,
    /// The last frame to look at, or else the log's end.
    pub upto: Option<Seq>,
    pub source: Option<Source>,
    /// Text that the frame's bytes must hold, in upper or lower case.
    pub text: String,
    /// The reader's time zone, in minutes east of UTC.
    pub zone: i32,
}

/// A row for each frame that matches, among those that follow `after` and go up to `upto`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inspection {
    pub after: Seq,
    pub upto: Seq,
    pub html: Html,
}

/// An answer that is only markup: a frame's bytes, or an agent's stderr.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rendered {
    pub html: Html,
}
