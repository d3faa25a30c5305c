//! Stepping through a conversation's earlier prompts, as in a shell. The draft waits at the near end.

use std::mem::take;

use atlas_protocol::{ConversationId, Earlier, Message};
use leptos::prelude::*;

use super::draft::MESSAGE;
use crate::{api, page::Page};

/// The name of the message that was set aside for an earlier prompt.
const ASIDE: &str = "aside";
/// The name of the draft with that prompt's number. It goes with the message.
const NUMBER: &str = "aside for";

#[derive(Default)]
pub struct History {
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
    /// Notes that a person has typed, which also calls off a step whose prompt is still on its way.
    pub fn stop_stepping(&mut self) {
        (self.stepping, self.pending_steps) = (false, 0);
    }
}

impl Page {
    /// The number of the prompt in the box, or 0 for the draft.
    fn shown_number(self, conversation: ConversationId) -> u64 {
        let numbers = untrack(|| self.draft_in(conversation, NUMBER));
        numbers.lines().next_back().and_then(|number| number.parse().ok()).unwrap_or(0)
    }

    /// Keeps the draft while the box shows the prompt with this number.
    pub fn set_aside(self, conversation: ConversationId, number: u64, draft: &Message) {
        self.set_message(conversation, ASIDE, draft);
        self.set_draft(conversation, NUMBER, &number.to_string());
    }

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
                let number = self.shown_number(conversation);
                let earlier =
                    api::earlier_prompt(conversation, (number > 0).then_some(number)).await;
                if !self.is_open(conversation) {
                    break;
                }
                let mut now = history.write_value();
                let pending_steps = take(&mut now.pending_steps);
                if pending_steps == 0 || self.shown_number(conversation) != number {
                    break;
                }
                let Some(earlier) = earlier? else { break };
                now.pending_steps = pending_steps - 1;
                let passed = now.older.iter().position(|passed| passed.number == earlier.number);
                let earlier = passed.map_or(earlier, |place| now.older.remove(place));
                let message = self.message_in(conversation, MESSAGE);
                if number == 0 {
                    now.newer.clear();
                    self.set_aside(conversation, earlier.number, &message);
                } else {
                    now.newer.push(Earlier { number, message });
                }
                now.stepping = true;
                self.show_earlier(conversation, &earlier);
            }
            Ok(())
        });
    }

    /// Steps to the next newer prompt, and says whether there was one.
    pub fn step_forward(self) -> bool {
        let Some(conversation) = self.conversation_untracked() else { return false };
        let (mut history, number) =
            (self.composer.history.write_value(), self.shown_number(conversation));
        history.pending_steps = 0;
        if number == 0 {
            return false;
        }
        history.older.push(Earlier { number, message: self.message_in(conversation, MESSAGE) });
        history.stepping = true;
        match history.newer.pop() {
            Some(newer) => self.show_earlier(conversation, &newer),
            None => self.show_aside(conversation),
        }
        true
    }

    fn show_earlier(self, conversation: ConversationId, earlier: &Earlier) {
        self.set_draft(conversation, NUMBER, &earlier.number.to_string());
        self.set_message(conversation, MESSAGE, &earlier.message);
    }

    fn show_aside(self, conversation: ConversationId) {
        self.set_message(conversation, MESSAGE, &self.message_in(conversation, ASIDE));
        self.clear_drafts(conversation, ASIDE);
    }

    /// Empties the box once it is sent. A draft that was set aside comes back.
    pub(super) fn leave_history(self, conversation: ConversationId) {
        self.composer.history.set_value(History::default());
        self.show_aside(conversation);
    }
}
