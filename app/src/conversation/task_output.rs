//! The dialog that shows a task's latest output, and keeps it current.

use std::time::Duration;

use atlas_protocol::{ConversationId, Html, Seq, Task};
use leptos::{html::Div, prelude::*, task::spawn_local_scoped_with_cancellation};

use super::tasks::description;
use crate::{
    api, browser,
    erase::Erase,
    page::Page,
    widgets::{Tone, dialog, hint, notice},
};

const PACE: Duration = Duration::from_secs(1);
/// The pause after a reading, in multiples of the time that it took. A long log is read less often.
const PAUSE_FACTOR: u32 = 4;

pub fn open(page: Page, conversation: ConversationId, task: &Task) {
    dialog("task-output", "Background work", |_| content(page, conversation, task));
}

fn content(page: Page, conversation: ConversationId, task: &Task) -> AnyView {
    let (output, error) = (RwSignal::new(None::<Html>), RwSignal::new(None::<String>));
    let id = task.id.clone();
    spawn_local_scoped_with_cancellation(async move {
        let mut after = Seq(0);
        loop {
            let began = browser::now();
            if page.screen.visible.get_untracked() {
                let answer = api::task_output(conversation, id.clone(), after).await;
                error.set(answer.as_ref().err().map(|error| error.0.message.clone()));
                if let Ok(Some(view)) = answer {
                    after = view.seq;
                    output.set(Some(view.html));
                }
            }
            let taken = Duration::from_millis((browser::now() - began).clamp(0, 5000) as u64);
            browser::sleep(PACE.max(taken * PAUSE_FACTOR)).await;
        }
    });

    // Drawing the same output again would undo a selection.
    let (html, scroller) = (Memo::new(move |_| output.get()), NodeRef::<Div>::new());
    Effect::new(move || {
        if let (Some(scroller), Some(html)) = (scroller.get(), &*html.read()) {
            let following = browser::is_at_end(&scroller);
            scroller.set_inner_html(html);
            if following {
                scroller.set_scroll_top(scroller.scroll_height());
            }
        }
    });
    let id = task.id.clone();
    let remark = move || {
        let is_listed = page.with_status(|it| it.activity.tasks.iter().any(|task| task.id == id));
        match (error.get(), &*html.read()) {
            (Some(message), _) => Some(notice(Tone::Danger, &message, None)),
            (None, None) => Some(hint("Loading…")),
            _ if !is_listed => Some(hint("It has ended.")),
            (None, Some(html)) => html.is_empty().then(|| hint("There is no output yet.")),
        }
    };
    view! {
        {description(task)}
        <div role="region" aria-label="Output" tabindex="0" node_ref=scroller></div>
        {remark}
    }
    .erased()
}
