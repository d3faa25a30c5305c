//! The work that goes on beside turns, each piece with the ways to read and end it.

use atlas_protocol::{ConversationId, Error, StopOutcome, Task, TaskKind, WhenBusy};
use leptos::prelude::*;

use super::{panel::panel, task_output};
use crate::{
    api::{self, ApiError},
    browser,
    erase::Erase,
    page::Page,
    widgets::{button, printable},
};

/// The presses of End that are under way.
type Endings = RwSignal<Vec<(ConversationId, String)>>;

pub fn view(page: Page) -> AnyView {
    let endings = Endings::default();
    // During a turn, its own commands could not be told from those that a sweep is meant for.
    let shown = Memo::new(move |_| {
        page.with_status(|status| {
            let can_sweep = status.running().is_none() && !status.activity.background.is_empty();
            (status.activity.tasks.clone(), can_sweep)
        })
    });
    let end_all = move || {
        let (tasks, _) = shown.get_untracked();
        page.spawn_conversation_request(|id| async move { end_all(id, &tasks).await });
    };
    let list = move || {
        let (conversation, (tasks, can_sweep)) = (page.conversation()?, shown.get());
        let rows = tasks.into_iter().map(|task| row(page, endings, conversation, task));
        let end_all = can_sweep.then(|| button("button quiet", "End all", end_all));
        panel("In the background", None, end_all, rows.collect())
    };
    list.erased()
}

fn row(page: Page, endings: Endings, conversation: ConversationId, task: Task) -> AnyView {
    let read = task.since.map(|_| {
        let task = task.clone();
        button("button quiet", "Read", move || task_output::open(page, conversation, &task))
    });
    let end = (task.can_end || task.end_prompt.is_some())
        .then(|| end_button(page, endings, conversation, task.clone()));
    view! { <li class="row task">{description(&task)}{read}{end}</li> }.erased()
}

/// A task's label, over what it is unless that is a command.
pub fn description(task: &Task) -> AnyView {
    let kind = match (task.kind, task.due_at, &task.schedule) {
        (TaskKind::Command | TaskKind::Process, ..) => None,
        (TaskKind::Subagent, ..) => Some("Subagent".into()),
        (TaskKind::Tool, ..) => Some("Tool".into()),
        (TaskKind::WakeUp, Some(at), _) => {
            let is_today = browser::day_words(at) == browser::day_words(browser::now());
            Some(format!("Wakes up at {}", browser::time_words(at, !is_today)))
        }
        (TaskKind::WakeUp, None, schedule) => {
            Some(format!("Scheduled: {}", printable(schedule.as_deref().unwrap_or_default())))
        }
    };
    let (class, label) = (kind.is_none().then_some("code"), printable(&task.label));
    let kind = kind.map(|kind| view! { <small>{kind}</small> });
    view! { <p><span class=class title=label.clone()>{label.clone()}</span>{kind}</p> }.erased()
}

fn end_button(page: Page, endings: Endings, conversation: ConversationId, task: Task) -> AnyView {
    let key = (conversation, task.id.clone());
    let is_ending = endings.read().contains(&key);
    let (label, title) = match &task.end_prompt {
        _ if is_ending => ("Ending…", None),
        Some(prompt) if !task.can_end => ("Ask to end", Some(format!("Sends “{prompt}”"))),
        _ => ("End", None),
    };
    let press = move |_| {
        if !task.can_end {
            return ask_to_end(page, conversation, &task);
        }
        let key = key.clone();
        endings.write().push(key.clone());
        page.spawn_request(async move {
            let ended = api::end_task(conversation, key.1.clone()).await;
            endings.try_update(|all| all.retain(|other| *other != key));
            confirmed(ended?.outcome)
        });
    };
    view! {
        <button type="button" class="button quiet" title=title disabled=is_ending on:click=press>
            {label}
        </button>
    }
    .erased()
}

/// Sends the prompt that has the agent end a task, if there is one.
pub fn ask_to_end(page: Page, conversation: ConversationId, task: &Task) {
    if let Some(prompt) = task.end_prompt.clone() {
        page.send(conversation, prompt.into(), WhenBusy::Queue);
    }
}

/// Ends all that takes no prompt. The sweep of the commands comes first, since the end of anything
/// else may begin a turn.
pub async fn end_all(conversation: ConversationId, tasks: &[Task]) -> Result<(), ApiError> {
    confirmed(api::end_background(conversation).await?.outcome)?;
    let is_left = |task: &&Task| matches!(task.kind, TaskKind::Subagent | TaskKind::Tool);
    for task in tasks.iter().filter(is_left).filter(|task| task.can_end) {
        confirmed(api::end_task(conversation, task.id.clone()).await?.outcome)?;
    }
    Ok(())
}

fn confirmed(outcome: StopOutcome) -> Result<(), ApiError> {
    match outcome {
        StopOutcome::Aborted | StopOutcome::NotFound => Ok(()),
        StopOutcome::Unconfirmed => Err(ApiError(Error::unavailable(
            "The host has not confirmed the end, so the work may still be running.",
        ))),
    }
}
