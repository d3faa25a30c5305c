//! Settings on their way to the agent: one at a time, and ahead of any prompt that is still queued.

use std::{collections::VecDeque, time::Instant};

use atlas_protocol::Error;

use super::Supervisor;
use crate::mailbox::{Reply, SettingChange};

#[derive(Default)]
pub struct SettingChanges {
    waiting: VecDeque<SettingChange>,
    /// The request that the agent has yet to answer, and by when.
    sent: Option<(u64, Instant, Reply)>,
}

impl SettingChanges {
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.sent.is_none()
    }

    pub fn due(&self) -> Option<Instant> {
        self.sent.as_ref().map(|(_, due, _)| *due)
    }

    pub fn take_waiting(&mut self) -> impl Iterator<Item = Reply> {
        self.waiting.drain(..).map(|change| change.reply)
    }
}

impl Supervisor {
    pub(super) fn queue_setting_change(&mut self, change: SettingChange) {
        // An earlier setting change may alter what this one can be.
        match self.machine.check_setting(&change.setting, &change.value) {
            Err(error) if self.setting_changes.is_empty() => {
                self.pending.reply([change.reply], Err(error))
            }
            _ => self.setting_changes.waiting.push_back(change),
        }
    }

    pub(super) fn send_setting_changes(&mut self) {
        let outcomes = std::mem::take(&mut self.machine.effects.outcomes);
        if let Some((request, due, reply)) = self.setting_changes.sent.take() {
            let agent = self.machine.setup.agent.name.clone();
            let failed = |what: &str| Err(Error::conflict(format!("{agent} {what}.")));
            let answer = match outcomes.into_iter().find(|(answered, _)| *answered == request) {
                Some((_, Ok(()))) => Ok(()),
                Some((_, Err(cause))) => {
                    failed(&format!("refused: {}", cause.trim_end_matches('.')))
                }
                None if self.keeper.is_none() => failed("ended before it took the setting"),
                None if due <= Instant::now() => {
                    self.machine().give_up(request);
                    failed("did not take the setting in time")
                }
                None => return self.setting_changes.sent = Some((request, due, reply)),
            };
            self.pending.reply([reply], answer);
        }
        self.setting_changes.waiting.retain(|change| !change.reply.is_closed());
        while self.setting_changes.sent.is_none()
            && self.machine.ready_run().is_some()
            && let Some(SettingChange { setting, value, reply }) =
                self.setting_changes.waiting.pop_front()
        {
            let due = Instant::now() + self.epoch.context.timing.start;
            match self.machine().configure(&setting, &value) {
                Ok(request) => self.setting_changes.sent = Some((request, due, reply)),
                Err(error) => self.pending.reply([reply], Err(error)),
            }
        }
    }
}
