//! The offer to end another conversation's background work, while this one waits for its slot.

use std::time::Duration;

use atlas_protocol::{AgentState, SlotHolder, Task};
use leptos::{prelude::*, task::spawn_local_scoped_with_cancellation};

use super::{panel::panel, tasks};
use crate::{
    api, browser,
    erase::Erase,
    page::Page,
    route::path_of,
    widgets::{button, confirm, printable, title_or_default},
};

/// The pause between looks, since the feed tells nothing of other conversations' background work.
const PACE: Duration = Duration::from_secs(2);

pub fn view(page: Page) -> AnyView {
    let waiting = Memo::new(move |_| {
        let waits = page.with_status(|status| status.activity.agent == AgentState::WaitingForRoom);
        page.conversation().filter(|_| waits && page.screen.visible.get())
    });
    let answer = RwSignal::new(Vec::new());
    Effect::new(move || {
        answer.set(Vec::new());
        let Some(conversation) = waiting.get() else { return };
        spawn_local_scoped_with_cancellation(async move {
            loop {
                // After a failure the last answer stays, and the next look tries again.
                if let Ok(holders) = api::slot_holders(conversation).await {
                    answer.set(holders);
                }
                browser::sleep(PACE).await;
            }
        });
    });
    let holders = Memo::new(move |_| answer.get());
    let list = move || {
        let rows = holders.get().into_iter().map(|holder| row(page, holder));
        panel("Awake only for background work", None, None, rows.collect())
    };
    list.erased()
}

fn labels(tasks: &[Task]) -> String {
    printable(&tasks.iter().map(|task| &*task.label).collect::<Vec<_>>().join(" · "))
}

fn row(page: Page, holder: SlotHolder) -> AnyView {
    let (path, title) = (path_of(holder.id), title_or_default(&holder.title));
    let work = labels(&holder.tasks);
    view! {
        <li class="row">
            <p><span><a href=path data-route>{title}</a></span><small>{work}</small></p>
            {button("button", "End its work…", move || offer_end(page, holder.clone()))}
        </li>
    }
    .erased()
}

fn offer_end(page: Page, SlotHolder { id, title, tasks }: SlotHolder) {
    let mut text = format!("In “{}”, this ends: {}.", title_or_default(&title), labels(&tasks));
    if tasks.iter().any(|task| task.end_prompt.is_some()) {
        text += " Its agent gets a prompt to cancel what it has scheduled.";
    }
    confirm("End the background work?", &text, "End", async move || {
        tasks::end_all(id, &tasks).await?;
        tasks.iter().for_each(|task| tasks::ask_to_end(page, id, task));
        Ok(())
    });
}
