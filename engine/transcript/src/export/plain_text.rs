//! Tells a turn as plain text: the answer itself, and a line for each thing around it.

use std::collections::{BTreeMap, BTreeSet};

use atlas_protocol::{FormAction, Frame, Seq};

use super::describe::{diff, excerpt};
use crate::{
    ansi,
    parse::{
        Call, Event, Extent, MessageKey, Notice, Output, Parser, Permission, Role, WorkStatus,
    },
};

/// A piece of a turn as plain text. Its texts are the agent's, and may hold control codes.
pub enum PlainText {
    /// More of the answer. A blank line parts two messages.
    Answer(String),
    Aside(String),
    Question(Question),
    /// The frame of a request that waits no longer, and its answer.
    Answered(Seq, String),
}

#[derive(Default)]
pub struct Question {
    pub frame: Seq,
    pub headline: String,
    /// The command that would be run, or the change that would be made.
    pub detail: String,
    /// The choices, each with its id and its name. A form has none.
    pub choices: Vec<(String, String)>,
}

/// A writer of a running turn as plain text.
#[derive(Default)]
pub struct PlainTextStream {
    parser: Parser,
    message_key: Option<MessageKey>,
    /// The line breaks that end the answer so far. `None` before its first words.
    breaks: Option<usize>,
    calls: BTreeMap<String, Call>,
    named: BTreeSet<String>,
    /// The open requests by their frames. A form has no value.
    requests: BTreeMap<Seq, Option<Permission>>,
}

impl PlainTextStream {
    pub fn fold(&mut self, frame: &Frame) -> Option<PlainText> {
        match self.parser.read(frame)? {
            Event::Prompt(..) => {
                *self = Self { parser: std::mem::take(&mut self.parser), ..Self::default() };
                None
            }
            Event::Chunk(message_key, text) => {
                self.chunk(message_key, &text).map(PlainText::Answer)
            }
            Event::Block(block) => Some(PlainText::Aside(format!("Attached: {}", block.name))),
            Event::Call(key, change) => {
                let call = self.calls.entry(key.clone()).or_insert_with(|| {
                    self.message_key = None;
                    Call::new(frame, Extent::Shown)
                });
                call.update(frame, &change);
                // While a call is pending, its title may still be a placeholder.
                let is_new = call.status != WorkStatus::Pending && self.named.insert(key);
                let what = if call.status == WorkStatus::Failed { "Tool failed" } else { "Tool" };
                (is_new || change.status == Some(WorkStatus::Failed))
                    .then(|| PlainText::Aside(format!("{what}: {}", call.headline())))
            }
            Event::Permission(about, choices) => {
                self.message_key = None;
                let request = Permission::new(frame, &about, choices, |key| self.calls.get(key));
                let choices = request.choices.iter().map(|it| (it.id.clone(), it.name.clone()));
                let question = Question {
                    frame: frame.seq,
                    headline: request.call.headline(),
                    detail: detail(&request.call),
                    choices: choices.collect(),
                };
                self.requests.insert(frame.seq, Some(request));
                Some(PlainText::Question(question))
            }
            Event::Form(form) => {
                self.message_key = None;
                self.requests.insert(frame.seq, None);
                let question =
                    Question { frame: frame.seq, headline: form.message, ..Question::default() };
                Some(PlainText::Question(question))
            }
            Event::Answer(request, answer) => {
                let words = match self.requests.remove(&request)? {
                    Some(permission) => permission.decision(&answer).words,
                    None => answer.action.map_or("Request withdrawn", FormAction::name).into(),
                };
                Some(PlainText::Answered(request, words))
            }
            Event::Notice(notice) | Event::End(Some(notice), _) => {
                Some(PlainText::Aside(in_full(&notice)))
            }
            _ => None,
        }
    }

    fn chunk(&mut self, message_key: MessageKey, text: &str) -> Option<String> {
        let is_answer = message_key.role == Role::Answer;
        let begins = !self.message_key.as_ref().is_some_and(|open| message_key.continues(open));
        if begins {
            self.message_key = Some(message_key);
        }
        if !is_answer {
            return None;
        }
        let gap = self.breaks.filter(|_| begins).map_or(0, |breaks| 2_usize.saturating_sub(breaks));
        let text = "\n".repeat(gap) + text;
        let body = text.trim_end_matches('\n').len();
        let earlier = self.breaks.filter(|_| body == 0).unwrap_or(0);
        self.breaks = Some(earlier + text.len() - body);
        Some(text)
    }
}

fn detail(call: &Call) -> String {
    let title = Some(excerpt(&call.title));
    let texts = [title, call.command.as_ref().map(excerpt), call.arguments.as_ref().map(excerpt)];
    let mut parts: Vec<_> = texts.into_iter().flatten().collect();
    parts.extend(call.outputs().into_iter().filter_map(|(.., output)| match output {
        Output::Text(_, text) => Some(excerpt(text)),
        Output::Diff(changes) => Some(diff(changes)),
        _ => None,
    }));
    let headline = call.headline();
    parts.retain(|part| !part.is_empty() && *part != headline);
    parts.dedup();
    parts.join("\n")
}

fn in_full(notice: &Notice) -> String {
    let head = [&*notice.label, &notice.message].into_iter().filter(|part| !part.is_empty());
    let mut lines = vec![head.collect::<Vec<_>>().join(": ")];
    lines.extend(Some(ansi::strip(notice.detail.trim_end())).filter(|detail| !detail.is_empty()));
    let processes = notice.processes.iter();
    lines.extend(processes.map(|(heading, names)| format!("{heading}: {}", names.join(", "))));
    lines.join("\n")
}

/// The question of a request or the cause of a turn's end, as far as that one frame says.
pub fn frame_summary(frame: &Frame) -> String {
    match Parser::default().read(frame) {
        Some(Event::Permission(about, _)) if about.title.is_some() => {
            Permission::new(frame, &about, Vec::new(), |_| None).call.headline()
        }
        Some(Event::Form(form)) => form.message,
        Some(Event::End(Some(notice), _)) => notice.message,
        _ => String::new(),
    }
}
