//! What is known of a tool call, gathered from its updates.

use std::{collections::BTreeMap, sync::Arc};

use atlas_protocol::{Frame, Seq, headline};

use super::{Block, Decision, Diff, Excerpt, Exit, Extent, Terminal, ToolCall, WorkStatus};

/// The numbers by which a call's texts are asked for. Those of its content follow the last.
pub mod piece {
    pub const TITLE: usize = 0;
    pub const COMMAND: usize = 1;
    pub const ARGUMENTS: usize = 2;
    pub const RAW_OUTPUT: usize = 3;
    pub const STREAMED: usize = 4;
    pub const CONTENT: usize = 5;
}

#[derive(Clone)]
pub enum Output {
    /// A text, with the address of the file that it is from, which may be empty.
    Text(String, Excerpt),
    Diff(Arc<Diff>),
    Block(Block),
    /// A stand-in for what was left out of this frame.
    More(Seq),
}

#[derive(Clone, Default)]
pub struct Call {
    pub(super) extent: Extent,
    /// The frame from which it can be read again, and the last that counts if it is a request's.
    pub frames: (Seq, Option<Seq>),
    pub title: Excerpt,
    name: String,
    pub kind: String,
    pub locations: Vec<(String, Option<u64>)>,
    pub status: WorkStatus,
    /// Whether an update has spoken of it, and not only a request.
    pub announced: bool,
    pub decision: Option<Decision>,
    /// The time at which it began or was allowed to, and that at which it was over.
    pub times: (i64, Option<i64>),
    exit: Option<Exit>,
    /// Whether the agent has listed the call itself as going on in the background.
    pub is_background: bool,
    pub command: Option<Excerpt>,
    /// The arguments, apart from the command.
    pub arguments: Option<Excerpt>,
    pub(super) content: Vec<Output>,
    streamed: Option<Output>,
    raw_output: Option<Output>,
    pub terminals: BTreeMap<String, Terminal>,
    /// The ids of the subagents that its content names.
    pub subagents: Vec<u64>,
}

impl Call {
    pub fn new(frame: &Frame, extent: Extent) -> Self {
        Self { extent, frames: (frame.seq, None), times: (frame.time, None), ..Self::default() }
    }

    pub fn update(&mut self, frame: &Frame, change: &ToolCall) {
        for (field, value) in [(&mut self.name, &change.name), (&mut self.kind, &change.kind)] {
            if let Some(value) = value {
                *field = headline(value, 300);
            }
        }
        if let Some(title) = &change.title {
            self.title = Excerpt::new(title.trim(), self.extent);
        }
        if let Some(locations) = &change.locations {
            self.locations =
                locations.iter().map(|(path, line)| (headline(path, 4000), *line)).collect();
        }
        self.status = change.status.unwrap_or(self.status);
        self.times.1 = self.times.1.or(Some(frame.time)).filter(|_| self.status.is_over());
        if let Some(input) = &change.input {
            self.arguments = self.excerpt(&input.arguments);
            self.command = input.command.as_ref().map(|command| Excerpt::new(command, self.extent));
        }
        if let Some(content) = &change.content {
            self.set_content(frame.seq, content, change.adds_content);
        }
        if let Some(output) = &change.output {
            self.raw_output = self.excerpt(output).map(|text| Output::Text(String::new(), text));
        }
        self.stream(change);
        let exit = Exit::new(change.exit_code, change.exit_signal.as_deref());
        self.exit = Some(exit).filter(|exit| *exit != Exit::Well).or(self.exit.take());
    }

    fn stream(&mut self, change: &ToolCall) {
        // In all but a tool, content replaces what came in chunks.
        self.streamed.take_if(|_| change.content.is_some() && change.key.is_none());
        if !change.output_delta.is_empty() {
            let empty = Output::Text(String::new(), Excerpt::default());
            if let Output::Text(_, all) = self.streamed.get_or_insert(empty) {
                all.push(&change.output_delta, self.extent);
            }
        }
    }

    pub(super) fn excerpt(&self, pieces: &[impl AsRef<str>]) -> Option<Excerpt> {
        let mut excerpt = Excerpt::default();
        pieces.iter().for_each(|piece| excerpt.push(piece.as_ref(), self.extent));
        Some(excerpt).filter(|excerpt| !excerpt.is_blank())
    }

    pub fn lacks_input(&self) -> bool {
        self.command.is_none() && self.arguments.is_none()
    }

    /// Takes in the answer to its request. Qwen gives a call's input only there, and does not say
    /// when it begins to run.
    pub fn decide(&mut self, decision: Decision, time: i64) {
        let asked = &decision.asked;
        if self.lacks_input() && asked.command.is_some() {
            self.command.clone_from(&asked.command);
            self.arguments.clone_from(&asked.arguments);
            if decision.state == "allowed" && self.status == WorkStatus::Pending {
                self.status = WorkStatus::InProgress;
            }
        }
        (self.decision, self.times.0) = (Some(decision), time);
    }

