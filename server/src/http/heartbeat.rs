//! The feeds' heartbeat. Each beat checks the login, once for all the feeds that share it.

use std::{collections::HashMap, sync::Arc, time::Duration};

use atlas_app::api::Caller;
use atlas_protocol::{Error, ErrorKind, LoginId};
use tokio::{
    sync::{Mutex, watch},
    time::{MissedTickBehavior, interval},
};

/// The time between beats, and so how long a feed outlasts its login if the wake-up is lost.
const HEARTBEAT: Duration = Duration::from_secs(10);

/// Whether a login still holds. It is sent with each beat, and when the login ends.
pub type Heartbeat = watch::Receiver<Result<(), Error>>;

#[derive(Default)]
pub struct Heartbeats(Mutex<HashMap<LoginId, watch::Sender<Result<(), Error>>>>);

impl Heartbeats {
    pub async fn of(self: &Arc<Self>, caller: &Caller) -> Heartbeat {
        let mut all = self.0.lock().await;
        let beats = all.entry(caller.login_id).or_insert_with(|| {
            let beats = watch::Sender::new(Ok(()));
            tokio::spawn(self.clone().beat(caller.clone(), beats.clone()));
            beats
        });
        beats.subscribe()
    }

    /// Beats for one login, until that ends or until the first check that no feed waits for.
    async fn beat(self: Arc<Self>, caller: Caller, beats: watch::Sender<Result<(), Error>>) {
        let mut changes = caller.engine.accounts.watch(caller.user.id);
        let mut ticks = interval(HEARTBEAT);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        ticks.reset();
        // The first check comes at once, for a login that ended just before it was watched.
        let mut due = false;
        loop {
            let holds = match caller.verify().await {
                // That is no reason to end a feed: it has nothing to show meanwhile.
                Err(error) if error.kind == ErrorKind::Unavailable => Ok(()),
                verdict => verdict,
            };
            let mut all = self.0.lock().await;
            let over = holds.is_err() || (due && beats.is_closed());
            if due || over {
                beats.send_modify(|last| *last = holds);
            }
            if over {
                all.remove(&caller.login_id);
                return;
            }
            drop(all);
            due = tokio::select! { _ = ticks.tick() => true, () = changes.wait() => false };
        }
    }
}

/// Waits for the login's end, and gives its reason.
pub async fn end_of(mut heartbeat: Heartbeat) -> Error {
    let ended = heartbeat.wait_for(Result::is_err).await.ok().and_then(|last| last.clone().err());
    ended.unwrap_or_else(|| Error::unavailable("Atlas is shutting down."))
}
