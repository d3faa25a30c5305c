//! A Stop that has reached the supervisor and perhaps not the database. It is noted on the host's
//! disk until its turn has ended, so that a restart during an outage does not forget it.

use std::{fs, io};

use atlas_model::timing;
use atlas_protocol::TurnId;
use atlas_system::blocking;

use super::Supervisor;

impl Supervisor {
    pub(super) async fn stop_locally(&mut self, turn: TurnId) {
        if self.machine.turn() != Some(turn) || self.machine.is_stopping() {
            return;
        }
        let (asked_at, file) = (timing::now(), self.epoch.context.stop_file(self.id));
        let note = atlas_model::json(&(turn, asked_at));
        match blocking::wait(file.clone(), || fs::write(file, note)).await {
            Ok(()) => self.noted_stop = true,
            Err(error) => tracing::warn!(%error, %turn, "a Stop could not be noted on disk"),
        }
        self.machine().stop_before_mark(turn, asked_at);
    }

    pub(super) async fn recall_stop(&mut self) {
        let file = self.epoch.context.stop_file(self.id);
        let Ok(noted) = blocking::wait(file.clone(), || fs::read(file)).await else { return };
        self.noted_stop = true;
        match serde_json::from_slice(&noted) {
            Ok((turn, asked_at)) if self.machine.turn() == Some(turn) => {
                self.machine().stop_before_mark(turn, asked_at);
            }
            _ => self.forget_stop().await,
        }
    }

    pub(super) async fn forget_stop(&mut self) {
        let file = self.epoch.context.stop_file(self.id);
        if std::mem::take(&mut self.noted_stop)
            && let Err(error) = blocking::wait(file.clone(), || fs::remove_file(file)).await
            && error.kind() != io::ErrorKind::NotFound
        {
            tracing::warn!(%error, conversation = %self.id, "a noted Stop could not be removed");
        }
    }
}
