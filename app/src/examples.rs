//! Values that the unit tests share.

use atlas_protocol::{Activity, ConversationId, Status, Turn, TurnId, TurnState, Waiting};
use uuid::Uuid;

pub const A: ConversationId = ConversationId(Uuid::from_u128(0xa));
pub const B: ConversationId = ConversationId(Uuid::from_u128(0xb));

pub const FIRST: TurnId = TurnId(Uuid::from_u128(1));
pub const SECOND: TurnId = TurnId(Uuid::from_u128(2));
pub const THIRD: TurnId = TurnId(Uuid::from_u128(3));

/// A conversation that was never prompted.
pub fn fresh() -> Status {
    Status {
        title: String::new(),
        agent: "omp".into(),
        cwd: "/code".into(),
        project: "/code".into(),
        folder_version: 0,
        host: "desk".into(),
        pinned: false,
        archived: false,
        host_away: false,
        latest: None,
        stopping: false,
        stop_wait: 12_000,
        queue: Vec::new(),
        paused: false,
        withdrawn: Vec::new(),
        steered: Vec::new(),
        request: None,
        drafts: 0,
        activity: Activity::default(),
    }
}

pub fn latest(id: TurnId, state: TurnState) -> Status {
    Status { latest: Some(Turn { id, state }), ..fresh() }
}

pub fn waiting(id: TurnId) -> Vec<Waiting> {
    vec![Waiting {
        id,
        preview: "text".into(),
        attachments: Vec::new(),
        editing: false,
        set_aside: false,
    }]
}
