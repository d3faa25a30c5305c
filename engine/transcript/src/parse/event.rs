//! What a frame can mean for the transcript.

use atlas_protocol::{Attachment, Seq};

use super::{
    Answer, Block, Form, Notice, PermissionChoice, Plan, Role, Subagent, TerminalEvent, ToolCall,
};

pub enum Event {
    /// A turn's start. The agent starts some by itself, without a prompt.
    Prompt(Option<String>, Vec<Attachment>),
    /// A person's message that went into the running turn.
    Steered(String, Vec<Attachment>),
    Chunk(MessageKey, String),
    /// A text, which may be empty, in the place of all that a message has said.
    Rewrite(MessageKey, String),
    Block(Block),
    /// A tool call's key, and its announcement or an update.
    Call(String, Box<ToolCall>),
    Terminal(String, TerminalEvent),
    /// The terminals and the calls that go on in the background.
    Background {
        terminals: Vec<String>,
        calls: Vec<String>,
    },
    /// A subagent as it stands, and what it adds to its work, if anything.
    Subagent(Subagent, Option<Box<Event>>),
    /// A plan's key, and all of it, or none if it is removed.
    Plan(String, Option<Plan>),
    Permission(Box<Ask>),
    /// A form, with the name of the subagent that asks.
    Form(Form, Option<String>),
    /// A form that the turn before has left open, with the frame of its request.
    StillAsking(Seq, Form),
    /// The frame that showed a request, and the answer that the agent got.
    Answer(Seq, Answer),
    /// The id of a link with which the agent is done.
    Visited(String),
    Notice(Notice),
    End(End),
}

/// A permission request, as its frame has it.
pub struct Ask {
    pub about: ToolCall,
    pub choices: Vec<PermissionChoice>,
    /// Its own title, and its reason as Markdown. Either may be empty.
    pub title: String,
    pub reason: String,
    /// The name of the subagent that asks.
    pub asker: Option<String>,
}

/// The end of a turn or of a run. After it nothing earlier changes.
#[derive(Default)]
pub struct End {
    pub notice: Option<Notice>,
    /// A turn's milliseconds.
    pub took: Option<i64>,
    /// Whether a Stop has ended the work that was left.
    pub is_stopped: bool,
    /// Whether the open forms outlive it, to be shown again after it.
    pub keeps_forms: bool,
    /// The first frame of a last answer that says nothing but the cause in the notice.
    pub repeated: Option<Seq>,
    /// The hash of the session, if the agent could fork that after this turn.
    pub forkable_session: Option<u64>,
}

/// The key that tells the chunks of one message from those of the next.
pub struct MessageKey {
    pub role: Role,
    /// The hash of the agent's id for the message.
    pub message: Option<u64>,
}

impl MessageKey {
    pub fn continues(&self, open: &Self) -> bool {
        self.role == open.role && (self.message.is_none() || self.message == open.message)
    }
}
