//! What a frame can mean for the transcript.

use atlas_protocol::{Attachment, Seq};

use super::{Answer, Block, Form, Notice, PermissionChoice, Plan, Role, TerminalEvent, ToolCall};

pub enum Event {
    /// A turn's start. The agent starts some by itself, without a prompt.
    Prompt(Option<String>, Vec<Attachment>),
    Chunk(MessageKey, String),
    Block(Block),
    /// A tool call's key, and its announcement or an update.
    Call(String, Box<ToolCall>),
    Terminal(String, TerminalEvent),
    /// A plan's key, and all of it, or none if it is removed.
    Plan(String, Option<Plan>),
    /// A permission request: the call that it asks about, and the choices.
    Permission(Box<ToolCall>, Vec<PermissionChoice>),
    Form(Form),
    /// The frame of a request, and the answer that the agent got.
    Answer(Seq, Answer),
    /// The id of a link with which the agent is done.
    Visited(String),
    Notice(Notice),
    /// The end of a run, or of a turn with its milliseconds. After it nothing earlier changes.
    End(Option<Notice>, Option<i64>),
}

/// The key that tells the chunks of one message from those of the next.
pub struct MessageKey {
    pub role: Role,
    pub(super) message: Option<String>,
}

impl MessageKey {
    pub fn continues(&self, open: &Self) -> bool {
        self.role == open.role && (self.message.is_none() || self.message == open.message)
    }
}
