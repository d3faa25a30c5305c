//! How a simulated user deals with work that the agent begins by itself.

use std::fs;
use std::time::{Duration, Instant};

use atlas_protocol::{Report, TurnId};
use fastrand::Rng;
use serde_json::json;
use tokio::time::sleep;

use super::history::Aim;
use super::scripts::Script;
use super::user::SimulatedUser;
use crate::{PATIENCE, Process};

impl SimulatedUser<'_> {
    pub async fn stop_own_work(&self, rng: &mut Rng) {
        let prompt = self.send(Script::own_work(rng)).await;
        self.settle(Some(prompt)).await;
        let Some(turn) = self.turn_after(prompt).await else { return };
        self.record.borrow_mut().own_turns.insert(turn, prompt);
        let gate = self.record.borrow().folder.join(format!("{prompt}.go"));
        fs::write(gate, "").expect("the gate");
        self.let_it_work(turn, rng).await;
        self.stop(turn, if rng.bool() { Aim::Named } else { Aim::Unnamed }).await;
    }

    /// Waits for the turn that follows this one, for as long as its agent lives.
    async fn turn_after(&self, prompt: TurnId) -> Option<TurnId> {
        let file = self.record.borrow().folder.join(format!("{prompt}.agent"));
        let agent = Process::find(fs::read_to_string(file).ok()?.parse().ok()?);
        let start = Instant::now();
        loop {
            let may_come = agent.as_ref().is_some_and(|agent| agent.is_alive());
            let Report { turns, .. } = self.insist("conversation", json!({})).await;
            let next = turns.iter().map(|turn| turn.id).skip_while(|id| *id != prompt).nth(1);
            if next.is_some() || !may_come || start.elapsed() > PATIENCE {
                return next;
            }
            sleep(Duration::from_millis(20)).await;
        }
    }
}
