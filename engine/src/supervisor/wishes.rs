//! Settings on their way to the agent: one at a time, and ahead of any prompt that is still queued.

use std::{collections::VecDeque, time::Instant};

use atlas_protocol::Error;
use serde_json::Value;

use super::{Reply, Supervisor, Wish};

#[derive(Default)]
pub struct Wishes {
    waiting: VecDeque<Wish>,
    /// The request that the agent has yet to answer, and by when.
    sent: Option<(u64, Instant, Reply)>,
}

impl Wishes {
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.sent.is_none()
    }

    pub fn due(&self) -> Option<Instant> {
        self.sent.as_ref().map(|(_, due, _)| *due)
    }

    pub fn take_waiting(&mut self) -> impl Iterator<Item = Reply> {
        self.waiting.drain(..).map(|wish| wish.reply)
    }
}

impl Supervisor {
    pub(super) fn wish(&mut self, wish: Wish) {
        // An earlier wish may change what this one can be.
        match self.machine.check_setting(&wish.setting, &wish.value) {
            Err(error) if self.wishes.is_empty() => self.pending.reply([wish.reply], Err(error)),
            _ => self.wishes.waiting.push_back(wish),
        }
    }

    pub(super) fn pass_on_wishes(&mut self) {
        let outcomes = std::mem::take(&mut self.machine.journal.outcomes);
        if let Some((request, due, reply)) = self.wishes.sent.take() {
            let agent = self.machine.setup.agent.name.clone();
            let failed = |what: &str| Err(Error::conflict(format!("{agent} {what}.")));
            let answer = match outcomes.into_iter().find(|(answered, _)| *answered == request) {
                Some((_, Ok(()))) => Ok(Value::Null),
                Some((_, Err(cause))) => {
                    failed(&format!("refused: {}", cause.trim_end_matches('.')))
                }
                None if self.link.is_none() => failed("ended before it took the setting"),
                None if due <= Instant::now() => {
                    self.machine().give_up(request);
                    failed("did not take the setting in time")
                }
                None => return self.wishes.sent = Some((request, due, reply)),
            };
            self.pending.reply([reply], answer);
        }
        self.wishes.waiting.retain(|wish| !wish.reply.is_closed());
        while self.wishes.sent.is_none()
            && self.machine.ready_run().is_some()
            && let Some(Wish { setting, value, reply }) = self.wishes.waiting.pop_front()
        {
            let due = Instant::now() + self.tenure.timing.start;
            match self.machine().configure(&setting, &value) {
                Ok(request) => self.wishes.sent = Some((request, due, reply)),
                Err(error) => self.pending.reply([reply], Err(error)),
            }
        }
    }
}
