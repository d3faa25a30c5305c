//! From a new process to a session that is ready for a prompt.

use atlas_acp::{
    AgentCapabilities, AgentError, AgentReply, AgentRequest, McpServer, Opening, Protocol,
    SessionInfo, Steering,
};
use atlas_model::SESSION_ID_BYTES;
use atlas_protocol::{Note, Problem, RunId};

use super::{
    Machine,
    state::{Phase, Run},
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
        let (offered, client_tools) = (self.protocol, self.setup.agent.client_tools);
        let mut run = Run::new(run, self.effects.last_seq);
        run.offered = offered;
        self.state.run = Some(run);
        let request = self.request(AgentRequest::Initialize { client_tools, offered });
        self.enter(Phase::Initializing { request });
    }

    /// The agent's capabilities, once it has given them.
    pub fn capabilities(&self) -> Option<&AgentCapabilities> {
        self.state.run.as_ref().filter(|run| run.initialized).map(|run| &run.capabilities)
    }

    pub(super) fn is_starting(&self) -> bool {
        self.phase().is_some_and(|phase| !matches!(phase, Phase::Ready | Phase::Leaving(_)))
    }

    /// Takes in that the agent has died or kept silent. If it was resuming, it may do so each time
    /// that it tries.
    pub(super) fn agent_failed(&mut self) {
        if matches!(self.phase(), Some(Phase::Opening { resuming: true, .. })) {
            self.state.session.lose_context();
        }
    }

    /// Whether ending the run would cost the agent its context.
    pub fn is_not_resumable(&self) -> bool {
        let resumes = |run: &Run| run.capabilities.resume || run.capabilities.load;
        self.state.session.prompted && !self.state.run.as_ref().is_some_and(resumes)
    }

    /// Whether a session that has been prompted has no id, which the log may still hold.
    pub fn lacks_session_id(&self) -> bool {
        self.state.session.id.is_none() && self.state.session.prompted
    }

    pub fn recover_session_id(&mut self, id: Option<String>) {
        self.state.session.id = id;
    }

    /// The id by which the run knows the session.
    pub(super) fn session_id(&self) -> String {
        let padding = if self.state.run.iter().any(|run| run.pads_id) { " " } else { "" };
        [padding, self.state.session.id.as_deref().unwrap_or_default()].concat()
    }

    pub(super) fn session_answered(&mut self, id: u64, result: &Result<AgentReply, AgentError>) {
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
        let offered = self.state.run.as_ref().map_or(Protocol::V1, |run| run.offered);
        match (phase.clone(), result) {
            (Phase::Opening { .. }, Err(error)) if error.needs_login => self.log_in(error),
            (Phase::LoggingIn { .. }, Ok(_)) => self.open_session(),
            (phase, Err(error))
                if error.needs_login || matches!(phase, Phase::LoggingIn { .. }) =>
            {
                self.fail(self.login_problem(error))
            }
            (Phase::Initializing { .. }, Ok(reply)) => match reply.capabilities(offered) {
                Ok(capabilities) => self.initialized(capabilities),
                Err(cause) if offered == Protocol::V2 => self.fall_back(&cause),
                Err(cause) => self.fail_to_start(&cause),
            },
            (Phase::Initializing { .. }, Err(error)) if offered == Protocol::V2 => {
                self.fall_back(&error.message)
            }
            (Phase::Opening { resuming, .. }, Err(error))
                if error.is_malformed
                    && self.spoken() == Protocol::V2
                    && (!resuming || self.state.session.prompted) =>
            {
                self.fall_back(&error.message)
            }
            (Phase::Opening { resuming, .. }, Ok(reply)) => self.opened(resuming, reply.session()),
            (Phase::Opening { resuming: true, .. }, Err(error)) => {
                if !self.load_unpadded() {
                    self.cannot_resume(&error.message)
                }
            }
            (Phase::Restoring { what, left, .. }, result) => {
                if let Err(AgentError { message, .. }) = result {
                    let message = format!("The agent did not restore {what}: {message}");
                    self.note(&Note::Warning { message });
                }
                self.restore(left);
            }
            (_, Err(error)) => self.fail_to_start(&error.message),
            (Phase::Replaying { .. } | Phase::Ready | Phase::Leaving(_), Ok(_)) => {}
        }
    }

    fn initialized(&mut self, mut capabilities: AgentCapabilities) {
        capabilities.steering |= self.steering() != Steering::Advertised;
        let session = &mut self.state.session;
        (session.accepts, session.deletable) = (Some(capabilities.accepts), capabilities.delete);
        (session.forkable, session.steerable) = (capabilities.fork, capabilities.steering);
        if let Some(run) = &mut self.state.run {
            (run.capabilities, run.initialized) = (capabilities, true);
        }
        if self.deleting {
            return self.delete_session();
        }
        if self.probing {
            return self.enter(Phase::Ready);
        }
        self.warn_of_mcp_servers();
        self.open_session();
    }

    /// Warns of the servers that the agent cannot be given: of each once, however often it is
    /// woken.
    fn warn_of_mcp_servers(&mut self) {
        let (agent, Some(capabilities)) = (&self.setup.agent, self.capabilities()) else { return };
        let (mut lacks, mut warnings) = (Vec::new(), Vec::new());
        for server in &agent.mcp {
            let Some(transport) = server.lacking(capabilities) else { continue };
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
        let offered = &self.capabilities()?.login_ids;
        self.setup.agent.auth_method.clone().filter(|method| offered.contains(method))
    }

    /// Logs in, once for each run.
    fn log_in(&mut self, error: &AgentError) {
        let (method, Some(run)) = (self.login_method(), &mut self.state.run) else { return };
        match method {
            Some(method) if !std::mem::replace(&mut run.tried_login, true) => {
                let request = self.request(AgentRequest::Authenticate { method });
                self.enter(Phase::LoggingIn { request });
            }
            _ => {
                if !self.load_with_key() {
                    self.fail(self.login_problem(error))
                }
            }
        }
    }

    pub(super) fn open_session(&mut self) {
        let Some(run) = &self.state.run else { return };
        match self.state.session.id {
            Some(_) if run.capabilities.resume => self.open(Opening::Resume),
            Some(_) if run.capabilities.load => self.load_session(),
            Some(_) => self.cannot_resume("it offers no way to resume one"),
            None => self.cannot_resume("the session's id is not on record"),
        }
    }

    pub(super) fn open(&mut self, how: Opening) {
        let request = self.request_session(how, self.session_id(), None);
        self.enter(Phase::Opening { request, resuming: how != Opening::New });
    }

    /// Asks for a session, and gives the id that the answer will carry. Only a fork has a `cursor`.
    pub fn request_session(
        &mut self,
        how: Opening,
        session: String,
        cursor: Option<String>,
    ) -> u64 {
        let request = self.next_request();
        let wants_retries = self.setup.agent.preset.is_some_and(|preset| preset.offers_retries);
        let (cwd, mcp) = (&self.setup.cwd, self.mcp_servers());
        let call = AgentRequest::Open { how, session, cwd, mcp, wants_retries, cursor };
        self.send(call.line(request, self.spoken()));
        request
    }

    /// The config's MCP servers whose transport the agent has.
    pub(super) fn mcp_servers(&self) -> Vec<&McpServer> {
        let is_usable = |server: &&McpServer| {
            self.capabilities().is_some_and(|it| server.lacking(it).is_none())
        };
        self.setup.agent.mcp.iter().filter(is_usable).collect()
    }

    fn cannot_resume(&mut self, cause: &str) {
        if self.state.session.prompted {
            self.state.session.lose_context();
            return self.fail(Problem::new(format!(
                "{} has lost its context, because it could not resume its session: {}. \
                 After a fresh start, it goes on with the recent transcript.",
                self.setup.agent.name,
                cause.trim_end_matches('.'),
            )));
        }
        self.open(Opening::New);
    }

    fn opened(&mut self, resumed: bool, facts: SessionInfo) {
        if !resumed {
            let Some(session) = facts.id else {
                return self.fail_to_start("its answer to `session/new` names no session");
            };
            if let Err(cause) = Self::check_session_id(&session) {
                return self.fail_to_start(&cause);
            }
            self.state.run.iter_mut().for_each(|run| run.pads_id = false);
            self.state.session.id = Some(session.clone());
            self.note(&Note::SessionOpened { session });
        }
        self.state.session.lost = false;
        if self.spoken() == Protocol::V2 {
            // It has a mode only as an option.
            (self.config.modes, self.state.session.choices.mode) = (None, None);
        } else if facts.modes.is_some() {
            self.config.modes = facts.modes;
        }
        if let Some(commands) = facts.commands {
            self.config.commands = commands;
        }
        let model = facts.models.as_ref().map(|models| models.value.clone());
        self.state.run.iter_mut().for_each(|run| run.choices.model.clone_from(&model));
        self.config.models = facts.models;
        self.choices_changed(facts.mode, facts.options);
        match resumed && self.capabilities().is_some_and(|it| !it.resume) {
            true => self.await_replay(),
            false => self.restore(self.choices_to_restore()),
        }
    }

    pub(super) fn ready(&mut self) {
        self.enter(Phase::Ready);
        self.warn_of_missing_extension();
        self.warn_of_fallback();
        self.state.run.iter_mut().for_each(|run| run.was_ready = true);
        self.last_work = self.now;
        self.choices_changed(None, None);
        self.send_prompt();
        self.begin_if_reported();
    }

    fn fail_to_start(&mut self, cause: &str) {
        let (agent, cause) = (&self.setup.agent.name, cause.trim_end_matches('.'));
        self.fail(Problem::new(format!("{agent} could not start: {cause}.")));
    }

    pub(super) fn how_to_log_in(&self) -> String {
        match self.setup.agent.preset {
            Some(preset) => format!("Run `{}` in a terminal on its host and log in", preset.login),
            None => "Log in with its own command in a terminal on its host".into(),
        }
    }

    pub fn login_problem(&self, error: &AgentError) -> Problem {
        let how = self.how_to_log_in();
        let methods = self.state.run.iter().flat_map(|run| &run.capabilities.logins);
        Problem {
            message: format!("{} needs a login. {how}, then try again.", self.setup.agent.name),
            detail: methods.fold(error.message.clone(), |detail, method| detail + "\n- " + method),
        }
    }
}
