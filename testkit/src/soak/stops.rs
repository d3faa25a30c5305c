//! How a simulated user stops a turn.

use std::time::Duration;

use atlas_protocol::TurnId;
use fastrand::Rng;
use serde_json::json;
use tokio::time::timeout;

use super::history::{Aim, Record, Span, Stop, now};
use super::random_pause;
use super::scripts::{Script, Traces};
use super::site::USERS;
use super::user::SimulatedUser;
use super::verdict::Promise;
use crate::{PATIENCE, until};

impl SimulatedUser<'_> {
    pub async fn stop_at_work(&self, rng: &mut Rng) {
        let turn = self.send(Script::endless(rng)).await;
        self.let_it_work(turn, rng).await;
        match rng.u8(..6) {
            0 => self.stop(turn, Aim::Unnamed).await,
            1 => drop(tokio::join!(self.stop(turn, Aim::Named), self.stop(turn, Aim::Named))),
            2 => drop(tokio::join!(self.stop(turn, Aim::Named), self.stop(turn, Aim::Unnamed))),
            3 => {
                self.send(Script::brief(rng)).await;
                self.stop(turn, Aim::Named).await;
            }
            _ => self.stop(turn, Aim::Named).await,
        }
        if rng.bool() {
            self.send(Script::brief(rng)).await;
        }
    }

    /// Mostly waits until the turn's tool writes, and otherwise catches the turn as it starts.
    pub async fn let_it_work(&self, turn: TurnId, rng: &mut Rng) {
        if rng.u8(..5) > 0 {
            let writes = until("a tool", async || self.traces(turn).bytes > 0);
            timeout(Duration::from_secs(2), writes).await.unwrap_or_default();
        }
        random_pause(rng, 100).await;
    }

    /// Tries until the outcome is known, as the page does.
    pub async fn stop(&self, turn: TurnId, aim: Aim) {
        let Record { id, user, .. } = *self.record.borrow();
        let mut luck = self.luck();
        let user = if aim == Aim::Foreign { (user + 1) % USERS } else { user };
        let unnamed = aim == Aim::Unnamed || aim == Aim::Foreign && luck.bool();
        let body = json!({"conversation": id, "turn": (!unnamed).then_some(turn)});
        let give_up_at = now() + PATIENCE;
        while now() < give_up_at {
            let on_its_way = self.soak.stopping.read().await;
            let from = now();
            let reply = self.soak.site.call(user, "stop", &body, &mut luck).await;
            let (traces, span) = (self.traces(turn), Span::since(from));
            let stop = Stop { turn, aim, span, reply, traces };
            let confirmed = stop.is_confirmed();
            self.record.borrow_mut().stops.push(stop);
            drop(on_its_way);
            if confirmed {
                return;
            }
            random_pause(&mut luck, 100).await;
        }
        self.report(Promise::EverythingSettles, format!("no Stop of {turn} is ever confirmed"));
    }

    fn traces(&self, turn: TurnId) -> Traces {
        let Record { own_turns, folder, .. } = &*self.record.borrow();
        Traces::of(*own_turns.get(&turn).unwrap_or(&turn), folder)
    }
}
