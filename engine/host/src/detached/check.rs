//! An agent's check for `atlas doctor`: a conversation's own start-up, with no store and no prompt.

use std::{io, pin::pin, time::Instant};

use atlas_acp::{Agent, AgentCapabilities};
use atlas_keeper::wire::Deadline;
use atlas_machine::{Machine, Setup};
use atlas_model::Timing;
use atlas_protocol::{Note, Problem, RunId, Source};
use futures::FutureExt;
use tempfile::TempDir;
use tokio::time::interval;
use uuid::Uuid;

use super::DetachedRun;

#[derive(Default)]
pub struct AgentCheck {
    /// What the agent can do, or `None` if the handshake failed.
    pub capabilities: Option<AgentCapabilities>,
    /// Why no session was opened, or what a conversation would be warned of.
    pub problem: Option<Problem>,
    /// By when the agent has to say whether it is logged in, once it has been asked.
    login_due: Option<Instant>,
}

impl AgentCheck {
    /// Starts the agent in a scratch folder, opens a session, and ends its whole tree.
    pub async fn run(agent: &Agent, timing: Timing, interrupt: impl Future) -> io::Result<Self> {
        let (folder, project) = (TempDir::with_prefix("atlas")?, TempDir::with_prefix("atlas")?);
        let (id, cwd) = (RunId(Uuid::new_v4()), project.path().to_string_lossy().into_owned());
        let deadline = || Deadline::after(timing.keeper_lease(), false);
        // There is nobody to log in.
        let agent = Agent { auth_method: None, ..agent.clone() };
        let mut run = DetachedRun::launch(
            Setup { agent, cwd, timing, secrets: Default::default() },
            id,
            folder.path(),
            deadline(),
        )
        .await?;
        let (mut check, mut renewals) = (Self::default(), interval(timing.renewal()));
        let mut interrupt = pin!(interrupt.fuse());
        while run.machine.run().is_some() {
            let machine = &mut run.machine;
            check.capabilities = machine.capabilities().cloned();
            if machine.ready_run().is_some() && check.has_checked_login(machine, timing) {
                machine.shut_down();
            }
            for frame in run.carry_out().iter().filter(|frame| frame.from == Source::Atlas) {
                if let Ok(Note::Warning { message }) = serde_json::from_slice(&frame.body) {
                    check.problem = Some(Problem::new(message));
                }
            }
            tokio::select! {
                () = run.listen() => {}
                _ = renewals.tick() => run.extend(deadline()),
                _ = &mut interrupt => run.machine.shut_down(),
            }
        }
        Ok(Self { problem: run.machine.failure.take().or(check.problem), ..check })
    }

    fn has_checked_login(&mut self, machine: &mut Machine, timing: Timing) -> bool {
        let Some(due) = self.login_due else {
            self.login_due = Some(Instant::now() + timing.start);
            return machine.ask_about_login().is_none();
        };
        let Some((_, outcome)) = machine.effects.outcomes.pop() else {
            return due <= Instant::now();
        };
        self.problem = outcome.err().map(Problem::new).or(self.problem.take());
        true
    }
}