    pub fn headline(&self) -> String {
        let command = self.command.as_ref().map_or("", |command| &command.head);
        let name = [command, &self.title.head, &self.name].into_iter().find(|it| !it.is_empty());
        headline(name.unwrap_or("Tool call"), 300)
    }

    fn exits(&self) -> impl Iterator<Item = &Exit> {
        self.terminals.values().map(|terminal| &terminal.exit).chain([&self.exit]).flatten()
    }

    fn is_stopped(&self) -> bool {
        self.status == WorkStatus::Cancelled || self.exits().any(|exit| *exit == Exit::Stopped)
    }

    /// Whether it goes on beside the agent's work, though the call itself may be over.
    fn is_in_background(&self) -> bool {
        let runs = |terminal: &Terminal| terminal.is_background && terminal.exit.is_none();
        self.is_background && !self.status.is_over() || self.terminals.values().any(runs)
    }

    pub fn is_finished(&self) -> bool {
        self.status.is_over() && !self.is_in_background()
    }

    /// The way in which its command ended, if that is a failure.
    pub fn failure(&self) -> Option<&str> {
        self.exits().filter(|_| !self.is_stopped()).find_map(|exit| match exit {
            Exit::Failed(words) => Some(&**words),
            _ => None,
        })
    }

    /// Its status as [`status_words`] gives it, with what is known of its command.
    pub fn status_words(&self, can_go_on: bool) -> (&'static str, &'static str) {
        match self.status {
            _ if self.is_stopped() => status_words(WorkStatus::Cancelled, can_go_on),
            _ if self.is_in_background() && can_go_on => ("background", "In the background"),
            // The entry is final, and will not say when the command ends.
            _ if self.is_in_background() => ("background", "Went to the background"),
            WorkStatus::Completed if self.failure().is_some() => {
                status_words(WorkStatus::Failed, can_go_on)
            }
            status => status_words(status, can_go_on),
        }
    }

    /// The outputs, each with the frame from which it can be read again, and its piece.
    pub fn outputs(&self) -> Vec<(Seq, usize, &Output)> {
        let first = self.frames.0;
        let printed = self.terminals.values().filter_map(|it| it.output.as_ref());
        let printed = printed.map(|(first, output)| (*first, output));
        let live: Vec<_> = printed.chain(self.streamed.iter().map(|it| (first, it))).collect();
        // An agent may end by sending as content what has been shown as it came.
        let is_repeated = |output: &Output| {
            live.iter().any(|(_, live)| match (live, output) {
                (Output::Text(_, live), Output::Text(_, text)) => {
                    !live.is_blank() && text.head.trim().starts_with(live.head.trim())
                }
                _ => false,
            })
        };
        let content = (piece::CONTENT..).zip(&self.content).filter(|(_, it)| !is_repeated(it));
        let mut outputs: Vec<_> = content.map(|(piece, output)| (first, piece, output)).collect();
        outputs.extend(live.iter().map(|(first, output)| (*first, piece::STREAMED, *output)));
        if outputs.is_empty() {
            outputs.extend(self.raw_output.iter().map(|it| (first, piece::RAW_OUTPUT, it)));
        }
        outputs
    }

    pub fn piece(self, number: usize) -> Option<Output> {
        let text = |text| Output::Text(String::new(), text);
        match number {
            piece::TITLE => Some(text(self.title)),
            piece::COMMAND => self.command.map(text),
            piece::ARGUMENTS => self.arguments.map(text),
            piece::RAW_OUTPUT => self.raw_output,
            piece::STREAMED => self.streamed,
            _ => self.content.into_iter().nth(number - piece::CONTENT),
        }
    }

    pub fn diffs(&self) -> impl Iterator<Item = &Arc<Diff>> {
        self.content.iter().filter_map(|output| match output {
            Output::Diff(diff) => Some(diff),
            _ => None,
        })
    }
}

/// The name of a status in the markup, and its label for a person. Work that is not over is
/// unfinished once it can no longer go on.
pub fn status_words(status: WorkStatus, can_go_on: bool) -> (&'static str, &'static str) {
    match status {
        WorkStatus::Completed => ("completed", "Done"),
        WorkStatus::Failed => ("failed", "Failed"),
        WorkStatus::Cancelled => ("cancelled", "Stopped"),
        _ if !can_go_on => ("unfinished", "Not finished"),
        WorkStatus::Pending => ("pending", "Waiting"),
        WorkStatus::Paused => ("paused", "Paused"),
        WorkStatus::InProgress => ("in_progress", "Running"),
    }
}
