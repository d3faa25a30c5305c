//! Tells a turn as plain text: the answer itself, and a line for each thing around it.

use std::collections::{BTreeMap, BTreeSet};

use atlas_protocol::{FormAction, Frame, Seq};

use super::describe::{asker, diff, excerpt};
use crate::{
    ansi,
    parse::{
        Call, End, Event, Extent, MessageKey, Notice, Output, Parser, Permission, Role, Subagent,
        ToolCall, WorkStatus, headline, status_words,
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
    /// The status that was last told of each subagent.
    subagents: BTreeMap<u64, WorkStatus>,
    /// What the agent has said since its model failed, which the turn's ending may say again.
    unsaid: String,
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
            Event::Steered(text, _) => {
                self.message_key = None;
                Some(PlainText::Aside(format!("Sent into the turn: {}", headline(&text, 300))))
            }
            Event::Chunk(_, text)
                if self.parser.has_model_failed() && self.parser.last_words().is_some() =>
            {
                self.unsaid.push_str(&text);
                None
            }
            Event::Chunk(message_key, text) => {
                self.chunk(message_key, &text).map(PlainText::Answer)
            }
            Event::Rewrite(message_key, text) => {
                self.message_key = None;
                (!text.is_empty()).then(|| self.chunk(message_key, &text))?.map(PlainText::Answer)
            }
            Event::Block(block) => Some(PlainText::Aside(format!("Attached: {}", block.name))),
            Event::Call(key, change) => {
                self.message_key.take_if(|_| !self.calls.contains_key(&key));
                self.call(frame, key, &change).map(PlainText::Aside)
            }
            Event::Subagent(subagent, work) => {
                self.subagent(frame, &subagent, work.map(|work| *work)).map(PlainText::Aside)
            }
            Event::Permission(ask) => {
                self.message_key = None;
                let request = Permission::new(frame, *ask, |key| self.calls.get(key));
                let choices = request.choices.iter().map(|it| (it.id.clone(), it.name.clone()));
                let question = Question {
                    frame: frame.seq,
                    headline: request.call.headline() + &asker(request.asker.as_deref()),
                    detail: detail(&request),
                    choices: choices.collect(),
                };
                self.requests.insert(frame.seq, Some(request));
                Some(PlainText::Question(question))
            }
            Event::Form(form, name) => {
                self.message_key = None;
                self.requests.insert(frame.seq, None);
                let headline = form.message + &asker(name.as_deref());
                let question =
                    Question { frame: frame.seq, headline, detail: form.plan, choices: Vec::new() };
                Some(PlainText::Question(question))
            }
            Event::Answer(request, answer) => {
                let words = match self.requests.remove(&request)? {
                    Some(permission) => permission.decision(&answer).words,
                    None => answer.action.map_or("Request withdrawn", FormAction::name).into(),
                };
                Some(PlainText::Answered(request, words))
            }
            Event::Notice(notice) => Some(PlainText::Aside(in_full(&notice))),
            Event::End(End { notice, repeated, .. }) => {
                let unsaid = std::mem::take(&mut self.unsaid).trim().to_owned();
                let unsaid = Some(unsaid).filter(|it| !it.is_empty() && repeated.is_none());
                let lines: Vec<_> =
                    unsaid.into_iter().chain(notice.as_ref().map(in_full)).collect();
                (!lines.is_empty()).then(|| PlainText::Aside(lines.join("\n")))
            }
            _ => None,
        }
    }

    fn call(&mut self, frame: &Frame, key: String, change: &ToolCall) -> Option<String> {
        let call = self.calls.entry(key.clone()).or_insert_with(|| Call::new(frame, Extent::Shown));
        call.update(frame, change);
        // While a call is pending, its title may still be a placeholder.
        let is_new = call.status != WorkStatus::Pending && self.named.insert(key);
        let what = match call.status {
            WorkStatus::Failed => "Tool failed",
            WorkStatus::Cancelled => "Tool stopped",
            _ => "Tool",
        };
        let has_ended_badly =
            matches!(change.status, Some(WorkStatus::Failed | WorkStatus::Cancelled));
        (is_new || has_ended_badly).then(|| format!("{what}: {}", call.headline()))
    }

    /// A line for a subagent's call, or for a change in its status. Its words are no part of the answer.
    fn subagent(
        &mut self,
        frame: &Frame,
        subagent: &Subagent,
        work: Option<Event>,
    ) -> Option<String> {
        let Subagent { id, name, state, .. } = subagent;
        let news = match work {
            Some(Event::Call(key, change)) => self.call(frame, key, &change)?,
            _ => {
                let status =
                    state.status.filter(|it| self.subagents.insert(*id, *it) != Some(*it))?;
                format!("{} {}", status_words(status, true).1, state.error)
            }
        };
        let name = format!("Subagent {name}");
        Some(format!("{}: {}", name.trim_end(), news.trim_end()))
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
        let text = "\n".repeat(gap) + &std::mem::take(&mut self.unsaid) + text;
        let body = text.trim_end_matches('\n').len();
        let earlier = self.breaks.filter(|_| body == 0).unwrap_or(0);
        self.breaks = Some(earlier + text.len() - body);
        Some(text)
    }
}

fn detail(Permission { call, reason, .. }: &Permission) -> String {
    let title = Some(excerpt(&call.title));
    let texts = [
        Some(reason.clone()),
        title,
        call.command.as_ref().map(excerpt),
        call.arguments.as_ref().map(excerpt),
    ];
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
        Some(Event::Permission(ask)) if ask.about.title.is_some() || !ask.title.is_empty() => {
            Permission::new(frame, *ask, |_| None).call.headline()
        }
        Some(Event::Form(form, _)) => form.message,
        Some(Event::End(End { notice: Some(notice), .. })) => notice.message,
        _ => String::new(),
    }
}
