//! Writes the transcript as a Markdown file, frame by frame.

mod describe;
mod plain_text;
mod subagents;

use std::collections::BTreeMap;

use atlas_protocol::{Frame, Seq, TurnState};
use describe::code;
pub use describe::excerpt;
pub use plain_text::{PlainText, PlainTextStream, Question, frame_summary};

use crate::{
    markdown::Unclosed,
    parse::{
        Answer, Call, End, Event, Extent, MessageKey, Parser, Permission, RETRY_KEY, Request, Role,
        Terminals, ToolCall, WorkStatus,
    },
};

/// The heading above a person's words.
pub const USER_HEADING: &str = "## User\n\n";
/// The heading between those and the agent's.
pub const AGENT_HEADING: &str = "\n\n## Agent\n\n";

/// A writer of the transcript as Markdown. Prompts and messages come out exactly as they were
/// written, and nothing interrupts one. A block that one leaves open is closed after it.
#[derive(Default)]
pub struct MarkdownExport {
    /// What the addresses of other conversations begin with.
    origin: String,
    parser: Parser,
    message_key: Option<MessageKey>,
    unclosed: Unclosed,
    /// The open message so far, for as long as a failure's ending could say it again.
    unsaid: String,
    /// The latest retry, which is left out if the turn fails with it.
    retry: Option<String>,
    /// The calls that are not written yet, by the frame that announced each.
    calls: BTreeMap<Seq, OpenCall>,
    subagents: BTreeMap<u64, subagents::SubagentText>,
    call_frames: BTreeMap<String, Seq>,
    terminals: Terminals,
    requests: BTreeMap<Seq, Request>,
    /// Blocks that wait for the open message to end.
    waiting: String,
}

struct OpenCall {
    key: String,
    call: Call,
    /// The subagent that makes it.
    subagent: Option<u64>,
}

impl MarkdownExport {
    pub fn new(origin: &str) -> Self {
        Self { origin: origin.into(), ..Self::default() }
    }

    pub fn fold(&mut self, frame: &Frame, out: &mut String) {
        let Some(event) = self.parser.read(frame) else { return };
        let seq = frame.seq;
        let block = match event {
            Event::Prompt(Some(prompt), attachments) => describe::prompt(&prompt, &attachments),
            Event::Prompt(None, _) => "## Started by the agent".to_owned(),
            Event::Steered(text, attachments) => describe::steered(&text, &attachments),
            Event::Chunk(message_key, text) => return self.chunk(out, message_key, &text),
            Event::Rewrite(message_key, text) => {
                // What is written cannot be taken back.
                if self.message_key.as_ref().is_some_and(|open| message_key.continues(open)) {
                    self.unsaid.clear();
                    self.flush(out, false);
                }
                if !text.is_empty() {
                    self.chunk(out, message_key, &text);
                }
                return;
            }
            Event::Block(block) => describe::block(&block),
            Event::Call(key, change) => {
                if !self.call_frames.contains_key(&key) {
                    self.flush(out, false);
                }
                return self.call(frame, None, key, &change);
            }
            Event::Terminal(id, update) => return drop(self.terminals.record(seq, id, update)),
            Event::Background { terminals, calls } => {
                self.terminals.set_background(&terminals);
                for announced in calls.iter().filter_map(|key| self.call_frames.get(key)) {
                    self.calls.entry(*announced).and_modify(|open| open.call.is_background = true);
                }
                return;
            }
            Event::Subagent(subagent, work) => {
                return self.subagent(frame, subagent, work.map(|work| *work));
            }
            Event::Plan(_, Some(plan)) => {
                for open in self.calls.values_mut() {
                    open.call.forget_plan(&plan.document);
                }
                return self.wait(&describe::plan(&plan));
            }
            Event::Plan(_, None) | Event::Visited(_) => return,
            Event::Permission(ask) => {
                let find = |key: &str| Some(&self.calls.get(self.call_frames.get(key)?)?.call);
                let request = Permission::new(frame, *ask, find);
                let (title, asker) =
                    (code(&request.call.headline()), describe::asker(request.asker.as_deref()));
                let block = format!("**Permission requested:** {title}{asker} {}", request.reason);
                self.requests.insert(seq, Request::Permission(Box::new(request)));
                block.trim_end().to_owned()
            }
            Event::Form(form, asker) => {
                let block = describe::question(&form) + &describe::asker(asker.as_deref());
                self.requests.insert(seq, Request::Form(form));
                block
            }
            Event::StillAsking(_, form) => {
                return drop(self.requests.insert(seq, Request::Form(form)));
            }
            Event::Answer(request, answer) => return self.answer(request, &answer),
            Event::Notice(notice) if notice.key.as_deref() == Some(RETRY_KEY) => {
                self.retry = Some(describe::notice(&notice, &self.origin));
                return;
            }
            Event::Notice(notice) => describe::notice(&notice, &self.origin),
            Event::End(end) => {
                self.end(out, &end);
                let Some(notice) = end.notice else { return };
                describe::notice(&notice, &self.origin)
            }
        };
        self.flush(out, false);
        out.extend([&block, "\n\n"]);
    }

