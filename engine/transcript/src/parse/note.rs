//! Reads each kind of note that Atlas adds to the log.

use atlas_acp::{ExitStatus, TerminalUpdate};
use atlas_protocol::{Ending, Frame, Note, Seq, TurnState, stable_hash};

use super::{End, Event, Notice, OpenRequest, Parser};

const REMEMBERED_CALLS: usize = 128;

impl Parser {
    pub(super) fn note(&mut self, &Frame { seq, time, .. }: &Frame, note: Note) -> Option<Event> {
        let notice = match note {
            Note::TurnStarted { prompt, attachments } => {
                self.began = Some(time);
                self.failure.worked();
                if prompt.is_some() {
                    self.echoes.prompted();
                } else {
                    self.may_replay = false;
                }
                return Some(Event::Prompt(prompt, attachments));
            }
            Note::Steered { prompt, attachments, .. } => {
                self.echoes.steered();
                self.failure.worked();
                return Some(Event::Steered(prompt, attachments));
            }
            Note::StillAsking { request } => {
                let (id, form) = self.forms.get(&request)?.clone();
                self.requests.insert(id, OpenRequest { frame: request, entry: seq });
                return Some(Event::StillAsking(request, form));
            }
            Note::TurnEnded(ending) => return Some(self.end_turn(time, ending)),
            Note::RunEnded { problem, .. } => {
                self.loading = None;
                let notice = if std::mem::take(&mut self.adopting) {
                    let adopted = "What is above is the history that the agent had kept.";
                    Some(Notice::new("info", "Adopted", adopted))
                } else {
                    let ended = Notice::new("error", "The agent ended", "");
                    problem.map(|problem| ended.with_problem(problem))
                };
                return Some(self.end(End { notice, ..End::default() }, None));
            }
            Note::RunStarted { .. } => {
                (self.loading, self.reports_state, self.has_called) = (None, false, false);
                self.may_replay = false;
                self.settings.forget_request();
                self.ended_calls.clear();
                self.subagents.set_main(None);
                return None;
            }
            Note::SessionOpened { session } => {
                self.subagents.set_main(Some(&session));
                return None;
            }
            Note::TerminalOutput { terminal, text } => {
                let update = TerminalUpdate { output: text.into(), ..TerminalUpdate::default() };
                return Some(Event::Terminal(terminal, self.terminal(None, update)));
            }
            Note::TerminalExited { terminal, code, signal } => {
                let exit = Some(ExitStatus { code: code.map(i64::from), signal });
                let update = TerminalUpdate { exit, ..TerminalUpdate::default() };
                return Some(Event::Terminal(terminal, self.terminal(None, update)));
            }
            Note::FreshStart { briefed: false } => {
                Notice::new("info", "Fresh start", "The agent knows nothing of what is above.")
            }
            Note::FreshStart { briefed: true } => {
                let told =
                    "The agent goes on in a new session, which is told the recent transcript.";
                Notice::new("info", "Fresh start", told)
            }
            Note::FolderChanged { folder } => Notice::new("info", "New folder", &folder),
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

    fn end_turn(&mut self, time: i64, mut ending: Ending) -> Event {
        self.echoes.turn_ended();
        let (state, has_failed) = (ending.state, ending.state == TurnState::Failed);
        if has_failed && !self.has_called {
            ending.killed.clear();
        }
        let forkable_session = ending.fork_point.as_ref().map(|point| stable_hash(&point.session));
        let notice = Notice::of_ending(ending);
        let cause = notice.as_ref().filter(|_| has_failed).map(|notice| notice.message.clone());
        let end = End {
            notice,
            took: self.began.take().map(|began| time.saturating_sub(began)),
            is_stopped: state == TurnState::Stopped,
            keeps_forms: state == TurnState::Completed && self.reports_state,
            repeated: None,
            forkable_session,
        };
        self.end(end, cause.as_deref())
    }

    /// Takes in the end of a turn or a run, with the `cause` if it is a turn's failure.
    fn end(&mut self, mut end: End, cause: Option<&str>) -> Event {
        end.is_stopped |= self.in_turn() && self.cancelled.contains(&None);
        end.repeated = self.failure.ended(cause);
        let requests = std::mem::take(&mut self.requests);
        let is_open = |frame: &Seq| requests.values().any(|request| request.frame == *frame);
        self.forms.retain(|frame, _| end.keeps_forms && is_open(frame));
        self.subagents.ended();
        (self.messages, self.cancelled) = Default::default();
        // The unfinished are the likeliest to be heard of again, so they are forgotten last.
        let mut calls: Vec<_> = std::mem::take(&mut self.calls).into_iter().collect();
        calls.sort_by_key(|(_, likelihood)| *likelihood);
        self.ended_calls.extend(calls.into_iter().map(|(hash, _)| hash));
        self.ended_calls.drain(..self.ended_calls.len().saturating_sub(REMEMBERED_CALLS));
        Event::End(end)
    }
}
