//! What Send does during a turn: queue or steer, by the habit that this browser keeps.

use atlas_protocol::{WhenBusy, command_name};
use leptos::prelude::*;
use web_sys::Element;

use super::{composer, draft::MESSAGE};
use crate::{
    browser,
    erase::Erase,
    page::Page,
    stop,
    widgets::{self, Command, popup_button},
};

const KEY: &str = "atlas.when_busy";
const TITLE: &str = "During a turn";

pub fn load_habit(page: Page) {
    page.composer.prefers_steering.set(browser::stored(KEY) == "steer");
}

/// What a press of Send or Enter would do with the draft now.
pub fn chosen(page: Page) -> WhenBusy {
    let steers = page.composer.prefers_steering.get()
        && page.with_status(|it| it.activity.steers && it.running().is_some() && !it.stopping)
        && command_name(&page.draft(MESSAGE)).is_none();
    if steers { WhenBusy::Steer } else { WhenBusy::Queue }
}

/// The button that stands before Send during a turn. It names what Send does, and offers the rest.
pub fn view(page: Page) -> impl IntoView {
    move || {
        let (label, name) = match chosen(page) {
            _ if !stop::is_busy(page) => return None,
            WhenBusy::Steer => ("Steer", "During a turn: Steer"),
            _ => ("Queue", "During a turn: Queue"),
        };
        let open = move |anchor| page.lazy.run(move |it| (it.when_busy_menu)(page, &anchor));
        Some(popup_button("button when-busy", name, "menu", label.to_owned().erased(), open))
    }
}

/// The habits to choose from. An agent that cannot be steered has only one.
pub fn habits(page: Page) -> Vec<Command> {
    let can_steer = page.with_status(|status| status.activity.steers);
    let current = can_steer && page.composer.prefers_steering.get();
    let habit = |label, detail, steers: bool| {
        let choose = move || {
            // The habit is for every agent, and one that offers no choice must not undo it.
            if can_steer {
                browser::store(KEY, if steers { "steer" } else { "" });
                page.composer.prefers_steering.set(steers);
            }
            composer::focus_unless_touch();
        };
        Command::new(label, choose).detail(detail).group(TITLE).checked(steers == current)
    };
    let queue = habit("Queue", "Send waits for the turn's end", false);
    let steer = can_steer.then(|| habit("Steer", "Send adds to the running turn", true));
    [queue].into_iter().chain(steer).collect()
}

pub fn send_now(page: Page) -> Option<Command> {
    let send = move || composer::send(page, WhenBusy::Interrupt);
    let command = Command::new("Send now", send).detail("Stops the turn first").keys("Shift+Enter");
    page.has_draft().then_some(command.guarded_by("send now"))
}

pub fn menu(page: Page, anchor: &Element) {
    let commands = untrack(|| {
        let send_now = send_now(page).map(|command| command.group("This message"));
        habits(page).into_iter().chain(send_now).collect()
    });
    widgets::menu(anchor, TITLE, commands);
}
