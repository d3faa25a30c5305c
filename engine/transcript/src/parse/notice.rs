//! Words for what happened around the messages: endings, warnings and notices.

use atlas_acp::AgentNotice;
use atlas_protocol::{
    ConversationId, Ending, Problem, Process, Relation, TurnId, TurnState, counted, headline,
};

const MOST_PROCESSES: usize = 50;

/// An entry that tells of something around the messages.
#[derive(Clone, Default)]
pub struct Notice {
    /// The level: `info`, `warning` or `error`.
    pub level: &'static str,
    /// The turn's state, where this is the end of a turn.
    pub state: Option<TurnState>,
    pub label: String,
    pub message: String,
    /// Program output.
    pub detail: String,
    /// Lists of processes, each under its heading.
    pub processes: Vec<(&'static str, Vec<String>)>,
    /// The key under which a later notice takes this one's place.
    pub key: Option<String>,
    pub pending: bool,
    /// The turn or the undo whose changes can be reviewed and undone from here.
    pub step: Option<TurnId>,
    /// Another conversation, and the words that lead there.
    pub link: Option<(ConversationId, String)>,
}

impl From<AgentNotice> for Notice {
    fn from(AgentNotice { level, title, text, key, pending }: AgentNotice) -> Self {
        let label = headline(&title, 1000);
        Self { level, label, message: text, key, pending, ..Self::default() }
    }
}

impl Notice {
    pub fn new(level: &'static str, label: &str, message: &str) -> Self {
        Self { level, label: label.to_owned(), message: message.to_owned(), ..Self::default() }
    }

    /// The notice of a turn's end. A turn that simply completed needs none.
    pub fn of_ending(ending: Ending) -> Option<Self> {
        let (level, label, message) = match (ending.state, ending.stop_reason.as_deref()) {
            (TurnState::Stopped, _) => ("info", "Stopped", ""),
            (TurnState::Failed, _) => ("error", "Failed", ""),
            (TurnState::Interrupted, _) => ("warning", "Interrupted", ""),
            (TurnState::Stalled, _) => ("warning", "Stalled", ""),
            (_, None | Some("end_turn")) => return None,
            (_, Some("max_tokens")) => ("warning", "Cut off", "The model reached its token limit."),
            (_, Some("max_turn_requests")) => {
                ("warning", "Cut off", "The agent reached its limit of requests in one turn.")
            }
            (_, Some("refusal")) => ("warning", "Refused", "The agent declined to go on."),
            (_, Some("cancelled")) => ("warning", "Cancelled", "The agent gave up the turn."),
            (_, Some(other)) => ("warning", "Ended", other),
        };
        let level = if ending.survivors.is_empty() { level } else { "error" };
        let notice = Self { state: Some(ending.state), ..Self::new(level, label, message) }
            .with_processes("Killed", &ending.killed)
            .with_processes("Still running, and could not be killed", &ending.survivors);
        Some(ending.problem.into_iter().fold(notice, Self::with_problem))
    }

    pub fn of_changes(step: TurnId, files: usize, undo: bool) -> Self {
        let verb = if undo { "Undid the changes to" } else { "Changed" };
        let message = format!("{verb} {}", counted(files, "file"));
        Self { step: Some(step), ..Self::new("info", "", &message) }
    }

    pub fn of_relation(relation: Relation, other: ConversationId, agent: &str) -> Self {
        let (label, message, words) = match relation {
            Relation::ForkedFrom => {
                ("Forked", "This goes on from", "the original conversation".into())
            }
            Relation::HandedOverFrom => (
                "Handed over",
                "The first prompt carries the transcript of",
                format!("the conversation with {agent}"),
            ),
            Relation::HandedOverTo => {
                ("Handed over", "The work goes on in", format!("a conversation with {agent}"))
            }
        };
        Self { link: Some((other, words)), ..Self::new("info", label, message) }
    }

    pub fn with_problem(self, Problem { message, detail }: Problem) -> Self {
        Self { message, detail, ..self }
    }

    pub fn with_processes(mut self, heading: &'static str, processes: &[Process]) -> Self {
        let name =
            |process: &Process| format!("{} ({})", headline(&process.command, 200), process.pid);
        let mut names: Vec<_> = processes.iter().take(MOST_PROCESSES).map(name).collect();
        if processes.len() > names.len() {
            names.push(format!("and {} more", processes.len() - names.len()));
        }
        if !names.is_empty() {
            self.processes.push((heading, names));
        }
        self
    }
}
