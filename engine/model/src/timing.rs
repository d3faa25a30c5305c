//! The engine's time-outs and paces, and how some follow from the few that can be configured.

use std::time::{Duration, SystemTime};

const fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

const fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// How often rows are read again while something runs, in case a wake-up was lost.
pub const POLL: Duration = seconds(1);
/// How often a page on which nothing runs has its rows read again.
pub const IDLE_POLL: Duration = seconds(5);
/// The first and the longest pause between tries of a write that must not be given up.
pub const RETRY: (Duration, Duration) = (millis(25), millis(500));
/// How long a keeper may take over a sweep, an end or a greeting, before it is killed.
pub const KEEPER_PATIENCE: Duration = seconds(5);
/// The pause between listings of the commands that turns have left running.
pub const BACKGROUND_POLL: Duration = seconds(1);
/// How long a turn stays open for its next step: that of a goal, or what follows a subagent's end.
pub const NEXT_STEP_WAIT: Duration = seconds(2);
/// The same for a turn that is being stopped, so that its next step is stopped too.
pub const STOPPED_STEP_WAIT: Duration = millis(500);
/// How long after a Stop the work that an agent begins counts as its reaction, and is stopped too.
pub const REACTION_WAIT: Duration = seconds(30);
/// How long text must keep coming outside a turn to be work, from an agent that reports none.
pub const LATE_WORDS: Duration = seconds(1);
/// The silence that ends a turn which such an agent began.
pub const QUIET: Duration = seconds(3);
/// The silence that ends a replay of a session's history, which may outlast its answer.
pub const REPLAY_QUIET: Duration = millis(250);
/// The same while an agent that marks that end has yet to.
pub const REPLAY_END_WAIT: Duration = seconds(5);
/// The pause between looks for an idle agent to retire, while a prompt waits for a slot.
pub const SLOT_POLL: Duration = millis(100);
/// How long Stop waits for the database before it trusts a login that was verified earlier.
pub const STOP_LOGIN_WAIT: Duration = millis(200);
/// How long a login waits for its turn to be checked, while many are failing.
pub const LOGIN_QUEUE_WAIT: Duration = seconds(10);
/// How long Stop waits for a turn that has ceased here to be stored as stopped.
pub const STOP_STORE_WAIT: Duration = seconds(2);
/// How long a rendered transcript is kept in memory after its last viewer has left.
pub const LINGER: Duration = seconds(20);
/// The pause between updates to one viewer: in a steady stream, and in a flood.
pub const PACE: (Duration, Duration) = (millis(6), millis(50));
/// The pause between updates of the conversation list to one viewer.
pub const LIST_PACE: Duration = millis(200);
/// How long a snapshot may hold up a prompt or a turn's end. After that, the turn does without.
pub const SNAPSHOT_WAIT: Duration = seconds(10);
/// How long git may take to find or show changes.
pub const GIT_WAIT: Duration = seconds(60);
/// How long a commit, a push or a new worktree may take, with the user's hooks.
pub const HOOK_WAIT: Duration = seconds(600);
/// How long a call that changes a repository may take in all.
pub const GIT_WRITE_WAIT: Duration = GIT_WAIT.saturating_add(HOOK_WAIT);
pub const LINK_LIFETIME: Duration = seconds(24 * 3600);
/// How long a pairing's link and code work.
pub const PAIRING_LIFETIME: Duration = seconds(600);
/// How far a login's stored time of use may lag, so that few requests write.
pub const USE_GRAIN: Duration = seconds(300);
/// The longest that browsers keep a cookie.
pub const COOKIE_LIFETIME: Duration = seconds(400 * 24 * 3600);
/// How long a page has to say that it shows some news, before a person is notified of it.
pub const NOTIFICATION_GRACE: Duration = seconds(3);
/// The pauses between the tries of one notification.
pub const NOTIFICATION_RETRIES: [Duration; 5] =
    [seconds(2), seconds(10), seconds(60), seconds(300), seconds(1800)];
