//! What an extension inside the agent says of work that neither ACP nor the keeper can see.

use atlas_acp::json;
use atlas_protocol::{Note, Source};
use serde::Deserialize;

use super::{
    Machine,
    state::{Job, Step},
};

/// The transcript reads the other events.
#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum Event {
    Ready,
    WorkStarted,
    WorkEnded,
    Jobs {
        running: Vec<Job>,
    },
    Update,
    #[serde(other)]
    Other,
}

impl Machine {
    pub(super) fn extension_said(&mut self, line: &[u8]) {
        let prompted = matches!(self.step(), Some(Step::Working { request: Some(_) }));
        let event = Event::deserialize(json::parse(line)).unwrap_or(Event::Other);
        if matches!(event, Event::Update) {
            // ACP carries the same while a prompt is open.
            if prompted {
                return;
            }
        } else if let Some(run) = &mut self.state.run {
            match event {
                Event::Ready => run.extension_ready = true,
                Event::WorkStarted => run.busy = true,
                Event::WorkEnded => run.busy = false,
                Event::Jobs { running } => run.jobs = running,
                Event::Update | Event::Other => {}
            }
        }
        self.last_work = self.now;
        self.begin_unprompted();
        self.log(Source::Extension, line.into());
        self.end_unprompted();
        self.sweep_once_at_rest();
    }

    pub(super) fn warn_of_missing_extension(&mut self) {
        if let Some(extension) =
            self.setup.agent.preset.and_then(|preset| preset.extension.as_ref())
            && self.state.run.as_ref().is_some_and(|run| !run.extension_ready && !run.was_ready)
        {
            let message = format!(
                "Atlas's extension did not load in {}, so this page cannot show {}, and Stop ends \
                 the agent with all that it has running.",
                self.setup.agent.name, extension.shows
            );
            self.note(&Note::Warning { message });
        }
    }

    /// Whether the agent may run commands inside its own process, where no sweep reaches.
    pub(super) fn has_inner_work(&self) -> bool {
        self.setup.agent.preset.is_some_and(|preset| preset.extension.is_some())
    }

    /// Whether some of the turn's work may be going on in there.
    pub(super) fn turn_hides_work(&self) -> bool {
        self.state.run.as_ref().is_some_and(|run| {
            self.has_inner_work() && !run.extension_ready
                || run.jobs.iter().any(|job| !run.earlier_jobs.contains(job))
        })
    }
}
