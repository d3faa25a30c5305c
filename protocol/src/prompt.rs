//! What a prompt carries besides its text.

use serde::{Deserialize, Serialize};

use crate::AttachmentId;

/// An uploaded file. `GET /api/conversations/ID/attachments/ID` gives its bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attachment {
    pub id: AttachmentId,
    pub name: String,
    /// `image/png`, `image/jpeg`, `image/gif` and `image/webp` are served as such, and no others.
    pub media_type: String,
    pub size: u64,
}
