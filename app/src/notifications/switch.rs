//! The switch for this device's notifications, and the button that tests them.

use atlas_protocol::NotificationState;
use leptos::{prelude::*, task::spawn_local};

use super::push::{self, Work};
use crate::{
    api,
    erase::Erase,
    widgets::{Tone, aria, button, notice},
};

#[derive(Clone, Default)]
struct Switch {
    /// What the server knows, which is absent until it has answered.
    state: Option<NotificationState>,
    on: bool,
    busy: bool,
    message: Option<(Tone, String)>,
}

/// Does one thing at a time, and then shows how things stand.
fn act(switch: RwSignal<Switch>, work: impl FnOnce() -> Work) {
    if switch.read_untracked().busy {
        return;
    }
    switch.update(|switch| (switch.busy, switch.message) = (true, None));
    finish(switch, work());
}

fn finish(switch: RwSignal<Switch>, work: Work) {
    spawn_local(async move {
        let (done, state) = (work.await, api::notifications().await);
        let message = match (done, &state) {
            (Err(why), _) => Some((Tone::Danger, why)),
            (_, Err(error)) => Some((Tone::Danger, error.0.message.clone())),
            (Ok(""), _) => None,
            (Ok(words), _) => Some((Tone::Plain, words.into())),
        };
        let (state, own) = (state.ok(), push::endpoint().await);
        let on = own.is_some() && state.as_ref().is_some_and(|state| state.endpoint == own);
        switch.try_set(Switch { state, on, busy: false, message });
    });
}

pub fn view() -> AnyView {
    let switch = RwSignal::new(Switch::default());
    finish(switch, Box::pin(async { Ok("") }));
    let toggle = move |_| {
        let Switch { state: Some(state), on, .. } = switch.get_untracked() else { return };
        act(switch, || if on { Box::pin(push::turn_off()) } else { push::turn_on(state.key) });
    };
    let test = move || {
        let send = async { api::test_notifications().await.map_err(|error| error.0.message) };
        act(switch, || Box::pin(async { send.await.map(|()| "The test was sent.") }));
    };
    let message = move || {
        let obstacle = || push::obstacle().map(|why| (Tone::Warning, why.into()));
        let (tone, text) = switch.read().message.clone().or_else(obstacle)?;
        Some(notice(tone, &text, None))
    };
    let hooks = move || match &switch.read().state {
        Some(state) if !state.webhooks.is_empty() => {
            format!("Your webhooks: {}", state.webhooks.join(", "))
        }
        _ => String::new(),
    };
    let untestable = move || !switch.read().on && hooks().is_empty();
    view! {
        <section class="notifications" aria-label="Notifications">
            <label>
                <span>
                    <strong>"Notify this device"</strong>
                    <small>"When an agent needs your answer or a turn ends, unless you are looking at it."</small>
                </span>
                <button
                    type="button"
                    role="switch"
                    aria-checked=move || aria(switch.read().on)
                    aria-busy=move || aria(switch.read().busy)
                    disabled=move || switch.read().state.is_none() || push::obstacle().is_some()
                    on:click=toggle
                ></button>
            </label>
            <footer hidden=untestable>
                {button("button", "Send a test", test)}
                <small>{hooks}</small>
            </footer>
            {message}
        </section>
    }
    .erased()
}
