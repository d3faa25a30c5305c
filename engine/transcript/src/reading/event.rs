//! What a frame can mean for the transcript.

use atlas_protocol::{Attachment, Seq};
use serde_json::{Value, json};

use super::{Block, Change, Choice, Form, Plan, Remark, TerminalNews};

pub enum Event {
    /// A turn's start. The agent starts some by itself, without a prompt.
    Prompt(Option<String>, Vec<Attachment>),
    Chunk(Speaker, String),
    Block(Block),
    /// A tool call's key, and its announcement or an update.
    Call(String, Change),
    Terminal(String, TerminalNews),
    /// A plan's key, and all of it, or none if it is removed.
    Plan(String, Option<Plan>),
    /// What the request says of the call, and the choices.
    Permission(Change, Vec<Choice>),
    Form(Form),
    /// The frame of a request, and the result that the agent got. It is null if that was an error.
    Answer(Seq, Value),
    /// The agent is done with the address that it gave under this id.
    Visited(String),
    Remark(Remark),
    /// The end of a run, or of a turn with its milliseconds. After it nothing earlier changes.
    End(Option<Remark>, Option<i64>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Voice {
    Answer,
    Thought,
    /// What the agent reports a person to have said, apart from the prompt.
    User,
}

/// Tells the chunks of one message from those of the next.
pub struct Speaker {
    pub voice: Voice,
    message: Option<String>,
}

impl Speaker {
    pub fn continues(&self, open: &Self) -> bool {
        self.voice == open.voice && (self.message.is_none() || self.message == open.message)
    }
}

impl Event {
    /// A tool call's key is JSON, so none is like these.
    pub(super) fn like_call(kind: &str, id: &str, fields: Value, streamed: &str) -> Self {
        Self::Call(format!("{kind} {id}"), Change { fields, streamed: streamed.to_owned() })
    }

    pub(super) fn of_chunk(seq: Seq, voice: Voice, update: &Value) -> Option<Self> {
        let block = update.get("content").filter(|block| block.is_object())?;
        let message = update["messageId"].as_str().map(str::to_owned);
        match block["text"].as_str() {
            Some("") => None,
            Some(words) => Some(Self::Chunk(Speaker { voice, message }, words.to_owned())),
            None if block["type"] == "text" => None,
            // A file's text folds as a tool's output does.
            None if block["resource"]["text"].is_string() => {
                let title = Block::read(block, seq, 0).name;
                let fields = json!({"kind": "file", "title": title, "status": "completed", "content": [block]});
                Some(Self::like_call("file", &seq.to_string(), fields, ""))
            }
            None => Some(Self::Block(Block::read(block, seq, 0))),
        }
    }
}
