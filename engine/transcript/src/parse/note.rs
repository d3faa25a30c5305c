//! Reads each kind of note that Atlas adds to the log.

use atlas_protocol::{Frame, Note, Seq};

use super::{Event, Notice, Parser, Terminal, TerminalEvent};

const REMEMBERED_CALLS: usize = 128;

impl Parser {
    pub(super) fn note(&mut self, &Frame { seq, time, .. }: &Frame, note: Note) -> Option<Event> {
        let notice = match note {
            Note::TurnStarted { prompt, attachments } => {
                (self.began, self.echo_due) = (Some(time), prompt.is_some());
                return Some(Event::Prompt(prompt, attachments));
            }
            Note::TurnEnded(ending) => {
                self.echo_due = false;
                let took = self.began.take().map(|began| time.saturating_sub(began));
                return Some(self.end(Notice::of_ending(ending), took));
            }
            Note::RunEnded { problem, .. } => {
                self.loading = None;
                if std::mem::take(&mut self.adopting) {
                    let adopted = "What is above is the history that the agent had kept.";
                    return Some(self.end(Some(Notice::new("info", "Adopted", adopted)), None));
                }
                let ended = Notice::new("error", "The agent ended", "");
                return Some(self.end(problem.map(|problem| ended.with_problem(problem)), None));
            }
            Note::RunStarted { .. } => {
                self.loading = None;
                self.settings.forget_request();
                self.ended_calls.clear();
                return None;
            }
            Note::SessionOpened { .. } | Note::Steered { .. } | Note::StillAsking { .. } => {
                return None;
            }
            Note::TerminalOutput { terminal, text } => {
                return Some(Event::Terminal(terminal, TerminalEvent::Printed(text)));
            }
            Note::TerminalExited { terminal, code, signal } => {
                let failure = Terminal::failure(code.map(i64::from), signal.as_deref());
                return Some(Event::Terminal(terminal, TerminalEvent::Ended(failure)));
            }
            Note::FreshStart => {
                Notice::new("info", "Fresh start", "The agent knows nothing of what is above.")
            }
            Note::BackgroundEnded { killed } => {
                Notice::new("info", "Background commands ended", "")
                    .with_processes("Killed", &killed)
            }
            Note::Adopting => {
                self.adopting = true;
                return None;
            }
            Note::Inherited { frames } => {
                self.inherited = self.inherited.max(Seq(seq.0.saturating_add(frames)));
                return None;
            }
            Note::Related { relation, conversation, agent } => {
                Notice::of_relation(relation, conversation, &agent)
            }
            // The snapshots stay with the original.
            Note::FilesChanged { step, files, undo } if seq <= self.inherited => {
                Notice { step: None, ..Notice::of_changes(step, files, undo) }
            }
            Note::FilesChanged { step, files, undo } => Notice::of_changes(step, files, undo),
            Note::Warning { message } => Notice::new("warning", "", &message),
        };
        Some(Event::Notice(notice))
    }

    fn end(&mut self, notice: Option<Notice>, took: Option<i64>) -> Event {
        self.requests.clear();
        // The unfinished are the likeliest to be heard of again, so they are forgotten last.
        let mut calls: Vec<_> = std::mem::take(&mut self.calls).into_iter().collect();
        calls.sort_by_key(|(_, likelihood)| *likelihood);
        self.ended_calls.extend(calls.into_iter().map(|(hash, _)| hash));
        self.ended_calls.drain(..self.ended_calls.len().saturating_sub(REMEMBERED_CALLS));
        Event::End(notice, took)
    }
}
