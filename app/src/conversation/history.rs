//! Stepping through a conversation's earlier prompts, as in a shell. The draft waits at the near end.

use std::mem::{replace, take};

use atlas_protocol::Earlier;
use leptos::prelude::*;

use crate::{api, page::Page};

#[derive(Default)]
pub struct History {
    /// The number of the prompt in the box, or 0 for the draft.
    pub number: u64,
    /// The prompts that were passed on the way here, with any edits. The nearest is last.
    newer: Vec<Earlier>,
    /// The older prompts that were visited, kept only for their edits. The server says what comes
    /// next, since other devices add prompts.
    older: Vec<Earlier>,
    /// Whether nothing has been typed since the last step.
    pub stepping: bool,
    /// The steps back that were asked for and have not been made yet.
    pending_steps: u32,
}

impl History {
    pub fn at(number: u64, aside: Option<Earlier>) -> Self {
        Self { number, newer: aside.into_iter().collect(), ..Self::default() }
    }

    pub fn aside(&self) -> Option<Earlier> {
        self.newer.first().cloned()
    }

    /// Notes that a person has typed, which also calls off a step whose prompt is still on its way.
    pub fn stop_stepping(&mut self) {
        (self.stepping, self.pending_steps) = (false, 0);
    }
}

impl Page {
    pub fn step_back(self) {
        let mut history = self.composer.history.write_value();
        history.pending_steps += 1;
        if history.pending_steps > 1 {
            return;
        }
        drop(history);
        self.spawn_conversation_request(move |conversation| async move {
            let history = self.composer.history;
            while history.read_value().pending_steps > 0 && self.is_open(conversation) {
                let number = history.read_value().number;
                let earlier =
                    api::earlier_prompt(conversation, (number > 0).then_some(number)).await;
                let mut now = history.write_value();
                if now.pending_steps == 0 || now.number != number || !self.is_open(conversation) {
                    break;
                }
                let pending_steps = take(&mut now.pending_steps);
                let Some(earlier) = earlier? else { break };
                now.pending_steps = pending_steps - 1;
                let passed = now.older.iter().position(|passed| passed.number == earlier.number);
                let earlier = passed.map_or(earlier, |place| now.older.remove(place));
                drop(now);
                self.step_to(earlier, |history| &mut history.newer);
            }
            Ok(())
        });
    }

    /// Steps to the next newer prompt, and says whether there was one.
    pub(super) fn step_forward(self) -> bool {
        let mut history = self.composer.history.write_value();
        history.pending_steps = 0;
        let newer = history.newer.pop();
        drop(history);
        newer.map(|newer| self.step_to(newer, |history| &mut history.older)).is_some()
    }

    fn step_to(self, next: Earlier, behind: fn(&mut History) -> &mut Vec<Earlier>) {
        self.composer.history.update_value(|history| {
            let number = replace(&mut history.number, next.number);
            behind(history).push(Earlier { number, message: self.message() });
            history.stepping = true;
        });
        self.show_message(next.message);
        self.save_draft();
    }

    /// Empties the box once it is sent. A draft that was set aside comes back.
    pub(super) fn leave_history(self) {
        let aside = take(&mut *self.composer.history.write_value()).aside();
        self.show_message(aside.unwrap_or_default().message);
        self.save_draft();
    }
}
