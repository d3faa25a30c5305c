//! What a frame can mean for the transcript.

use atlas_protocol::{Attachment, Seq};

use super::{Answer, Block, Choice, Form, Plan, Remark, TerminalNews, ToolCall, Voice};

pub enum Event {
    /// A turn's start. The agent starts some by itself, without a prompt.
    Prompt(Option<String>, Vec<Attachment>),
    Chunk(Speaker, String),
    Block(Block),
    /// A tool call's key, and its announcement or an update.
    Call(String, Box<ToolCall>),
    Terminal(String, TerminalNews),
    /// A plan's key, and all of it, or none if it is removed.
    Plan(String, Option<Plan>),
    /// A permission request: the call that it asks about, and the choices.
    Permission(Box<ToolCall>, Vec<Choice>),
    Form(Form),
    /// The frame of a request, and the answer that the agent got.
    Answer(Seq, Answer),
    /// The id of a link with which the agent is done.
    Visited(String),
    Remark(Remark),
    /// The end of a run, or of a turn with its milliseconds. After it nothing earlier changes.
    End(Option<Remark>, Option<i64>),
}

/// The key that tells the chunks of one message from those of the next.
pub struct Speaker {
    pub voice: Voice,
    pub(super) message: Option<String>,
}

impl Speaker {
    pub fn continues(&self, open: &Self) -> bool {
        self.voice == open.voice && (self.message.is_none() || self.message == open.message)
    }
}

impl Event {
    /// An event that is shown as a tool call. A real call's key is JSON, so none is like these.
    pub(super) fn like_call(kind: &str, id: &str, call: ToolCall) -> Self {
        Self::Call(format!("{kind} {id}"), Box::new(call))
    }
}