    pub fn finish(mut self, out: &mut String) {
        self.flush(out, true);
    }

    fn chunk(&mut self, out: &mut String, message_key: MessageKey, text: &str) {
        if !self.message_key.as_ref().is_some_and(|open| message_key.continues(open)) {
            self.flush(out, false);
            out.push_str(match message_key.role {
                Role::Answer => "",
                Role::Thought => "<details><summary>Thinking</summary>\n\n",
                Role::User => USER_HEADING,
            });
            self.message_key = Some(message_key);
        }
        self.unsaid.push_str(text);
        if self.parser.last_words().is_none() {
            self.say(out);
        }
    }

    fn say(&mut self, out: &mut String) {
        self.unclosed.push(&self.unsaid);
        out.push_str(&self.unsaid);
        self.unsaid.clear();
    }

    fn call(&mut self, frame: &Frame, subagent: Option<u64>, key: String, change: &ToolCall) {
        let announced = *self.call_frames.entry(key.clone()).or_insert(frame.seq);
        if announced == frame.seq {
            let call = Call::new(frame, Extent::Shown);
            self.calls.insert(announced, OpenCall { key, call, subagent });
        }
        if let Some(open) = self.calls.get_mut(&announced) {
            open.call.update(frame, change);
        }
    }

    fn end(&mut self, out: &mut String, end: &End) {
        if end.repeated.is_some() && !self.unsaid.is_empty() {
            (self.unsaid, self.message_key) = Default::default();
        }
        self.retry
            .take_if(|_| end.notice.as_ref().is_some_and(|it| it.state == Some(TurnState::Failed)));
        self.requests.retain(|_, request| !end.keeps_forms || !matches!(request, Request::Form(_)));
        while let Some(&request) = self.requests.keys().next() {
            self.answer(request, &Answer::default());
        }
        if end.is_stopped {
            for OpenCall { key, call, .. } in self.calls.values_mut() {
                self.terminals.show_in(key, call);
                if !call.is_finished() {
                    call.status = WorkStatus::Cancelled;
                }
            }
            self.subagents.values_mut().for_each(subagents::SubagentText::stop);
        }
        self.flush(out, true);
        (self.call_frames, self.terminals, self.subagents) = Default::default();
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
        self.say(out);
        out.push_str(&std::mem::take(&mut self.unclosed).closers());
        match self.message_key.take().map(|message_key| message_key.role) {
            Some(Role::Answer) => out.push_str("\n\n"),
            Some(Role::User) => out.push_str(AGENT_HEADING),
            Some(Role::Thought) => out.push_str("\n\n</details>\n\n"),
            None => {}
        }
        out.push_str(&std::mem::take(&mut self.waiting));
        self.write_calls(out, None, unfinished_too);
        self.write_subagents(out, unfinished_too);
        if let Some(retry) =
            self.retry.take_if(|_| unfinished_too || !self.parser.has_model_failed())
        {
            out.extend([&retry, "\n\n"]);
        }
    }

    /// Writes the calls of the agent, or else of this subagent.
    fn write_calls(&mut self, out: &mut String, subagent: Option<u64>, unfinished_too: bool) {
        let is_due = |_: &Seq, open: &mut OpenCall| {
            open.subagent == subagent && (unfinished_too || open.call.status.is_over())
        };
        for (_, OpenCall { key, mut call, .. }) in self.calls.extract_if(.., is_due) {
            self.terminals.show_in(&key, &mut call);
            out.extend([&describe::call(&call), "\n\n"]);
        }
    }
}
