//! Agents, and what Atlas knows about particular ones. That knowledge is data, and all of it is here.

mod environment;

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
    /// Whether it has refused to load a session without [`Loading::key_variable`].
    pub loads_with_key: bool,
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
    /// Variables that it gets unless they are set.
    variables: &'static [(&'static str, &'static str)],
    pub extension: Option<Extension>,
    pub plugin: Option<Plugin>,
    pub steering: Steering,
    pub loading: Loading,
    /// Whether its subagents work in the background without a word, where a cancel spares them.
    pub hides_subagents: bool,
    /// Whether it passes on its model's retries if asked to, which it does only in version 1.
    pub offers_retries: bool,
    /// Whether the death of a background command sets it to work unprompted.
    pub reacts_to_kills: bool,
    /// A part of the command line of the shell in which it runs each command.
    pub shell_wrapper: Option<&'static str>,
    /// The texts before and after the command in that line, where the agent does not report it.
    command_bounds: Option<[&'static str; 2]>,
    /// The modes that it is believed to be in when its answer says so. None of them grants anything.
    pub announced_modes: &'static [&'static str],
    pub goals: Option<Goals>,
    /// Whether a session works when it is resumed in another folder. Some agents refuse that, and
    /// others accept it and then fail.
    pub resumes_elsewhere: bool,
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

/// Code that is loaded into the agent, to say over ACP what the agent leaves out.
#[derive(Debug)]
pub struct Plugin {
    /// The variable that holds a config, whose `plugin` lists such files.
    variable: &'static str,
    pub file: &'static str,
    pub source: &'static str,
}

/// The way in which a running turn takes a further prompt in version 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Steering {
    /// By `_session/steering`, if the agent advertises that.
    #[default]
    Advertised,
    /// As a prompt like any other. All are answered when the work is over.
    ByPrompt,
    /// As the answer to a request that the agent makes after each of its tools.
    Fetched,
}

/// An agent's oddities in `session/load`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Loading {
    /// Whether it announces its commands after the replay, which outlasts the answer.
    pub ends_with_commands: bool,
    /// Whether the session's id goes with a space in front. Gemini makes an empty session under the
    /// id that it is given, which then erases the real one. It finds that one by the trimmed id.
    pub pads_id: bool,
    /// The variable without which it does not load with the key in its environment, if no way to
    /// log in is saved. Its `authenticate` would save one, and delete any other login.
    pub key_variable: Option<(&'static str, &'static str)>,
}

const PLAIN: Preset = Preset {
    name: "",
    commands: &[],
    args: &[],
    helpers: &[],
    variables: &[],
    extension: None,
    plugin: None,
    steering: Steering::Advertised,
    loading: Loading { ends_with_commands: false, pads_id: false, key_variable: None },
    hides_subagents: false,
    offers_retries: false,
    reacts_to_kills: false,
    shell_wrapper: None,
    command_bounds: None,
    announced_modes: &[],
    goals: None,
    resumes_elsewhere: false,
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
        plugin: Some(Plugin {
            variable: "OPENCODE_CONFIG_CONTENT",
            file: "atlas.ts",
            source: include_str!("opencode.ts"),
        }),
        steering: Steering::ByPrompt,
        login: "opencode auth login",
        resume: Some("opencode --session"),
        ..PLAIN
    },
    Preset {
        name: "claude",
        commands: &["claude-agent-acp", "claude-code-acp"],
        helpers: &["/claude auth status --json"],
        reacts_to_kills: true,
        offers_retries: true,
        shell_wrapper: Some("/shell-snapshots/"),
        resumes_elsewhere: true,
        login: "claude-agent-acp --cli auth login",
        resume: Some("claude-agent-acp --cli --resume"),
        ..PLAIN
    },
    Preset {
        name: "codex",
        commands: &["codex-acp"],
        goals: Some(Goals { command: "goal" }),
        resumes_elsewhere: true,
        lacks_sse: true,
        login: "codex-acp cli login",
        resume: Some("codex-acp cli resume"),
        ..PLAIN
    },
    Preset {
        name: "gemini",
        commands: &["gemini"],
        args: &["--acp"],
        // It reports no output of a command that it has run in a pseudo-terminal.
        variables: &[("GEMINI_PTY_INFO", "child_process")],
        loading: Loading {
            ends_with_commands: true,
            pads_id: true,
            key_variable: Some((
                "GOOGLE_GEMINI_BASE_URL",
                "https://generativelanguage.googleapis.com",
            )),
        },
        command_bounds: Some(["\"$_bgpids_file\"' EXIT\n", "\n)\n_"]),
        announced_modes: &["default", "plan"],
        login: "gemini",
        ..PLAIN
    },
    Preset {
        name: "qwen",
        commands: &["qwen"],
        args: &["--acp"],
        steering: Steering::Fetched,
        hides_subagents: true,
        login: "qwen",
        ..PLAIN
    },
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

    /// The command as it was written, if this is the command line of the shell that runs it.
    pub fn written_command<'a>(&self, line: &'a str) -> Option<&'a str> {
        let [before, after] = self.command_bounds?;
        let (_, rest) = line.split_once(before)?;
        Some(rest.rsplit_once(after).map_or(rest, |(command, _)| command))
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
