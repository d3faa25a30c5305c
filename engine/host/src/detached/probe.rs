//! A session probe: a short run on a host, to ask an agent about its stored sessions.

use std::{path::PathBuf, sync::Arc};

use atlas_acp::{
    AgentCapabilities, AgentError, AgentReply, AgentRequest, EventKind, LogLine, Opening,
};
use atlas_keeper::wire::Deadline;
use atlas_machine::{Machine, Setup};
use atlas_model::{Result, Timing, commit::Saved};
use atlas_protocol::{ADOPTED_BYTES, Error, Frame, Note, Problem, RunId, Sessions, Source};
use atlas_system::{
    blocking::{self, remove_folder},
    disk,
};
use tokio::{
    sync::{OwnedSemaphorePermit, watch},
    time::{Instant, sleep_until},
};
use uuid::Uuid;

use super::DetachedRun;
use crate::epoch::Epoch;

pub struct SessionProbe {
    run: DetachedRun,
    folder: PathBuf,
    lease: watch::Receiver<Deadline>,
    /// By when the agent must have answered everything.
    due: Instant,
    /// The log, less what was said of other sessions.
    frames: Vec<Frame>,
    bytes: usize,
    pub capabilities: AgentCapabilities,
    _slot: OwnedSemaphorePermit,
}

impl SessionProbe {
    /// Starts the agent in an admitted folder. Whoever gets a probe has to [`Self::end`] it.
    pub async fn begin(epoch: &Arc<Epoch>, name: &str, cwd: String) -> Result<Self> {
        let unknown = || Error::conflict(format!("This host no longer has the agent {name:?}."));
        let agent = epoch.context.settings.agent(name).ok_or_else(unknown)?.clone();
        blocking::check_folder(cwd.as_ref()).await?;
        if epoch.context.disk.is_full_now().await {
            return Err(Error::new(atlas_protocol::ErrorKind::DiskFull, disk::FULL));
        }
        let (slot, id) = (epoch.slots.acquire_for_probe().await?, RunId(Uuid::new_v4()));
        let (folder, lease) = (epoch.context.run_folder(id), epoch.deadline.subscribe());
        let patience = epoch.context.timing.start + epoch.context.timing.open_session();
        // To the machine, an agent that has no turn is idle.
        let timing = Timing { idle: patience, ..epoch.context.timing };
        let setup = Setup { agent, cwd, timing, secrets: epoch.context.settings.secrets.clone() };
        let until = *lease.borrow();
        let mut run = DetachedRun::launch(setup, id, &folder, until).await.map_err(|error| {
            Error::conflict(format!("No keeper could be started for {name}: {error}."))
        })?;
        run.machine.probing = true;
        let (due, frames, bytes, capabilities) =
            (Instant::now() + patience, Vec::new(), 0, AgentCapabilities::default());
        let mut probe = Self { run, folder, lease, due, frames, bytes, capabilities, _slot: slot };
        while probe.run.machine.ready_run().is_none() {
            if let Err(error) = probe.step().await {
                probe.end().await;
                return Err(error);
            }
        }
        probe.capabilities = probe.run.machine.capabilities().cloned().unwrap_or_default();
        Ok(probe)
    }

    pub fn refusal(&self, what: &str) -> Error {
        Error::conflict(format!("{} {what}.", self.run.machine.setup.agent.name))
    }

    pub fn note(&mut self, note: &Note) {
        self.run.machine.note(note);
    }

    pub async fn list(&mut self, cursor: Option<String>) -> Result<Sessions> {
        if !self.capabilities.list {
            return Err(self.refusal("cannot list its sessions"));
        } else if !self.capabilities.load {
            return Err(self.refusal("cannot load the history of a session"));
        }
        self.record();
        let (before, cwd) = ((self.frames.len(), self.bytes), self.run.machine.setup.cwd.clone());
        let list = |machine: &mut Machine| {
            machine.request(AgentRequest::List { cwd: &cwd, cursor: cursor.clone() })
        };
        let reply = self.ask("list its sessions", list).await?;
        self.frames.truncate(before.0);
        self.bytes = before.1;
        Ok(reply.sessions())
    }

    /// Has the agent replay a session in that session's own folder.
    pub async fn load(&mut self, session: &str, cwd: &str) -> Result<()> {
        self.run.machine.setup.cwd = cwd.into();
        self.note(&Note::Adopting);
        let load =
            |machine: &mut Machine| machine.request_session(Opening::Load, session.into(), None);
        self.ask("load the session", load).await?;
        self.adopt_session(session.into(), None)
    }

