//! Reads one text of an entry again from the frames, with what the entry left out.

use atlas_protocol::{Frame, Html, html};

use crate::{
    TextRef, ansi,
    entries::draw_lines,
    html::{exact, linked},
    parse::{Call, Event, Excerpt, Extent, Output, Parser, Role, Terminal, next_line, piece},
};

/// The most that one request for more brings.
const MORE_BYTES: usize = 256 << 10;
const MORE_LINES: usize = 2000;

enum Subject {
    Prompt,
    /// A message's role, and the subagent that says it.
    Message(Role, Option<u64>),
    Terminal(String, Terminal),
    Call(Option<String>, Box<Call>),
}

/// The whole of one text, as it is gathered from the frames.
pub struct FullText {
    text_ref: TextRef,
    parser: Parser,
    subject: Option<Subject>,
    text: Excerpt,
}

impl FullText {
    pub fn new(text_ref: TextRef) -> Self {
        Self { text_ref, parser: Parser::default(), subject: None, text: Excerpt::default() }
    }

    /// Takes the frames from the origin's first on, and returns whether it wants another.
    pub fn fold(&mut self, frame: &Frame) -> bool {
        let TextRef { first, last, .. } = self.text_ref;
        if frame.seq == first {
            self.parser = Parser::starting_at(frame);
        }
        let (speaker, event) = match self.parser.read(frame) {
            Some(Event::Subagent(subagent, work)) => (Some(subagent.id), work.map(|work| *work)),
            event => (None, event),
        };
        if frame.seq == first {
            self.subject = event.as_ref().and_then(|event| subject(frame, speaker, event));
        }
        match (&mut self.subject, event) {
            (None, _) | (_, Some(Event::End(..))) => return false,
            (
                Some(Subject::Prompt),
                Some(Event::Prompt(Some(prompt), _) | Event::Steered(prompt, _)),
            ) => {
                self.text.push(&prompt, Extent::Full);
                return false;
            }
            (Some(Subject::Prompt), _) => return false,
            (Some(Subject::Message(role, own)), Some(Event::Chunk(message_key, text)))
                if (message_key.role, speaker) == (*role, *own) =>
            {
                self.text.push(&text, Extent::Full);
            }
            (Some(Subject::Terminal(own, terminal)), Some(Event::Terminal(id, event)))
                if *own == id =>
            {
                terminal.update(frame.seq, event, Extent::Full);
            }
            (Some(Subject::Call(Some(own), call)), Some(Event::Call(key, change)))
                if *own == key =>
            {
                call.update(frame, &change)
            }
            (Some(Subject::Call(own, call)), Some(Event::Permission(ask)))
                if [first, last].contains(&frame.seq)
                    || own.is_some() && *own == ask.about.key && call.lacks_input() =>
            {
                call.update(frame, &ask.about)
            }
            _ => {}
        }
        frame.seq != last
    }

    fn output(self) -> Option<Output> {
        match self.subject? {
            Subject::Call(_, call) => call.piece(self.text_ref.piece),
            Subject::Terminal(_, terminal) => terminal.output.map(|(_, output)| output),
            _ => Some(Output::Text(String::new(), self.text)),
        }
    }

    /// The whole text, plain. There is none past the size of the largest frame.
    pub fn plain(self) -> Option<String> {
        let is_output = self.text_ref.piece >= piece::RAW_OUTPUT;
        match self.output()? {
            Output::Text(_, Excerpt { head, omitted: 0, .. }) => {
                Some(if is_output { ansi::strip(&head) } else { head })
            }
            _ => None,
        }
    }

    /// The first of the bytes, or of a diff's lines, in `from..to`: an element that says in
    /// `data-to` how far it goes.
    pub fn html(self, from: usize, to: usize) -> Option<Html> {
        let (text_ref, is_prompt) = (self.text_ref, matches!(self.subject, Some(Subject::Prompt)));
        let (end, html) = match self.output()? {
            Output::Text(_, Excerpt { head, .. }) => {
                let end = to.min(next_line(&head, from.saturating_add(MORE_BYTES)));
                let text = head.get(from..end).filter(|_| from < end)?;
                let html = match is_prompt {
                    true => linked(text),
                    false if text_ref.is_shown_exactly() => exact(text),
                    false => ansi::draw(text),
                };
                (end, html)
            }
            Output::Diff(diff) => {
                let end = to.min(from.saturating_add(MORE_LINES));
                (end, draw_lines(&diff.path, &diff.stretch(from..end)?))
            }
            Output::Block(_) | Output::More(_) => return None,
        };
        Some(html! { span data-to=(end) { (html) } })
    }
}

fn subject(frame: &Frame, speaker: Option<u64>, event: &Event) -> Option<Subject> {
    let call = |key| Subject::Call(key, Box::new(Call::new(frame, Extent::Full)));
    Some(match event {
        Event::Prompt(..) | Event::Steered(..) => Subject::Prompt,
        Event::Chunk(message_key, _) => Subject::Message(message_key.role, speaker),
        Event::Terminal(id, _) => Subject::Terminal(id.clone(), Terminal::default()),
        Event::Call(key, _) => call(Some(key.clone())),
        Event::Permission(ask) => call(ask.about.key.clone()),
        _ => return None,
    })
}
