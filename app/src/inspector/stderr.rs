//! The inspector's view of what the agent wrote to its stderr.

use std::time::Duration;

use atlas_protocol::{ConversationId, Html};
use leptos::{html::Pre, prelude::*, task::spawn_local};

use super::follow_every_frame;
use crate::{
    api::{self, ApiError},
    browser,
    erase::Erase,
    page::Page,
    widgets::{Tone, button, notice},
};

const PACE: Duration = Duration::from_secs(1);

/// The Stderr tab. Stderr is not in the log, so it is read again whenever the log grows, and on
/// request.
pub fn view(page: Page, conversation: ConversationId) -> AnyView {
    follow_every_frame(page);
    let output = NodeRef::<Pre>::new();
    let (stale, busy) = (RwSignal::new(true), RwSignal::new(false));
    let answer = RwSignal::new(None::<Result<Html, ApiError>>);
    Effect::new(move || {
        page.feed.log_end.track();
        stale.set(true);
    });
    page.on_recovery(move || stale.set(true));
    Effect::new(move || {
        if stale.get() && !busy.get() && page.screen.visible.get() {
            stale.set(false);
            busy.set(true);
            spawn_local(async move {
                answer.try_set(Some(api::stderr(conversation).await.map(|it| it.html)));
                browser::sleep(PACE).await;
                busy.try_set(false);
            });
        }
    });
    let html = Memo::new(move |_| answer.get().and_then(Result::ok).unwrap_or_default());
    Effect::new(move || {
        if let Some(output) = output.get() {
            let following = browser::is_at_end(&output);
            output.set_inner_html(&html.read());
            if following {
                output.set_scroll_top(output.scroll_height());
            }
        }
    });
    let remark = move || match answer.get() {
        None => notice(Tone::Plain, "Loading…", None),
        Some(Err(error)) => notice(Tone::Danger, &error.0.message, None),
        Some(Ok(html)) if html.is_empty() => {
            notice(Tone::Plain, "The agent has written nothing to stderr.", None)
        }
        Some(Ok(_)) => ().erased(),
    };
    view! {
        <div class="tools">
            <p class="hint">"The end of the latest run's stderr"</p>
            {button("button", "Refresh", move || stale.set(true))}
        </div>
        {remark}
        <pre class="terminal-text" tabindex="0" node_ref=output></pre>
    }
    .erased()
}
