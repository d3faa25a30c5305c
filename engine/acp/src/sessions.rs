//! What an agent says of the sessions that it has stored.

use atlas_protocol::{ListedSession, Sessions};
use serde_json::Value;
use time::{OffsetDateTime, format_description::well_known::Rfc3339};

use crate::{
    json::{items, text},
    session_config::title,
};

const PAGE: usize = 5000;

/// The answer to `session/list`. A flaw in one session costs no other.
pub fn read(result: &Value) -> Sessions {
    let read = |session: &Value| {
        let time = session["updatedAt"].as_str();
        let time = time.and_then(|time| OffsetDateTime::parse(time, &Rfc3339).ok());
        Some(ListedSession {
            id: session["sessionId"].as_str()?.into(),
            cwd: session["cwd"].as_str()?.into(),
            title: title(text(&session["title"])).unwrap_or_default(),
            updated_at: time.map(|time| time.unix_timestamp() * 1000),
            conversation: None,
        })
    };
    let sessions = items(&result["sessions"]).iter().filter_map(read);
    let next = result["nextCursor"].as_str().filter(|cursor| !cursor.is_empty());
    Sessions { sessions: sessions.take(PAGE).collect(), next: next.map(Into::into) }
}
