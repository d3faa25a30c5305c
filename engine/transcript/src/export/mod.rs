//! Writes the transcript as a Markdown file, frame by frame.

mod describe;
mod plain_text;

use std::collections::BTreeMap;

use atlas_protocol::{Frame, Seq};
use describe::code;
pub use plain_text::{PlainText, PlainTextStream, Question, frame_summary};

use crate::parse::{
    Answer, Call, Event, Extent, MessageKey, Parser, Permission, Request, Role, Terminals,
};

/// The heading above a person's words.
pub const USER_HEADING: &str = "## User\n\n";
/// The heading between those and the agent's.
pub const AGENT_HEADING: &str = "\n\n## Agent\n\n";

/// A writer of the transcript as Markdown. Prompts and messages come out exactly as they were
/// written, and nothing interrupts one.
#[derive(Default)]
pub struct MarkdownExport {
    parser: Parser,
    message_key: Option<MessageKey>,
    /// The calls that are not over yet, each with its key, by the frame that announced it.
    calls: BTreeMap<Seq, (String, Call)>,
    call_frames: BTreeMap<String, Seq>,
    terminals: Terminals,
    requests: BTreeMap<Seq, Request>,
    /// Blocks that wait for the open message to end.
    waiting: String,
}

impl MarkdownExport {
    pub fn fold(&mut self, frame: &Frame, out: &mut String) {
        let Some(event) = self.parser.read(frame) else { return };
        let seq = frame.seq;
        let block = match event {
            Event::Prompt(Some(prompt), attachments) => describe::prompt(&prompt, &attachments),
            Event::Prompt(None, _) => "## Started by the agent".to_owned(),
            Event::Chunk(message_key, text) => {
                if !self.message_key.as_ref().is_some_and(|open| message_key.continues(open)) {
                    self.flush(out, false);
                    out.push_str(match message_key.role {
                        Role::Answer => "",
                        Role::Thought => "<details><summary>Thinking</summary>\n\n",
                        Role::User => USER_HEADING,
                    });
                    self.message_key = Some(message_key);
                }
                return out.push_str(&text);
            }
            Event::Block(block) => describe::block(&block),
            Event::Call(key, change) => {
                let announced = *self.call_frames.entry(key.clone()).or_insert(seq);
                if announced == seq {
                    self.flush(out, false);
                    self.calls.insert(seq, (key, Call::new(frame, Extent::Shown)));
                }
                if let Some((_, call)) = self.calls.get_mut(&announced) {
                    call.update(frame, &change);
                }
                return;
            }
            Event::Terminal(id, update) => return drop(self.terminals.record(seq, id, update)),
            Event::Plan(_, Some(plan)) => return self.wait(&describe::plan(&plan)),
            Event::Plan(_, None) | Event::Visited(_) => return,
            Event::Permission(about, choices) => {
                let find = |key: &str| Some(&self.calls.get(self.call_frames.get(key)?)?.1);
                let request = Permission::new(frame, &about, choices, find);
                let block = format!("**Permission requested:** {}", code(&request.call.headline()));
                self.requests.insert(seq, Request::Permission(Box::new(request)));
                block
            }
            Event::Form(form) => {
                let block = describe::question(&form);
                self.requests.insert(seq, Request::Form(form));
                block
            }
            Event::Answer(request, answer) => return self.answer(request, &answer),
            Event::Notice(notice) => describe::notice(&notice),
            Event::End(notice, _) => {
                while let Some(&request) = self.requests.keys().next() {
                    self.answer(request, &Answer::default());
                }
                self.flush(out, true);
                (self.call_frames, self.terminals) = Default::default();
                let Some(notice) = notice else { return };
                describe::notice(&notice)
            }
        };
        self.flush(out, false);
        out.extend([&block, "\n\n"]);
    }

    pub fn finish(mut self, out: &mut String) {
        self.flush(out, true);
    }

    fn answer(&mut self, request: Seq, answer: &Answer) {
        match self.requests.remove(&request) {
            Some(Request::Permission(request)) => {
                let (decision, title) = (request.decision(answer), code(&request.call.headline()));
                self.wait(&format!("**Permission: {}** {title}", decision.words));
            }
            Some(Request::Form(form)) => self.wait(&describe::answer(&form, answer)),
            None => {}
        }
    }

    fn wait(&mut self, block: &str) {
        self.waiting.extend([block, "\n\n"]);
    }

    /// Ends the open message, and writes what has waited.
    fn flush(&mut self, out: &mut String, unfinished_too: bool) {
        match self.message_key.take().map(|message_key| message_key.role) {
            Some(Role::Answer) => out.push_str("\n\n"),
            Some(Role::User) => out.push_str(AGENT_HEADING),
            Some(Role::Thought) => out.push_str("\n\n</details>\n\n"),
            None => {}
        }
        out.push_str(&std::mem::take(&mut self.waiting));
        let is_due =
            |_: &Seq, (_, call): &mut (String, Call)| unfinished_too || call.status.is_over();
        for (_, (key, mut call)) in self.calls.extract_if(.., is_due) {
            self.terminals.show_in(&key, &mut call);
            out.extend([&describe::call(&call), "\n\n"]);
        }
    }
}
