//! The wake-ups and jobs that an agent has scheduled, for which its process has to stay.

use atlas_acp::{Due, ScheduleChange};
use atlas_model::timing::REACTION_WAIT;
use atlas_protocol::{Note, Task, TaskKind};

use super::{
    Machine,
    state::{OpenTask, Schedule, Session},
    tasks::task,
};

/// The most schedules that are listed. Claude allows as many.
const MOST_SCHEDULES: usize = 50;
/// How much earlier than reckoned a wake-up may come.
const EARLY_MILLIS: i64 = 5000;

impl Session {
    /// Forgets the wake-up, which goes with the agent's process. Says whether there was one.
    pub(super) fn end_wake_up(&mut self) -> bool {
        self.schedules.extract_if(.., |it| matches!(it.due, Due::WakeUp(_))).count() > 0
    }
}

impl Machine {
    pub(super) fn tool_finished(&mut self, call: OpenTask, result: &str) {
        let read = |tool| ScheduleChange::read(tool, result, self.effects.time);
        let Some(change) = call.tool.as_deref().and_then(read) else { return };
        if matches!(change, ScheduleChange::Add(Due::WakeUp(_)) | ScheduleChange::EndWakeUp) {
            self.state.run.iter_mut().for_each(|run| run.stopped_wake_up = None);
        }
        let schedules = &mut self.state.session.schedules;
        schedules.retain(|schedule| match (&change, &schedule.due) {
            (ScheduleChange::Add(Due::WakeUp(_)) | ScheduleChange::EndWakeUp, Due::WakeUp(_)) => {
                false
            }
            (ScheduleChange::EndJob(text), Due::Job { id, .. }) => !text.contains(id),
            _ => true,
        });
        if let (ScheduleChange::Add(due), ..MOST_SCHEDULES) = (change, schedules.len()) {
            schedules.push(Schedule { due, turn: call.turn, label: call.label, since: call.since });
        }
    }

    pub(super) fn scheduled_tasks(&self) -> impl Iterator<Item = Task> {
        self.state.session.schedules.iter().map(|Schedule { due, label, since, .. }| {
            let (due_at, schedule) = match due {
                Due::WakeUp(at) => (Some(*at), None),
                Due::Job { when, .. } => (None, Some(when.clone())),
            };
            let (base, end_prompt) = (task(TaskKind::WakeUp, since, label), Some(due.end_prompt()));
            Task { since: Some(*since), due_at, schedule, end_prompt, ..base }
        })
    }

    /// Takes the stopped turn's wake-up off the list. ACP cannot cancel it, so the turn that it
    /// begins is stopped, unless the agent has been retired by then.
    pub(super) fn stop_wake_up(&mut self) {
        let (turn, state) = (self.turn(), &mut *self.state);
        let is_own = |it: &mut Schedule| it.turn == turn && matches!(it.due, Due::WakeUp(_));
        let stopped = state.session.schedules.extract_if(.., is_own).next();
        if let (Some(Schedule { due: Due::WakeUp(at), .. }), Some(run)) = (stopped, &mut state.run)
        {
            run.stopped_wake_up = Some(at);
        }
    }

    /// Whether that wake-up has come. It says so once.
    pub(super) fn take_stopped_wake_up(&mut self) -> bool {
        let now = self.effects.time + EARLY_MILLIS;
        self.state
            .run
            .as_mut()
            .is_some_and(|run| run.stopped_wake_up.take_if(|at| *at <= now).is_some())
    }

    /// Forgets the wake-up if its time has come, and says whether it had.
    pub(super) fn forget_due_wake_up(&mut self) -> bool {
        let now = self.effects.time + EARLY_MILLIS;
        let is_due = |schedule: &mut Schedule| matches!(schedule.due, Due::WakeUp(at) if at <= now);
        self.state.session.schedules.extract_if(.., is_due).count() > 0
    }

    /// Forgets what has begun the agent's turn. That is not reported, so a job that runs once is
    /// taken for the cause only where there is no other.
    pub(super) fn forget_fired_schedule(&mut self) {
        let follows_task = self.task_ended_at.is_some_and(|at| self.now < at + REACTION_WAIT);
        if !self.forget_due_wake_up()
            && !follows_task
            && let [Schedule { due: Due::Job { repeats: false, .. }, .. }] =
                self.state.session.schedules[..]
        {
            self.state.session.schedules.clear();
        }
    }

    /// Takes in that the agent's process has ended, and says what that costs.
    pub(super) fn suspend_schedules(&mut self) {
        let session = &mut self.state.session;
        let loss = match (session.end_wake_up(), session.schedules.is_empty()) {
            (false, true) => return,
            (true, true) => "its wake-up will not come",
            (false, false) => "its scheduled jobs wait until it is started again",
            (true, false) => {
                "its wake-up will not come, and its jobs wait until it is started again"
            }
        };
        let message = format!("{} has ended, so {loss}.", self.setup.agent.name);
        self.note(&Note::Warning { message });
    }
}
