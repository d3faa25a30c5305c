//! Gathers each subagent's work, and writes it in one piece once that is over.

use atlas_protocol::Frame;

use super::{MarkdownExport, describe};
use crate::{
    markdown::Unclosed,
    parse::{Event, MessageKey, Role, Subagent, WorkStatus},
};

/// The size at which a subagent's work is written although it goes on.
const MOST_GATHERED: usize = 256 << 10;

#[derive(Default)]
pub struct SubagentText {
    subagent: Subagent,
    message_key: Option<MessageKey>,
    unclosed: Unclosed,
    /// Its work that is not written yet, as Markdown.
    work: String,
    /// Whether it has been written as it stands.
    is_written: bool,
}

impl SubagentText {
    pub fn stop(&mut self) {
        let status = &mut self.subagent.state.status;
        *status = status.map(|it| if it.is_over() { it } else { WorkStatus::Cancelled });
    }

    fn say(&mut self, words: &str) {
        self.unclosed.push(words);
        self.work.push_str(words);
    }

    /// Ends its message, and adds a block.
    fn add(&mut self, block: &str) {
        if self.message_key.take().is_some() {
            self.work.extend([&std::mem::take(&mut self.unclosed).closers(), "\n\n"]);
        }
        self.work.push_str(block);
    }
}

impl MarkdownExport {
    pub(super) fn subagent(&mut self, frame: &Frame, subagent: Subagent, work: Option<Event>) {
        let id = subagent.id;
        let mut text = self.subagents.remove(&id).unwrap_or_default();
        text.is_written &= work.is_none() && text.subagent == subagent;
        text.subagent = subagent;
        let block = |block: String| block + "\n\n";
        match work {
            Some(Event::Chunk(key, words))
                if text.message_key.as_ref().is_some_and(|open| key.continues(open)) =>
            {
                text.say(&words)
            }
            Some(Event::Chunk(key, words) | Event::Rewrite(key, words)) => {
                text.add("");
                self.write_calls(&mut text.work, Some(id), false);
                let label = match key.role {
                    Role::Answer => "",
                    Role::Thought => "*Thinking:* ",
                    Role::User => "*Task:* ",
                };
                text.say(&[label, &words].concat());
                text.message_key = Some(key);
            }
            Some(Event::Call(key, change)) => {
                if !self.call_frames.contains_key(&key) {
                    text.add("");
                    self.write_calls(&mut text.work, Some(id), false);
                }
                self.call(frame, Some(id), key, &change);
            }
            Some(Event::Block(content)) => text.add(&block(describe::block(&content))),
            Some(Event::Notice(notice)) => {
                text.add(&block(describe::notice(&notice, &self.origin)))
            }
            Some(Event::Plan(_, Some(plan))) => text.add(&block(describe::plan(&plan))),
            _ => {}
        }
        self.subagents.insert(id, text);
    }

    pub(super) fn write_subagents(&mut self, out: &mut String, unfinished_too: bool) {
        let mut subagents = std::mem::take(&mut self.subagents);
        for (id, text) in subagents.iter_mut().filter(|(_, text)| !text.is_written) {
            let Subagent { call, state, .. } = &text.subagent;
            let announced = call.as_ref().and_then(|key| self.call_frames.get(key));
            let is_over = unfinished_too
                || state.status.is_some_and(WorkStatus::is_over)
                || announced.is_some_and(|frame| !self.calls.contains_key(frame));
            if is_over || text.work.len() >= MOST_GATHERED {
                text.add("");
                self.write_calls(&mut text.work, Some(*id), is_over);
                let work = std::mem::take(&mut text.work);
                out.extend([&describe::subagent(&text.subagent, &work), "\n\n"]);
                text.is_written = is_over;
            }
        }
        self.subagents = subagents;
    }
}
