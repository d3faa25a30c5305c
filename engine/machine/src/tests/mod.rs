//! The machine on a fake clock, with the test playing agent, keeper and store.

mod client_requests;
mod fuzz;
mod properties;
mod properties_v2;
mod sessions;
mod steering;
mod timeouts;
mod turns;
mod unprompted;
mod version_2;

use std::time::{Duration, Instant};

use atlas_acp::{Agent, Preset};
use atlas_keeper::wire::{Cause, Command, Exit, Swept};
use atlas_model::{
    Timing,
    commit::{Claimed, Saved},
    prompt::Prompt,
    timing::as_millis,
};
use atlas_protocol::{Ending, Note, Process, RunId, Source, TurnId, TurnState};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{KeeperCommand, Machine, Setup};

const SECOND: Duration = Duration::from_secs(1);
const MINUTE: Duration = Duration::from_secs(60);

struct Rig {
    machine: Machine,
    now: Instant,
    wall_clock: i64,
    /// How often the keeper has been told that a turn has ended.
    separations: usize,
    /// The lines that the agent has been given.
    received: Vec<Value>,
    notes: Vec<Note>,
    commands: Vec<Command>,
}

fn setup() -> Setup {
    let (name, command) = ("agent".into(), "agent".into());
    let agent = Agent { name, command, client_tools: true, ..Agent::default() };
    Setup { agent, cwd: "/project".into(), timing: Timing::default(), secrets: Default::default() }
}

fn hello_v2() -> Value {
    let info = json!({"name": "agent", "version": "1"});
    json!({"protocolVersion": 2, "info": info, "capabilities": {"session": {}}})
}

fn server() -> Process {
    Process { pid: 7, command: "dev-server".into() }
}

impl Rig {
    fn new() -> Self {
        let now = Instant::now();
        let machine = Machine::load(
            setup(),
            &Saved::default(),
            Default::default(),
            None,
            Default::default(),
            now,
        );
        Self {
            machine,
            now,
            wall_clock: 0,
            separations: 0,
            received: Vec::new(),
            notes: Vec::new(),
            commands: Vec::new(),
        }
    }

    fn ready() -> Self {
        let mut rig = Self::new();
        rig.start(json!({"sessionCapabilities": {"resume": {}, "close": {}}}));
        rig.answer("session/new", json!({"sessionId": "s"}));
        rig
    }

    fn working() -> (Self, TurnId) {
        let mut rig = Self::ready();
        let turn = rig.prompt();
        (rig, turn)
    }

    /// A ready agent that speaks version 2, with this preset.
    fn version_2(preset: &str) -> Self {
        let mut rig = Self::new();
        rig.machine.setup.agent.preset = Preset::named(preset);
        rig.machine.launched(RunId(Uuid::new_v4()));
        rig.answer("initialize", hello_v2());
        rig.answer("session/new", json!({"sessionId": "s"}));
        rig
    }

    /// Prompts an agent of version 2, which sets to work.
    fn begin(&mut self, text: &str) -> TurnId {
        let turn = self.claim_with(|_| ready(text));
        self.answer("session/prompt", json!({"messageId": "m"}));
        self.running();
        turn
    }

    fn running(&mut self) {
        self.update(json!({"sessionUpdate": "state_update", "state": "running"}));
    }

    fn idle(&mut self, reason: &str) {
        self.update(
            json!({"sessionUpdate": "state_update", "state": "idle", "stopReason": reason}),
        );
    }

    fn subagent(&mut self, state: &str) {
        self.update(json!({
            "sessionUpdate": "subagent_update", "sessionId": "child", "title": "Look",
            "capabilities": {"cancel": {}}, "state": {"state": state},
        }));
    }

    fn was_swept(&self) -> bool {
        self.commands.iter().any(|command| matches!(command, Command::Sweep(_)))
    }

    fn start(&mut self, capabilities: Value) {
        self.machine.launched(RunId(Uuid::new_v4()));
        self.answer("initialize", json!({"protocolVersion": 1, "agentCapabilities": capabilities}));
    }

