//! The work that goes on beside an agent's own: following it, listing it, and ending one piece.

use atlas_acp::{AgentRequest, Protocol, TaskId, TaskUpdate};
use atlas_keeper::wire::Swept;
use atlas_protocol::{Process, Seq, StopOutcome, Task, TaskKind};

use super::{Machine, state::OpenTask};

/// The most open tasks that are followed. Further ones still show in the transcript.
const MOST_OPEN: usize = 256;

/// What ending a task takes.
#[derive(Debug, PartialEq, Eq)]
pub enum TaskEnding {
    /// The agent has been asked. The task is over once it is no longer listed.
    Asked,
    Kill(i32),
    /// It is over, or cannot be ended.
    Nothing,
}

impl OpenTask {
    fn is_listed(&self) -> bool {
        self.is_background || self.is_working
    }

    fn listed(&self) -> Task {
        let (kind, unnamed) = match self.id {
            TaskId::Terminal(_) => (TaskKind::Command, "A command"),
            TaskId::ToolCall(_) => (TaskKind::Tool, "A tool"),
            TaskId::Subagent(_) => (TaskKind::Subagent, "A subagent"),
        };
        let label = if self.label.is_empty() { unnamed } else { &self.label };
        Task { since: Some(self.since), can_end: self.can_cancel, ..task(kind, self.since, label) }
    }
}

/// A task that cannot be ended. `number` tells it from the others of its kind.
pub(super) fn task(kind: TaskKind, number: impl std::fmt::Display, label: &str) -> Task {
    Task {
        id: format!("{}-{number}", kind.name()),
        kind,
        label: label.into(),
        since: None,
        due_at: None,
        schedule: None,
        can_end: false,
        end_prompt: None,
    }
}

fn process_task(process: &Process) -> Task {
    Task { can_end: true, ..task(TaskKind::Process, process.pid, &process.command) }
}

impl Machine {
    pub(super) fn on_task_update(&mut self, seq: Seq, session: String, update: TaskUpdate) {
        self.is_untouched = false;
        let (turn, is_v2) = (self.turn(), self.spoken() == Protocol::V2);
        let Some(run) = self.state.run.as_ref().filter(|run| run.was_ready) else { return };
        let known = run.tasks.iter().position(|task| task.id == update.id);
        // A line that only adds to a call that is over must not open it again.
        let opens = match update.id {
            TaskId::ToolCall(_) if is_v2 => update.label.is_some() || update.tool.is_some(),
            _ => is_v2 || update.is_announcement && turn.is_some(),
        };
        if known.is_none() && (!opens || run.tasks.len() >= MOST_OPEN) {
            return;
        }
        let Some(tasks) = self.state.run.as_mut().map(|run| &mut run.tasks) else { return };
        let index = known.unwrap_or_else(|| {
            tasks.push(OpenTask {
                id: update.id.clone(),
                session,
                turn,
                since: seq,
                label: String::new(),
                tool: None,
                can_cancel: false,
                is_cancelled: false,
                is_background: false,
                is_working: false,
            });
            tasks.len() - 1
        });
        let task = &mut tasks[index];
        task.label = update.label.unwrap_or(std::mem::take(&mut task.label));
        task.tool = update.tool.or(task.tool.take());
        task.can_cancel = update.can_cancel.unwrap_or(task.can_cancel);
        if update.is_over {
            let task = tasks.remove(index);
            if task.is_background {
                self.task_ended_at = Some(self.now);
                self.settle(self.is_stopping());
            }
            update.result.inspect(|result| self.tool_finished(task, result));
        } else if let (TaskId::Subagent(child), Some(state)) = (update.id, update.state) {
            self.on_work_state(child, state);
        }
    }

    pub(super) fn set_background_tasks(&mut self, session: &str, background: &[TaskId]) {
        let tasks = self.state.run.iter_mut().flat_map(|run| &mut run.tasks);
        for task in tasks.filter(|task| task.session == session) {
            task.is_background = background.contains(&task.id);
        }
    }

    pub(super) fn set_subagent_working(&mut self, id: &TaskId, is_working: Option<bool>) {
        let mut tasks = self.state.run.iter_mut().flat_map(|run| &mut run.tasks);
        if let (Some(task), Some(is_working)) = (tasks.find(|task| task.id == *id), is_working) {
            task.is_cancelled &= task.is_working;
            task.is_working = is_working;
        }
    }

