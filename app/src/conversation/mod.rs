//! An open conversation: the transcript, over a dock with notices, the queue and the message box.

mod attachments;
mod chips;
mod completion;
mod composer;
mod draft;
mod history;
pub mod notices;
mod panel;
pub mod queue;
mod queue_edit;
mod sending;
mod settings;
pub mod slot_holders;
pub mod suggestions;
mod task_output;
pub mod tasks;
pub mod toolbar;
pub mod upload;
pub mod wake;
pub mod when_busy;

use atlas_protocol::{ConversationId, Html, WhenBusy};
use leptos::prelude::*;

use crate::{erase::Erase, page::Page, stop, transcript, widgets::Command};

/// What belongs to the message box besides its drafts.
#[derive(Clone, Copy, Default)]
pub struct Composer {
    /// The uploads of every conversation, since they go on after a switch.
    uploads: RwSignal<Vec<attachments::Upload>>,
    history: StoredValue<history::History>,
    settings: settings::Settings,
    suggestions: suggestions::Suggestions,
    /// The conversation whose agent has been asked to start.
    woken: StoredValue<Option<ConversationId>>,
    /// A press of Send that waits for a setting.
    held: RwSignal<Option<WhenBusy>>,
    /// Whether the person's habit is to steer a running turn, rather than queue behind it.
    prefers_steering: RwSignal<bool>,
}

pub fn view(page: Page, entries: Html) -> AnyView {
    page.composer.woken.set_value(None);
    let dragging = RwSignal::new(false);
    view! {
        <div
            class=move || if dragging.get() { "conversation dragging" } else { "conversation" }
            on:dragover=move |drag| dragging.set(attachments::take_drag(&drag))
            on:dragleave=move |_| dragging.set(false)
            on:drop=move |drag| {
                dragging.set(false);
                attachments::dropped(page, &drag);
            }
        >
            {transcript::view(page, entries)}
            {dock(page)}
        </div>
    }
    .erased()
}

fn dock(page: Page) -> AnyView {
    view! {
        <div class="dock">
            <div class="tray">
                <div>
                    {page.lazy.view(move |it| (it.tasks)(page))}
                    {page.lazy.view(move |it| (it.queue)(page))}
                    {move || sending::view(page)}
                    {notices::view(page)}
                    {page.lazy.view(move |it| (it.slot_holders)(page))}
                    {move || stop::outcome(page)}
                    {page.error_notice()}
                </div>
            </div>
            {composer::view(page)}
        </div>
    }
    .erased()
}

/// The message box's commands, for the palette and its shortcuts.
pub fn commands(page: Page) -> Vec<Command> {
    if page.conversation().is_none() {
        return Vec::new();
    }
    let mut commands = vec![
        Command::new("Write a message", composer::focus).keys("E"),
        Command::new("Attach files", attachments::choose).keys("U"),
    ];
    if stop::is_busy(page) {
        let stop = Command::new("Stop", move || stop::press(page));
        commands.push(stop.keys(stop::SHORTCUT).guarded_by("stop"));
        commands.extend(when_busy::send_now(page));
    }
    let mut commands: Vec<_> = commands.into_iter().map(|c| c.group("Message")).collect();
    if page.with_status(|status| status.activity.steers) {
        commands.extend(when_busy::habits(page));
    }
    commands.extend(settings::commands(page));
    commands
}
