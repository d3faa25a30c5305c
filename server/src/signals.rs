//! The signals that end a subcommand, which first tidies up.

use std::io;

use tokio::signal::unix::{Signal, SignalKind, signal};

/// Ctrl-C and `SIGTERM`, caught from the moment that it is made. `SIGHUP` is left to `nohup`.
pub struct Interrupts([Signal; 2]);

impl Interrupts {
    pub fn catch() -> io::Result<Self> {
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    pub async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }

    /// Does the work, or drops it at a signal.
    pub async fn or<T>(
        &mut self,
        work: impl Future<Output = anyhow::Result<T>>,
    ) -> anyhow::Result<T> {
        tokio::select! {
            biased;
            done = work => done,
            () = self.next() => anyhow::bail!("Interrupted."),
        }
    }
}
