//! The dispatcher, which sends the notifications that are due. It sleeps until it is woken or a
//! stored time comes, and never polls.
//!
//! Every instance hears of each notification, and the first to claim it sends it. A claim only
//! postpones the row, so if its instance dies, another one or the next server tries again.

use std::{collections::HashMap, future::pending, sync::Arc, time::Duration};

use atlas_model::timing::{NOTIFICATION_DRAIN, NOTIFICATION_RETRIES, POLL};
use atlas_protocol::Seq;
use atlas_store::{Due, NotificationEvent, Result, Topic, retry};
use atlas_system::compute;
use atlas_transcript::frame_summary;
use tokio::{
    task::JoinSet,
    time::{sleep, timeout},
};
use tokio_util::{
    sync::CancellationToken,
    task::{AbortOnDropHandle, TaskTracker},
};

use super::{Notification, Notifier, post::Failure};

/// The most targets that are sent to at once. Each counts once, however slow it is.
const AT_ONCE: usize = 256;

pub struct Dispatcher {
    closing: CancellationToken,
    running: TaskTracker,
    _task: AbortOnDropHandle<()>,
}

impl Dispatcher {
    pub fn start(notifier: Arc<Notifier>) -> Self {
        let closing = CancellationToken::new();
        let running = TaskTracker::new();
        let task = running.spawn(run(notifier, closing.clone()));
        running.close();
        Self { closing, running, _task: AbortOnDropHandle::new(task) }
    }

    /// Lets what is on its way arrive and be recorded, so that the next server does not repeat it.
    pub async fn finish(&self) {
        self.closing.cancel();
        if timeout(NOTIFICATION_DRAIN, self.running.wait()).await.is_err() {
            tracing::info!("a notification is left for the next server");
        }
    }
}

async fn run(notifier: Arc<Notifier>, closing: CancellationToken) {
    let mut woken = notifier.store.subscribe(Topic::Notifications);
    let (mut sending, mut busy) = (JoinSet::new(), HashMap::new());
    while let Some(waiting) =
        closing.run_until_cancelled(notifier.store.waiting_targets(notifier.instance)).await
    {
        let mut next = waiting.is_err().then_some(POLL);
        for (target, wait) in waiting.unwrap_or_default() {
            if busy.len() >= AT_ONCE || busy.values().any(|known| *known == target) {
                continue;
            }
            if wait.is_zero() {
                let task = sending.spawn(notifier.clone().serve(target.clone()));
                busy.insert(task.id(), target);
            } else {
                next = Some(next.map_or(wait, |next| next.min(wait)));
            }
        }
        let due = async {
            match next {
                Some(wait) => sleep(wait).await,
                None => pending().await,
            }
        };
        tokio::select! {
            () = closing.cancelled() => break,
            () = woken.wait() => {}
            () = due => {}
            Some(ended) = sending.join_next_with_id() => {
                busy.remove(&ended.map_or_else(|panic| panic.id(), |(id, ())| id));
            }
        }
    }
    while sending.join_next().await.is_some() {}
}

impl Notifier {
    async fn serve(self: Arc<Self>, target: String) {
        if let Err(error) = self.send_next(&target).await {
            tracing::debug!(%error, "a notification waits for the database");
            sleep(POLL).await;
        }
    }

    async fn send_next(&self, target: &String) -> Result<()> {
        let claim = self.store.claim_notification(target, self.timing.notification_claim());
        let Some(mut due) = claim.await? else { return Ok(()) };
        let within_limit = due.tries as usize <= NOTIFICATION_RETRIES.len() + 1;
        let mut again = None;
        if let Some(event) = due.event.take().filter(|_| within_limit)
            && let Some(Err(failure)) = self.send(target, &self.message(&due, event).await?).await
        {
            again = pause_after(due.tries, &failure);
            let sequel = if again.is_some() { "Atlas will try again." } else { "It is dropped." };
            tracing::warn!("A notification was not delivered. {} {sequel}", failure.cause);
        }
        retry(|| self.store.settle_notification(target, due.id, again)).await
    }

    async fn message(&self, due: &Due, event: NotificationEvent) -> Result<Notification> {
        let before = Seq(event.frame.0.saturating_sub(1));
        let frames = match self.store.frames(due.conversation, before).await {
            Ok((frames, _)) => frames,
            Err(error) if error.is_transient() => return Err(error),
            Err(error) => {
                tracing::warn!(%error, conversation = %due.conversation, "a notification lacks its detail");
                Vec::new()
            }
        };
        let mut detail = String::new();
        compute(|| {
            self.quarantine.read(
                "notification",
                due.conversation,
                &frames[..frames.len().min(1)],
                |frame| {
                    detail = frame_summary(frame);
                    true
                },
            )
        })
        .await;
        Ok(Notification::new(due, event, &detail))
    }

    /// Sends a message to a target, or gives `None` if that has gone.
    async fn send(&self, target: &str, message: &Notification) -> Option<Result<(), Failure>> {
        if let Ok(login) = target.parse() {
            return self.push(login, message).await;
        }
        let mut hooks = self.settings.webhooks.iter();
        let hook = hooks.find(|hook| hook.targets().any(|(own, _)| own == target))?;
        Some(self.call(hook, message).await)
    }
}

/// The pause before the next try, if any. A service may lengthen it, up to the longest of ours.
fn pause_after(tries: u64, failure: &Failure) -> Option<Duration> {
    let own = *NOTIFICATION_RETRIES.get(tries.checked_sub(1)? as usize)?;
    Some(failure.again?.clamp(own, *NOTIFICATION_RETRIES.last()?))
}

#[test]
fn tries_are_bounded_and_a_service_can_only_slow_them() {
    let pause = |tries, again: Option<u64>| {
        let failure = Failure { cause: String::new(), again: again.map(Duration::from_secs) };
        pause_after(tries, &failure).map(|pause| pause.as_secs())
    };
    let schedule: Vec<_> = (1..=7).filter_map(|tries| pause(tries, Some(0))).collect();
    assert_eq!(schedule, [2, 10, 60, 300, 1800]);
    assert_eq!([pause(1, Some(30)), pause(1, Some(u64::MAX))], [Some(30), Some(1800)]);
    assert_eq!(pause(1, None), None);
}
