//! The latest output of one piece of background work, gathered from the frames.

use atlas_acp::{Content, EventKind, LogLine, Role, ToolCall, Work};
use atlas_protocol::{Frame, Html, Note, Source, html};

use crate::{
    ansi,
    export::excerpt,
    parse::{Call, Extent, Output, next_line},
};

const SHOWN_BYTES: usize = 32 << 10;

/// The work that a task's first frame tells of.
enum Subject {
    /// A terminal's session, and its id.
    Terminal(Option<String>, String),
    /// A tool call's session, its key, and what is known of it.
    Call(Option<String>, Option<String>, Box<Call>),
    Subagent(SubagentText),
}

/// The place that the text of a subagent has reached.
#[derive(Default)]
struct SubagentText {
    session: String,
    /// The id of the open message, if one is open.
    message: Option<Option<String>>,
    /// The key of the latest call, and the bytes of its line while that is the last.
    call: Option<(Option<String>, usize)>,
}

/// The end of what a terminal or a tool has printed, or of what a subagent has said and done.
#[derive(Default)]
pub struct TaskOutput {
    subject: Option<Subject>,
    /// The last bytes, of which there are up to twice as many as are shown.
    tail: Vec<u8>,
}

impl TaskOutput {
    /// Takes the frames from the task's first on, and returns whether it wants another.
    pub fn fold(&mut self, frame: &Frame) -> bool {
        if frame.from == Source::Atlas {
            let has_ended =
                matches!(serde_json::from_slice(&frame.body), Ok(Note::RunEnded { .. }));
            return self.subject.is_some() && !has_ended;
        }
        let line = LogLine::new(frame.from, &frame.body);
        let event = line.read();
        if let EventKind::Work(Some(work)) = event.kind {
            self.take_in(frame, event.session.as_deref(), work);
        }
        if self.tail.len() > 2 * SHOWN_BYTES {
            self.tail.drain(..self.tail.len() - SHOWN_BYTES - 1);
        }
        self.subject.is_some()
    }

    fn take_in(&mut self, frame: &Frame, session: Option<&str>, work: Work) {
        if self.subject.is_none() {
            self.subject = subject(frame, session, &work);
        }
        match (&mut self.subject, work) {
            (Some(Subject::Terminal(own, id)), Work::Terminal(other, update))
                if own.as_deref() == session && *id == other =>
            {
                if update.is_snapshot {
                    self.tail.clear();
                }
                self.tail.extend(update.output);
            }
            (Some(Subject::Call(own, key, call)), Work::ToolCall(change))
                if own.as_deref() == session && *key == change.key =>
            {
                call.update(frame, &change)
            }
            (Some(Subject::Subagent(text)), work) if Some(&*text.session) == session => {
                text.write(&mut self.tail, work)
            }
            _ => {}
        }
    }

    /// The output in a `pre` element, or nothing if there is none yet.
    pub fn html(self) -> Html {
        let text = match &self.subject {
            Some(Subject::Call(.., call)) => printed(call).into(),
            _ => String::from_utf8_lossy(&self.tail),
        };
        let from = match text.len().saturating_sub(SHOWN_BYTES) {
            0 => 0,
            excess => next_line(&text, excess),
        };
        let shown = text[from..].trim_end().trim_start_matches('\n');
        html! {
            @if !shown.is_empty() {
                pre class="output" { code { @if from > 0 { "…\n" } (ansi::draw(shown)) } }
            }
        }
    }
}

fn subject(frame: &Frame, session: Option<&str>, work: &Work) -> Option<Subject> {
    let session = session.map(Into::into);
    Some(match work {
        Work::Terminal(id, _) => Subject::Terminal(session, id.clone()),
        Work::ToolCall(call) => {
            Subject::Call(session, call.key.clone(), Box::new(Call::new(frame, Extent::Shown)))
        }
        Work::Subagent(update) => Subject::Subagent(SubagentText {
            session: update.session.clone(),
            ..Default::default()
        }),
        _ => return None,
    })
}

fn printed(call: &Call) -> String {
    let texts = call.outputs().into_iter().filter_map(|(.., output)| match output {
        Output::Text(_, text) => Some(excerpt(text)),
        _ => None,
    });
    texts.collect::<Vec<_>>().join("\n")
}

impl SubagentText {
    fn write(&mut self, out: &mut Vec<u8>, work: Work) {
        match work {
            Work::Chunk { role: Role::Answer, message, content, .. } => {
                self.say(out, message, vec![content])
            }
            Work::Message { role: Role::Answer, message, content } => {
                // One that has come in chunks is there already.
                if self.message.as_ref() != Some(&message) {
                    self.say(out, message, content);
                }
            }
            Work::ToolCall(call) => self.name(out, *call),
            _ => {}
        }
    }

    fn say(&mut self, out: &mut Vec<u8>, message: Option<String>, content: Vec<Content>) {
        if self.message.as_ref() != Some(&message) {
            out.push(b'\n');
        }
        (self.message, self.call) = (Some(message), None);
        out.extend(Content::join(content).as_bytes());
    }

    /// Writes a line for a call. A new title replaces that, since the first may be a placeholder.
    fn name(&mut self, out: &mut Vec<u8>, ToolCall { key, title, .. }: ToolCall) {
        let Some(title) = title else { return };
        if let Some((_, bytes)) = self.call.take_if(|(latest, _)| *latest == key) {
            out.truncate(out.len().saturating_sub(bytes));
        }
        let line = format!("\nTool: {}", atlas_protocol::headline(&title, 300));
        out.extend(line.as_bytes());
        (self.message, self.call) = (None, Some((key, line.len())));
    }
}
