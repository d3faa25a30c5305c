//! Shows that a silent turn is alive, and for how long it has run.

use std::time::Duration;

use atlas_protocol::{AgentState, duration_words};
use leptos::prelude::*;

use crate::{
    browser::{self, report},
    erase::Erase,
    page::Page,
    stop,
};

pub fn view(page: Page) -> AnyView {
    let (transcript, elapsed) = (page.transcript, RwSignal::new(String::new()));
    Effect::new(move || {
        let Some(began) = transcript.pins.read().began else { return elapsed.set(String::new()) };
        let tick = move || elapsed.set(duration_words((browser::now() - began) / 1000));
        tick();
        if let Some(timer) = report(set_interval_with_handle(tick, Duration::from_secs(1))) {
            on_cleanup(move || timer.clear());
        }
    });
    let line = move || {
        let words = doing(page)?;
        let elapsed = move || elapsed.get();
        Some(view! { <p class="progress"><span>{words}</span><span>{elapsed}</span></p> })
    };
    line.erased()
}

fn doing(page: Page) -> Option<String> {
    let is_hidden = page.transcript.pins.read().request.is_some() || page.transcript.newer.get();
    page.with_status(|status| {
        status.running().filter(|_| stop::is_busy(page) && !status.host_away && !is_hidden)?;
        match status.activity.agent {
            AgentState::WaitingForRoom => None,
            AgentState::Ready => Some("Working…".into()),
            AgentState::Asleep | AgentState::Starting => {
                Some(format!("Starting {}…", status.agent))
            }
        }
    })
}
