//! From a new process to a session that is ready for a prompt.

use atlas_acp::{Abilities, Call, McpServer, Opening, Refusal, Reply, SessionFacts};
use atlas_model::SESSION_ID_BYTES;
use atlas_protocol::{Error, Note, Problem, RunId};

use super::{
    Machine,
    state::{Phase, Run, Session},
};

impl Machine {
    /// Checks that a session's id can be stored. The error says what is wrong with the agent.
    pub fn check_session_id(id: &str) -> Result<(), String> {
        match id.len() {
            ..=SESSION_ID_BYTES => Ok(()),
            size => Err(format!(
                "its session's id has {size} bytes, and the limit is {SESSION_ID_BYTES}"
            )),
        }
    }

    pub fn launched(&mut self, run: RunId) {
        self.note(&Note::RunStarted { run });
        self.state.run = Some(Run::new(run, self.journal.last_seq));
        let request = self.call(Call::Initialize { client_tools: self.setup.agent.client_tools });
        self.enter(Phase::Initializing { request });
    }

    /// The agent's capabilities, once it has given them.
    pub fn abilities(&self) -> Option<&Abilities> {
        self.state.run.as_ref().filter(|run| run.greeted).map(|run| &run.abilities)
    }

    pub(super) fn is_starting(&self) -> bool {
        self.phase().is_some_and(|phase| !matches!(phase, Phase::Ready | Phase::Leaving(_)))
    }

    /// Takes in that the agent has died or kept silent. If it was resuming, it may do so each time
    /// that it tries.
    pub(super) fn agent_gave_out(&mut self) {
        if matches!(self.phase(), Some(Phase::Opening { resuming: true, .. })) {
            self.state.session.lose_context();
        }
    }

    /// Whether ending the run would cost the agent its context.
    pub fn is_irreplaceable(&self) -> bool {
        let resumes = |run: &Run| run.abilities.resume || run.abilities.load;
        self.state.session.prompted && !self.state.run.as_ref().is_some_and(resumes)
    }

    /// Whether a session that has been prompted has no id, which the log may still hold.
    pub fn lacks_session_id(&self) -> bool {
        self.state.session.id.is_none() && self.state.session.prompted
    }

    pub fn recover_session_id(&mut self, id: Option<String>) {
        self.state.session.id = id;
    }

    pub(super) fn session_id(&self) -> String {
        self.state.session.id.clone().unwrap_or_default()
    }

    pub(super) fn session_answered(&mut self, id: u64, result: &Result<Reply, Refusal>) {
        let Some(
            phase @ (Phase::Initializing { request }
            | Phase::LoggingIn { request }
            | Phase::Opening { request, .. }
            | Phase::Restoring { request, .. }),
        ) = self.phase()
        else {
            return;
        };
        if *request != id {
            return;
        }
        match (phase.clone(), result) {
            (Phase::Opening { .. }, Err(refusal)) if refusal.needs_login => self.log_in(refusal),
            (Phase::LoggingIn { .. }, Ok(_)) => self.open_session(),
            (phase, Err(refusal))
                if refusal.needs_login || matches!(phase, Phase::LoggingIn { .. }) =>
            {
                self.fail(self.login_problem(refusal))
            }
            (Phase::Initializing { .. }, Ok(reply)) => match reply.abilities() {
                Ok(abilities) => self.initialized(abilities),
                Err(cause) => self.fail_to_start(&cause),
            },
            (Phase::Opening { resuming, .. }, Ok(reply)) => self.opened(resuming, reply.session()),
            (Phase::Opening { resuming: true, .. }, Err(refusal)) => {
                self.cannot_resume(&refusal.message)
            }
            (Phase::Restoring { what, left, .. }, result) => {
                if let Err(Refusal { message, .. }) = result {
                    let message = format!("The agent did not restore {what}: {message}");
                    self.note(&Note::Warning { message });
                }
                self.restore(left);
            }
            (_, Err(refusal)) => self.fail_to_start(&refusal.message),
            (Phase::Ready | Phase::Leaving(_), Ok(_)) => {}
        }
    }

    fn initialized(&mut self, abilities: Abilities) {
        let session = &mut self.state.session;
        (session.accepts, session.deletable) = (Some(abilities.accepts), abilities.delete);
        session.forkable = abilities.fork;
        if let Some(run) = &mut self.state.run {
            (run.abilities, run.greeted) = (abilities, true);
        }
        if self.deleting {
            return self.delete_session();
        }
        if self.visiting {
            return self.enter(Phase::Ready);
        }
        self.warn_of_mcp_servers();
        self.open_session();
    }

    /// Warns of the servers that the agent cannot be given: of each once, however often it is
    /// woken.
    fn warn_of_mcp_servers(&mut self) {
        let (agent, Some(abilities)) = (&self.setup.agent, self.abilities()) else { return };
        let (mut lacks, mut warnings) = (Vec::new(), Vec::new());
        for server in &agent.mcp {
            let Some(transport) = server.lacking(abilities) else { continue };
            lacks.push(server.name.clone());
            if !self.state.session.lacks.contains(&server.name) {
                warnings.push(format!(
                    "{} does not take MCP servers over {transport}, so it goes without {}.",
                    agent.name, server.name
                ));
            }
        }
        self.state.session.lacks = lacks;
        warnings.into_iter().for_each(|message| self.note(&Note::Warning { message }));
    }