    /// Has the agent fork a session, at a cursor or else at its end, and gives the new one.
    pub async fn fork(
        &mut self,
        session: &str,
        cursor: Option<String>,
        original: &Saved,
    ) -> Result<String> {
        if !self.capabilities.fork {
            return Err(self.refusal("cannot fork a session"));
        }
        let fork = |machine: &mut Machine| {
            machine.request_session(Opening::Fork, session.into(), cursor.clone())
        };
        let reply = self.ask("fork the session", fork).await?;
        let forked = reply.session().id.filter(|forked| forked != session);
        let forked = forked.ok_or_else(|| self.refusal("gave the fork no session of its own"))?;
        self.adopt_session(forked.clone(), Some(original))?;
        if cursor.is_some() {
            self.run.machine.forget_usage();
        }
        Ok(forked)
    }

    pub async fn delete(&mut self, session: &str) -> Result<()> {
        let delete = |machine: &mut Machine| {
            machine.request(AgentRequest::Delete { session: session.into() })
        };
        self.ask("delete the session", delete).await.map(drop)
    }

    fn adopt_session(&mut self, session: String, original: Option<&Saved>) -> Result<()> {
        Machine::check_session_id(&session)
            .map_err(|cause| self.refusal(&format!("cannot be used: {cause}")))?;
        self.note(&Note::SessionOpened { session: session.clone() });
        self.run.machine.adopt_session(session, original);
        Ok(())
    }

    /// Ends the agent's whole tree. Gives the log, and the state for a conversation to start from.
    pub async fn end(mut self) -> (Vec<Frame>, Saved) {
        self.run.machine.shut_down();
        while self.run.machine.run().is_some() {
            let frames = self.run.carry_out();
            if self.bytes <= ADOPTED_BYTES {
                self.keep(frames);
            }
            self.run.listen().await;
        }
        self.record();
        let folder = self.folder;
        blocking::wait(folder.clone(), move || remove_folder(&folder)).await;
        (self.frames, self.run.machine.saved())
    }

    /// Sends a request and gives its result. It logs in if asked to and the config has a method.
    async fn ask(
        &mut self,
        what: &str,
        send: impl Fn(&mut Machine) -> u64,
    ) -> Result<AgentReply<'static>> {
        let mut answer = self.answer_to(&send).await?;
        if let Some(method) = self.run.machine.login_method()
            && answer.as_ref().is_err_and(|refusal| refusal.needs_login)
            && self.answer_to(|it| it.request(AgentRequest::Authenticate { method })).await?.is_ok()
        {
            answer = self.answer_to(&send).await?;
        }
        answer.map_err(|refusal| match refusal.needs_login {
            true => Error::conflict(self.run.machine.login_problem(&refusal).message),
            false => self
                .refusal(&format!("could not {what}: {}", refusal.message.trim_end_matches('.'))),
        })
    }

    async fn answer_to(
        &mut self,
        send: impl FnOnce(&mut Machine) -> u64,
    ) -> Result<Result<AgentReply<'static>, AgentError>> {
        let request = send(&mut self.run.machine);
        loop {
            let seen = self.frames.len();
            self.step().await?;
            for frame in self.frames[seen..].iter().filter(|frame| frame.from == Source::Agent) {
                match LogLine::new(frame.from, &frame.body).skim().kind {
                    EventKind::Response(id, result) if id.number() == Some(request) => {
                        return Ok(result.map(AgentReply::into_owned));
                    }
                    _ => {}
                }
            }
        }
    }

    async fn step(&mut self) -> Result<()> {
        if self.run.machine.run().is_none() {
            let problem = self.run.machine.failure.take();
            let ended = |Problem { message, .. }| Error::conflict(message);
            return Err(problem.map_or_else(|| self.refusal("ended before it answered"), ended));
        }
        self.record();
        tokio::select! {
            () = self.run.listen() => self.record(),
            Ok(()) = self.lease.changed() => self.run.extend(*self.lease.borrow_and_update()),
            () = sleep_until(self.due) => return Err(self.refusal("did not answer in time")),
        }
        // A batch is handed out without waiting, and a flood must not keep others from running.
        tokio::task::coop::consume_budget().await;
        match self.bytes > ADOPTED_BYTES {
            true => {
                Err(self
                    .refusal(&format!("sent more than the limit of {} MiB", ADOPTED_BYTES >> 20)))
            }
            false => Ok(()),
        }
    }

    fn record(&mut self) {
        let frames = self.run.carry_out();
        self.keep(frames);
    }

    fn keep(&mut self, frames: Vec<Frame>) {
        self.bytes += frames.iter().map(|it| size_of::<Frame>() + it.body.len()).sum::<usize>();
        self.frames.extend(frames);
    }
}
