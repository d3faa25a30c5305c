//! Writes the transcript as a Markdown file, frame by frame.

mod describe;
mod narration;

use std::collections::BTreeMap;

use atlas_protocol::{Frame, Seq};
use describe::code;
pub use narration::{Narration, Question, Told, gist};

use crate::reading::{
    Answer, Call, Event, Extent, Permission, Reader, Request, Speaker, Terminals, Voice,
};

/// The heading above a person's words.
pub const USER_HEADING: &str = "## User\n\n";
/// The heading between those and the agent's.
pub const AGENT_HEADING: &str = "\n\n## Agent\n\n";

/// A writer of the transcript as Markdown. Prompts and messages come out exactly as they were
/// written, and nothing interrupts one.
#[derive(Default)]
pub struct MarkdownExport {
    reader: Reader,
    speaker: Option<Speaker>,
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
        let Some(event) = self.reader.read(frame) else { return };
        let seq = frame.seq;
        let block = match event {
            Event::Prompt(Some(prompt), attachments) => describe::prompt(&prompt, &attachments),
            Event::Prompt(None, _) => "## Started by the agent".to_owned(),
            Event::Chunk(speaker, text) => {
                if !self.speaker.as_ref().is_some_and(|open| speaker.continues(open)) {
                    self.flush(out, false);
                    out.push_str(match speaker.voice {
                        Voice::Answer => "",
                        Voice::Thought => "<details><summary>Thinking</summary>\n\n",
                        Voice::User => USER_HEADING,
                    });
                    self.speaker = Some(speaker);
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
            Event::Terminal(id, news) => return drop(self.terminals.record(seq, id, news)),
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
            Event::Remark(remark) => describe::remark(&remark),
            Event::End(remark, _) => {
                while let Some(&request) = self.requests.keys().next() {
                    self.answer(request, &Answer::default());
                }
                self.flush(out, true);
                (self.call_frames, self.terminals) = Default::default();
                let Some(remark) = remark else { return };
                describe::remark(&remark)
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
                let (verdict, title) = (request.verdict(answer), code(&request.call.headline()));
                self.wait(&format!("**Permission: {}** {title}", verdict.words));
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
        match self.speaker.take().map(|speaker| speaker.voice) {
            Some(Voice::Answer) => out.push_str("\n\n"),
            Some(Voice::User) => out.push_str(AGENT_HEADING),
            Some(Voice::Thought) => out.push_str("\n\n</details>\n\n"),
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