    /// The way to log in that the config names, if the agent has it. Any other might open a browser
    /// on the host, or charge another account.
    pub fn login_method(&self) -> Option<String> {
        let offered = &self.abilities()?.login_ids;
        self.setup.agent.auth_method.clone().filter(|method| offered.contains(method))
    }

    /// Logs in, once for each run.
    fn log_in(&mut self, refusal: &Refusal) {
        let (method, Some(run)) = (self.login_method(), &mut self.state.run) else { return };
        match method {
            Some(method) if !std::mem::replace(&mut run.tried_login, true) => {
                let request = self.call(Call::Authenticate { method });
                self.enter(Phase::LoggingIn { request });
            }
            _ => self.fail(self.login_problem(refusal)),
        }
    }

    pub(super) fn open_session(&mut self) {
        let Some(run) = &self.state.run else { return };
        match self.state.session.id {
            Some(_) if run.abilities.resume => self.open(Opening::Resume),
            Some(_) if run.abilities.load => self.open(Opening::Load),
            Some(_) => self.cannot_resume("it offers no way to resume one"),
            None => self.cannot_resume("the session's id is not on record"),
        }
    }

    fn open(&mut self, how: Opening) {
        let request = self.request_session(how, self.session_id());
        self.enter(Phase::Opening { request, resuming: how != Opening::New });
    }

    /// Asks for a session, and gives the id that the answer will carry.
    pub fn request_session(&mut self, how: Opening, session: String) -> u64 {
        let request = self.next_request();
        let call = Call::Open { how, session, cwd: &self.setup.cwd, mcp: self.mcp_servers() };
        self.send(call.line(request));
        request
    }

    /// The config's MCP servers whose transport the agent has.
    pub(super) fn mcp_servers(&self) -> Vec<&McpServer> {
        let is_usable =
            |server: &&McpServer| self.abilities().is_some_and(|it| server.lacking(it).is_none());
        self.setup.agent.mcp.iter().filter(is_usable).collect()
    }

    fn cannot_resume(&mut self, cause: &str) {
        if self.state.session.prompted {
            self.state.session.lose_context();
            return self.fail(Problem::new(format!(
                "{} has lost its context, because it could not resume its session: {}. \
                 The history is kept. With a fresh start, it goes on without that context.",
                self.setup.agent.name,
                cause.trim_end_matches('.'),
            )));
        }
        self.open(Opening::New);
    }

    fn opened(&mut self, resumed: bool, facts: SessionFacts) {
        if !resumed {
            let Some(session) = facts.id else {
                return self.fail_to_start("its answer to `session/new` names no session");
            };
            if let Err(cause) = Self::check_session_id(&session) {
                return self.fail_to_start(&cause);
            }
            self.state.session.id = Some(session.clone());
            self.note(&Note::SessionOpened { session });
        }
        self.state.session.lost = false;
        if facts.modes.is_some() {
            self.offered.modes = facts.modes;
        }
        self.choices_changed(facts.mode, facts.options);
        self.restore(self.choices_to_restore());
    }

    pub(super) fn ready(&mut self) {
        self.enter(Phase::Ready);
        self.warn_of_missing_extension();
        self.state.run.iter_mut().for_each(|run| run.was_ready = true);
        self.last_work = self.now;
        self.choices_changed(None, None);
        self.send_prompt();
    }

    pub fn fresh_start(&mut self) -> Result<(), Error> {
        match &self.state.session {
            // A second device may ask for the same.
            Session { prompted: false, .. } => Ok(()),
            Session { lost: false, .. } => {
                Err(Error::conflict("The agent has not lost its context."))
            }
            _ if self.is_starting() => {
                Err(Error::conflict("The agent is trying to resume its session."))
            }
            _ => {
                let Session { choices, controls, accepts, .. } =
                    std::mem::take(&mut self.state.session);
                self.state.session =
                    Session { choices, controls, accepts, briefed: true, ..Session::default() };
                self.note(&Note::FreshStart);
                Ok(())
            }
        }
    }

    fn fail_to_start(&mut self, cause: &str) {
        let (agent, cause) = (&self.setup.agent.name, cause.trim_end_matches('.'));
        self.fail(Problem::new(format!("{agent} could not start: {cause}.")));
    }

    pub fn login_problem(&self, refusal: &Refusal) -> Problem {
        let how = match self.setup.agent.preset {
            Some(preset) => format!("Run `{}` in a terminal on its host and log in", preset.login),
            None => "Log in with its own command in a terminal on its host".into(),
        };
        let methods = self.state.run.iter().flat_map(|run| &run.abilities.logins);
        Problem {
            message: format!("{} needs a login. {how}, then try again.", self.setup.agent.name),
            detail: methods
                .fold(refusal.message.clone(), |detail, method| detail + "\n- " + method),
        }
    }
}