/// How long a notification is kept, here and again by a push service.
pub const NOTIFICATION_LIFETIME: Duration = seconds(12 * 3600);
/// How long a server that shuts down waits for the notifications that are on their way.
pub const NOTIFICATION_DRAIN: Duration = seconds(2);
/// How long one VAPID token is used. It expires two such periods after that.
pub const VAPID_PERIOD: Duration = seconds(6 * 3600);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timing {
    /// Silence outside a turn, after which an agent is retired.
    pub idle: Duration,
    /// Silence inside a turn, after which it ends as stalled.
    pub stall: Duration,
    /// How long a host that has gone quiet may still have agents at work.
    pub lease: Duration,
    /// How long an agent has to answer a cancel.
    pub cancel: Duration,
    /// How long an agent has to answer `initialize`.
    pub start: Duration,
}

impl Default for Timing {
    fn default() -> Self {
        Self {
            idle: seconds(15 * 60),
            stall: seconds(4 * 3600),
            lease: seconds(120),
            cancel: seconds(5),
            start: seconds(30),
        }
    }
}

impl Timing {
    /// How long an agent may be silent while it waits: for a person, a busy command or a wake-up.
    pub fn longest_wait(&self) -> Duration {
        self.stall * 18
    }

    /// The pause between measurements of a silent agent's commands.
    pub fn usage_poll(&self) -> Duration {
        self.stall / 8
    }

    pub fn renewal(&self) -> Duration {
        (self.lease / 6).min(seconds(5))
    }

    /// How long a host may go without a renewal before pages say that it is not responding.
    pub fn responsive(&self) -> Duration {
        self.renewal() * 3
    }

    /// A keeper's deadline. The rest of the lease is its time to kill the tree.
    pub fn keeper_lease(&self) -> Duration {
        self.lease - self.renewal()
    }

    /// How long after that deadline the host does a keeper's work for it.
    pub fn keeper_grace(&self) -> Duration {
        self.renewal() / 2
    }

    /// How long opening a session may take. It may start MCP servers and read a long history.
    pub fn open_session(&self) -> Duration {
        self.start * 4
    }

    /// How long an agent's login may take. A person may have to finish it in another tab.
    pub fn login(&self) -> Duration {
        self.start * 20
    }

    /// How long a Stop waits for its turn's end. The host may need a poll to see the mark and the
    /// whole cancel deadline after it. The headroom is for the sweep and a slow final write.
    pub fn stop_wait(&self) -> Duration {
        POLL + self.cancel + seconds(6)
    }

    /// How long a host has to answer a call. One whose wake-up was lost is seen at a renewal.
    pub fn call_wait(&self, starts_agent: bool) -> Duration {
        let work = if starts_agent { self.start + self.open_session() } else { KEEPER_PATIENCE };
        self.renewal() + work + POLL
    }

    /// How long a host's reply is kept for a caller that may have died.
    pub fn reply_life(&self) -> Duration {
        self.database_wait() * 2
    }

    /// The bound on each wait for the database.
    pub fn database_wait(&self) -> Duration {
        (self.lease / 4).clamp(seconds(3), seconds(10))
    }

    /// The bound for a very large frame. It stays inside the lease, since renewals wait behind it.
    pub fn bulk_wait(&self) -> Duration {
        (self.lease / 2).max(self.database_wait())
    }

    /// How long an instance that freezes inside a transaction can hold its locks.
    pub fn transaction_idle(&self) -> Duration {
        (self.lease / 8).clamp(millis(500), seconds(3))
    }

    /// How long a push service or a webhook has to answer.
    pub fn notification_wait(&self) -> Duration {
        self.database_wait()
    }

    /// How long a notification is left to the instance that sends it: to read, send and record it.
    pub fn notification_claim(&self) -> Duration {
        self.notification_wait() + self.database_wait() * 2
    }

    pub fn lock_wait(&self) -> Duration {
        self.transaction_idle() * 3 / 2
    }
}

pub fn as_millis(span: Duration) -> i64 {
    span.as_millis().try_into().unwrap_or(i64::MAX)
}

/// This machine's clock, in milliseconds since the Unix epoch. Leases never use it.
pub fn now() -> i64 {
    as_millis(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_called_unresponsive_then_loses_its_agents_then_its_lease() {
        for lease in [1, 3, 30, 120, 3600].map(seconds) {
            let timing = Timing { lease, ..Timing::default() };
            assert!(timing.renewal() * 2 < timing.responsive());
            assert!(timing.responsive() < timing.keeper_lease());
            assert!(timing.keeper_lease() + timing.keeper_grace() < lease);
            assert!(timing.transaction_idle() < timing.lock_wait());
            assert!(timing.lock_wait() < lease.min(timing.database_wait()));
        }
    }
}