    /// Forgets, at a turn's end, what has not gone to the background. A subagent may be given more
    /// work, so the latest are kept.
    pub(super) fn forget_finished_tasks(&mut self) {
        let Some(run) = &mut self.state.run else { return };
        run.tasks.retain(|task| task.is_listed() || matches!(task.id, TaskId::Subagent(_)));
        let excess = run.tasks.len().saturating_sub(MOST_OPEN / 4);
        run.tasks.extract_if(.., |task| !task.is_listed()).take(excess).for_each(drop);
    }

    pub(super) fn tasks(&self) -> Vec<Task> {
        let Some(run) = self.state.run.as_ref().filter(|_| !self.is_leaving()) else {
            return Vec::new();
        };
        let reported: Vec<_> =
            run.tasks.iter().filter(|it| it.is_listed()).map(OpenTask::listed).collect();
        // A command that the agent reports is listed once, as it was written.
        let wrapper = self.setup.agent.preset.and_then(|preset| preset.shell_wrapper);
        let is_reported = |process: &Process| {
            let mut commands = reported.iter().filter(|task| task.kind == TaskKind::Command);
            commands.any(|Task { label, .. }| {
                let start = &label[..label.floor_char_boundary(40)];
                label.contains(&process.command)
                    || wrapper.into_iter().chain([start]).any(|it| process.command.contains(it))
            })
        };
        let is_inner = |process: &Process| !run.background.iter().flatten().any(|it| it == process);
        let unreported = run.left_running().into_iter().filter(|process| !is_reported(process));
        let unreported: Vec<_> = (0..)
            .zip(unreported)
            .map(|(index, process)| match is_inner(&process) {
                true => task(TaskKind::Process, format!("inner-{index}"), &process.command),
                false => process_task(&process),
            })
            .collect();
        reported.into_iter().chain(unreported).chain(self.scheduled_tasks()).collect()
    }

    pub fn has_task(&self, id: &str) -> bool {
        self.tasks().iter().any(|task| task.id == id)
    }

    pub fn end_task(&mut self, id: &str) -> TaskEnding {
        let Some(run) = self.state.run.as_ref().filter(|_| !self.is_leaving()) else {
            return TaskEnding::Nothing;
        };
        if let Some(process) = run.background.iter().flatten().find(|it| process_task(it).id == id)
        {
            return TaskEnding::Kill(process.pid);
        }
        let is_wanted =
            |task: &OpenTask| task.is_listed() && task.can_cancel && task.listed().id == id;
        if !run.tasks.iter().any(is_wanted) {
            return TaskEnding::Nothing;
        }
        self.cancel_tasks(is_wanted);
        TaskEnding::Asked
    }

    /// Takes in the kill of the background command with this pid.
    pub fn command_killed(&mut self, pid: i32, swept: Swept) -> StopOutcome {
        let known = self.state.run.iter().flat_map(|run| run.background.iter().flatten());
        let left =
            known.filter(|it| it.pid != pid || !swept.survivors.is_empty()).cloned().collect();
        let outcome = self.note_swept(swept);
        self.background_listed(left);
        outcome
    }

    /// Asks the agent to end the wanted tasks that it can end, and says whether a subagent is one.
    pub(super) fn cancel_tasks(&mut self, is_wanted: impl Fn(&OpenTask) -> bool) -> bool {
        let tasks = self.state.run.iter_mut().flat_map(|run| &mut run.tasks);
        let wanted = tasks.filter(|task| task.is_listed() && task.can_cancel && is_wanted(task));
        let wanted: Vec<_> = wanted
            .map(|task| {
                task.is_cancelled = true;
                (task.session.clone(), task.id.clone())
            })
            .collect();
        let has_subagent = wanted.iter().any(|(_, id)| matches!(id, TaskId::Subagent(_)));
        for (session, id) in wanted {
            match id {
                TaskId::Terminal(terminal) => {
                    _ = self.request_ahead(AgentRequest::CancelTerminal { session, terminal })
                }
                TaskId::ToolCall(call) => {
                    _ = self.request_ahead(AgentRequest::CancelToolCall { session, call })
                }
                TaskId::Subagent(child) => self.send_ahead(atlas_acp::cancel(child)),
            }
        }
        has_subagent
    }
}