    /// Carries out what goes to the keeper without waiting for the database.
    fn command(&mut self) {
        for command in self.machine.effects.keeper_commands.drain(..) {
            match command {
                KeeperCommand::Send(command) => self.commands.push(command),
                KeeperCommand::WriteAhead(line) => {
                    self.received.push(serde_json::from_slice(&line).unwrap())
                }
                KeeperCommand::EndTurn => self.separations += 1,
                KeeperCommand::Force => {}
            }
        }
    }

    fn commit(&mut self) {
        self.command();
        let effects = &mut self.machine.effects;
        let notes = effects.frames.drain(..).filter(|frame| frame.from == Source::Atlas);
        self.notes.extend(notes.map(|frame| serde_json::from_slice::<Note>(&frame.body).unwrap()));
        let lines = effects.writes.drain(..).filter_map(|write| write.line);
        self.received.extend(lines.map(|line| serde_json::from_slice::<Value>(&line).unwrap()));
        let seq = effects.last_seq;
        self.machine.committed(seq);
    }

    fn sent(&self, method: &str) -> Vec<&Value> {
        self.received.iter().filter(|line| line["method"] == method).collect()
    }

    fn say(&mut self, line: Value) {
        self.machine.on_line(Source::Agent, line.to_string().as_bytes());
        self.commit();
    }

    fn update(&mut self, update: Value) {
        self.say(
            json!({"method": "session/update", "params": {"sessionId": "s", "update": update}}),
        );
    }

    fn event(&mut self, event: &str) {
        self.machine.on_line(Source::Extension, json!({"event": event}).to_string().as_bytes());
        self.commit();
    }

    fn ask(&mut self, id: Value) {
        let options = json!([{"optionId": "yes", "name": "Yes", "kind": "allow_once"}]);
        self.say(json!({"id": id, "method": "session/request_permission", "params": {"options": options}}));
    }

    fn respond(&mut self, method: &str, key: &str, body: Value) {
        self.commit();
        let request = self.sent(method).pop().unwrap_or_else(|| panic!("no {method} was sent"));
        self.say(json!({"id": request["id"], key: body}));
    }

    fn answer(&mut self, method: &str, result: Value) {
        self.respond(method, "result", result);
    }

    fn claim(&mut self) -> TurnId {
        self.claim_with(ready)
    }

    fn claim_with(&mut self, prompt: impl FnOnce(TurnId) -> Prompt) -> TurnId {
        self.commit();
        let id = TurnId(Uuid::new_v4());
        let seq = self.machine.effects.last_seq.next();
        self.machine.begin(Claimed { id, prompt: Some(prompt(id)), marked: false }, seq);
        id
    }

    fn prompt(&mut self) -> TurnId {
        let id = self.claim();
        self.commit();
        id
    }

    fn state(&self) -> Option<TurnState> {
        self.machine.ending().map(|(_, ending)| ending.state)
    }

    /// Stores the turn's end.
    fn end(&mut self) -> Ending {
        self.commit();
        let ending = self.machine.ending().expect("the turn is not over").1.clone();
        self.machine.ended(self.machine.effects.last_seq.next());
        self.commit();
        ending
    }

    fn complete(&mut self, background: Vec<Process>) {
        self.answer("session/prompt", json!({"stopReason": "end_turn"}));
        assert_eq!(self.end().state, TurnState::Completed);
        self.machine.background_listed(background);
    }

    fn exit(&mut self, cause: Cause) {
        self.machine.exited(Exit { cause, stderr: "last words".into(), swept: Swept::default() });
        self.commit();
    }

    fn wait(&mut self, span: Duration) {
        self.now += span;
        self.wall_clock += as_millis(span);
        self.machine.at(self.now, self.wall_clock).tick();
        self.commit();
    }

    /// A new server takes over from what is stored.
    fn restart(&mut self) {
        self.commit();
        let prompt = |id: TurnId| Claimed { id, prompt: Some(ready(id)), marked: false };
        let (saved, running) = (self.machine.saved(), self.machine.turn().map(prompt));
        let seq = self.machine.effects.last_seq;
        let setup = Setup { agent: self.machine.setup.agent.clone(), ..setup() };
        self.machine =
            Machine::load(setup, &saved, self.machine.config.clone(), running, seq, self.now);
        self.machine.at(self.now, self.wall_clock);
    }
}

fn ready(text: impl ToString) -> Prompt {
    Prompt { text: text.to_string(), ..Prompt::default() }
}
