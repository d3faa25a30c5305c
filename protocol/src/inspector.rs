//! What the inspector asks for, and what it is given to show.

use serde::{Deserialize, Serialize};

use crate::{Html, Seq, Source};

/// The frames that one inspection gives.
pub const INSPECTED_ROWS: usize = 200;

/// How much of one frame the inspector shows. A link leads to the rest.
pub const INSPECTED_BYTES: usize = 128 << 10;

/// Which frames to look for, from the newest backwards.
pub struct FrameFilter {
    pub after: Seq,
    /// The last frame to look at, or else the log's end.
    pub upto: Option<Seq>,
    pub source: Option<Source>,
    /// What the frame's bytes hold, in either case.
    pub text: String,
    /// Minutes east of UTC.
    pub zone: i32,
}

/// A row for each frame that matches, among those that follow `after` and go up to `upto`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inspection {
    pub after: Seq,
    pub upto: Seq,
    pub html: Html,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rendered {
    pub html: Html,
}
