//! What simulated users tell the scripted agent, and the traces that its tools leave.

use std::fs;
use std::path::Path;

use atlas_protocol::TurnId;
use fastrand::Rng;

use super::database::REFUSED_TITLE;
use super::site::STALL;
use crate::{Process, new_turn};

#[derive(Debug)]
pub struct Script {
    pub turn: TurnId,
    /// Its last line is the turn's id.
    pub text: String,
    /// How many words it has said once it completes.
    pub words: usize,
    /// A line that no parser would give back as it was.
    pub odd_line: Vec<u8>,
    pub crashes: bool,
    /// It says something that the database refuses for good.
    pub refused: bool,
    /// It is sent into a running turn.
    pub steers: bool,
    /// The agent goes on by itself after it.
    pub goes_on: bool,
}

impl Script {
    /// It ends by itself, and may leave a tool running for a moment.
    pub fn brief(rng: &mut Rng) -> Self {
        let script = Self::opening(rng);
        match rng.u8(..100) {
            0..20 => return script.then("ask").close(),
            20..22 => Self { crashes: true, ..script.tool("daemon", 2000).then("exit 1") },
            22..32 => script.tool("run", 1),
            32..42 => script.tool(any_way_to_leave(rng), rng.usize(1..15)),
            42..47 => script.say(60, 50),
            _ => script,
        }
        .say(rng.usize(1..15), 100)
        .close()
    }

    /// It starts a tool that goes on writing, and never ends by itself.
    pub fn endless(rng: &mut Rng) -> Self {
        let on_cancel = match rng.u8(..20) {
            0 => "ignore",
            1..4 => "error",
            4..7 => "end_turn",
            _ => "cancelled",
        };
        let script = Self::opening(rng).then(&format!("on-cancel {on_cancel}"));
        let how = if rng.u8(..4) == 0 { "run" } else { any_way_to_leave(rng) };
        script.tool(how, 2000).then("gate never").close()
    }

    /// It leaves a tool that does nothing, and falls silent.
    pub fn silent(rng: &mut Rng) -> Self {
        let script = Self::opening(rng);
        let tool = format!("detach echo $$ >> {}; sleep 100; true", script.turn);
        script.then(&tool).then("gate never").close()
    }

    /// It says only its id, so that it may go into any turn.
    pub fn steering() -> Self {
        Self { steers: true, ..Self::empty() }.close()
    }

    /// Its turn ends, and the agent goes on. Once its gate opens, it starts a tool and never ends.
    pub fn own_work(rng: &mut Rng) -> Self {
        let script = Self { goes_on: true, ..Self::opening(rng) };
        let lines = format!("touch {0}.agent\ngo-on\ngate {0}.go", script.turn);
        script.then(&lines).tool(any_way_to_leave(rng), 2000).then("gate never").close()
    }

    /// It starts a tool, and then gives a title that cannot be stored.
    pub fn refused(rng: &mut Rng) -> Self {
        let script = Self { refused: true, ..Self::opening(rng).tool(any_way_to_leave(rng), 2000) };
        script.then(&format!("title {REFUSED_TITLE}")).then("gate never").close()
    }

    /// It works for longer than a silent turn may last.
    pub fn long(rng: &mut Rng) -> Self {
        Self::opening(rng).say(10 * (STALL.as_secs() as usize + 3), 10).close()
    }

    fn opening(rng: &mut Rng) -> Self {
        let mut odd_line = br#" { "z" :1.0E+400,"z":"\ud800"#.to_vec();
        odd_line.extend((0..8).map(|_| rng.u8(..)).filter(|&byte| byte != b'\n'));
        odd_line.extend(b"\0\xff\"} \r");
        let hex: String = odd_line.iter().map(|byte| format!("\\x{byte:02x}")).collect();
        let text = format!("raw {hex}\\n\n");
        Self { text, odd_line, ..Self::empty() }.say(rng.usize(1..10), 0)
    }

    fn empty() -> Self {
        let (text, words, odd_line, crashes, refused, steers, goes_on) = Default::default();
        Self { turn: new_turn(), text, words, odd_line, crashes, refused, steers, goes_on }
    }

    fn then(mut self, line: &str) -> Self {
        self.text.extend([line, "\n"]);
        self
    }

    fn say(mut self, words: usize, per_second: usize) -> Self {
        self.words += words;
        self.then(&format!("words {words} {per_second}"))
    }

    /// The tool appends its process id to the turn's file, deaf to polite signals.
    fn tool(self, how: &str, times: usize) -> Self {
        let write = format!("echo $$ >> {}; sleep 0.05; n=$((n + 1))", self.turn);
        let tool =
            format!(r#"trap "" HUP INT TERM; n=0; until [ $n = {times} ]; do {write}; done"#);
        let command = if how == "in-shell" { format!("sh -c '{tool}'") } else { tool };
        self.then(&format!("{how} {command}"))
    }

    fn close(mut self) -> Self {
        self.text += &self.turn.to_string();
        self
    }
}

fn any_way_to_leave(rng: &mut Rng) -> &'static str {
    ["background", "detach", "daemon", "in-shell"][rng.usize(..4)]
}

#[derive(Clone, Copy, Debug)]
pub struct Traces {
    /// The turn whose script started the tool.
    script: TurnId,
    /// The size of the turn's file.
    pub bytes: usize,
    pub tool_lives: bool,
}

impl Traces {
    pub fn of(turn: TurnId, folder: &Path) -> Self {
        let name = turn.to_string();
        let text = fs::read_to_string(folder.join(&name)).unwrap_or_default();
        let tool = text.lines().next().and_then(|pid| Process::find(pid.parse().ok()?));
        let tool_lives = tool.is_some_and(|it| it.command().contains(&name));
        Self { script: turn, bytes: text.len(), tool_lives }
    }

    /// Whether the turn's work had ceased for good when these were taken.
    pub fn were_final(self, folder: &Path) -> bool {
        !self.tool_lives && Self::of(self.script, folder).bytes == self.bytes
    }
}
