//! Agents, and what Atlas knows about particular ones. That knowledge is data, and all of it is here.

use std::{collections::BTreeMap, path::Path};

use crate::{McpServer, Protocol, Transport};

#[derive(Clone, Debug, Default)]
pub struct Agent {
    pub name: String,
    pub command: String,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub preset: Option<&'static Preset>,
    pub demo: bool,
    /// Whether it is offered `fs/*` and `terminal/*`. An agent with a preset has tools of its own,
    /// which those would replace with narrower ones.
    pub client_tools: bool,
    /// The method for `authenticate`, when the agent asks for a login.
    pub auth_method: Option<String>,
    pub mcp: Vec<McpServer>,
}

#[derive(Debug)]
pub struct Preset {
    name: &'static str,
    /// The names under which it is installed, the usual one first.
    commands: &'static [&'static str],
    /// The arguments that make that command speak ACP.
    args: &'static [&'static str],
    /// Parts of the command lines of processes that belong to the agent, not to a turn.
    pub helpers: &'static [&'static str],
    pub extension: Option<Extension>,
    /// Whether the death of a background command sets it to work unprompted.
    pub reacts_to_kills: bool,
    /// A part of the command line of the shell in which it runs each command.
    pub shell_wrapper: Option<&'static str>,
    pub goals: Option<Goals>,
    /// Whether it lacks MCP over SSE in version 1 of ACP too.
    lacks_sse: bool,
    /// The command that logs in, in a terminal.
    pub login: &'static str,
    /// The command that goes on with a session there. The session's id follows it.
    pub resume: Option<&'static str>,
}

/// Goals, which an agent pursues step by step. A cancel ends one step, so Stop also pauses the goal.
#[derive(Debug)]
pub struct Goals {
    /// The slash command that sets or resumes one.
    pub command: &'static str,
}

/// Code that is loaded into the agent, to report over a side channel what ACP does not show.
/// Such an agent is taken to run commands inside its own process, which only this code can stop.
#[derive(Debug)]
pub struct Extension {
    /// The argument that goes before the file's path.
    pub flag: &'static str,
    pub file: &'static str,
    pub source: &'static str,
    /// The things that a person will not see if it does not load.
    pub shows: &'static str,
}

const PLAIN: Preset = Preset {
    name: "",
    commands: &[],
    args: &[],
    helpers: &[],
    extension: None,
    reacts_to_kills: false,
    shell_wrapper: None,
    goals: None,
    lacks_sse: false,
    login: "",
    resume: None,
};

static PRESETS: [Preset; 7] = [
    Preset {
        name: "omp",
        commands: &["omp"],
        args: &["acp"],
        helpers: &[
            "__omp_worker_blob_broker",
            "__omp_worker_daemon_broker",
            "__omp_worker_lsp_mux",
            "__omp_worker_mnemopi_embed",
            "__omp_worker_tiny_inference",
        ],
        extension: Some(Extension {
            flag: "--extension",
            file: "atlas.ts",
            source: include_str!("omp.ts"),
            shows: "retries, compaction, a fallback to another model or work that it starts itself",
        }),
        login: "omp",
        resume: Some("omp --resume"),
        ..PLAIN
    },
    Preset {
        name: "opencode",
        commands: &["opencode"],
        args: &["acp"],
        login: "opencode auth login",
        resume: Some("opencode --session"),
        ..PLAIN
    },
    Preset {
        name: "claude",
        commands: &["claude-agent-acp", "claude-code-acp"],
        helpers: &["/claude auth status --json"],
        reacts_to_kills: true,
        shell_wrapper: Some("/shell-snapshots/"),
        login: "claude-agent-acp --cli auth login",
        resume: Some("claude-agent-acp --cli --resume"),
        ..PLAIN
    },
    Preset {
        name: "codex",
        commands: &["codex-acp"],
        goals: Some(Goals { command: "goal" }),
        lacks_sse: true,
        login: "codex-acp cli login",
        resume: Some("codex-acp cli resume"),
        ..PLAIN
    },
    Preset { name: "gemini", commands: &["gemini"], args: &["--acp"], login: "gemini", ..PLAIN },
    Preset { name: "qwen", commands: &["qwen"], args: &["--acp"], login: "qwen", ..PLAIN },
    Preset {
        name: "goose",
        commands: &["goose"],
        args: &["acp"],
        login: "goose configure",
        ..PLAIN
    },
];

impl Preset {
    pub fn named(name: &str) -> Option<&'static Self> {
        PRESETS.iter().find(|preset| preset.name == name)
    }

    pub fn names() -> Vec<&'static str> {
        PRESETS.iter().map(|preset| preset.name).collect()
    }

    /// The programs that Atlas looks for.
    pub fn commands() -> Vec<&'static str> {
        PRESETS.iter().filter_map(|preset| preset.commands.first().copied()).collect()
    }

    /// The preset of an agent whose config names none.
    pub fn guess(table_name: &str, command: &str) -> Option<&'static Self> {
        let program = Path::new(command).file_name()?.to_str()?;
        let by_command = || PRESETS.iter().find(|preset| preset.commands.contains(&program));
        Self::named(table_name).or_else(by_command)
    }

    /// The arguments that make this command speak ACP, if it is the agent's own program and not a
    /// wrapper.
    pub fn args_for(&self, command: &str) -> Vec<String> {
        let own = self.commands.iter().any(|program| Path::new(command).ends_with(program));
        self.args.iter().filter(|_| own).map(|&argument| argument.into()).collect()
    }
}

impl Agent {
    /// The known agents that have a command which `is_installed`.
    pub fn installed(is_installed: impl Fn(&str) -> bool) -> Vec<Self> {
        let find = |preset: &'static Preset| {
            let command = preset.commands.iter().find(|command| is_installed(command))?;
            Some(Self {
                name: preset.name.into(),
                command: (*command).into(),
                args: preset.args_for(command),
                preset: Some(preset),
                ..Self::default()
            })
        };
        PRESETS.iter().filter_map(find).collect()
    }

    /// The latest version of ACP that can carry its config. Version 2 has no MCP over SSE.
    pub fn latest_protocol(&self) -> Protocol {
        let has_sse = self.mcp.iter().any(|server| matches!(server.transport, Transport::Sse(_)));
        if has_sse && !self.preset.is_some_and(|it| it.lacks_sse) {
            Protocol::V1
        } else {
            Protocol::V2
        }
    }

    /// The agent that is built into the program at `atlas`.
    pub fn demo(atlas: &Path) -> Self {
        Self {
            name: "demo".into(),
            command: atlas.to_string_lossy().into(),
            args: vec!["demo-agent".into()],
            demo: true,
            ..Self::default()
        }
    }
}
