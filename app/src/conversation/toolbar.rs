//! The row under the message box.

use atlas_protocol::{Usage, WhenBusy};
use leptos::prelude::*;

use super::{
    attachments,
    composer::{send, submit},
    settings::{self, SettingKind},
    wake, when_busy,
};
use crate::{
    erase::Erase,
    page::Page,
    stop,
    widgets::{Icon, dialog, icon, icon_button, paragraph, popup_button, printable},
};

/// The percentage from which the context is shown as nearly full.
const NEARLY_FULL: u64 = 85;

pub fn view(page: Page) -> AnyView {
    let is_blank = move || !page.has_draft();
    let held = move || page.composer.held.get().map(|_| "true");
    view! {
        <div class="actions">
            {icon_button(Icon::CLIP, "Attach files", attachments::choose)}
            {attachments::picker(page)}
            {page.lazy.view(move |it| (it.agent_settings)(page))}
            <span class="gap"></span>
            {page.lazy.view(move |it| (it.usage)(page))}
            <button
                type="button" class="button quiet now" title="Stop the running turn and send this instead"
                disabled=is_blank hidden=move || is_blank() || !stop::is_busy(page)
                on:click=move |_| send(page, WhenBusy::Interrupt)
            >
                "Send now"
            </button>
            {stop::view(page)}
            {when_busy::view(page)}
            <button
                type="button" class="button primary" disabled=is_blank aria-busy=held
                on:click=move |_| submit(page)
            >
                {icon(Icon::UP)}"Send"
            </button>
        </div>
    }
    .erased()
}

/// The buttons of the agent's settings, which it also fetches.
pub fn settings_view(page: Page) -> AnyView {
    settings::follow(page);
    wake::when_new(page);
    let kinds = [SettingKind::Mode, SettingKind::Model, SettingKind::Other];
    (move || Vec::from(kinds.map(|kind| setting(page, kind)))).erased()
}

fn setting(page: Page, kind: SettingKind) -> Option<AnyView> {
    let settings = page.composer.settings;
    let controls = settings.controls.read();
    let among = kind.among(&controls);
    let first = among.first()?;
    let asked = among.iter().find_map(|setting| settings.asked_for(page, setting));
    let class = if asked.is_some() { "control changing" } else { "control" };
    let (name, content) = if kind == SettingKind::Other {
        (kind.name().into(), icon(Icon::SLIDERS).erased())
    } else {
        let value = asked.as_ref().unwrap_or(&first.value);
        let known = first.values.iter().find(|known| known.value == *value);
        let shown = printable(known.map_or(value, |known| &known.name));
        let name = format!("{}: {shown}", kind.name());
        (name, view! { <span>{shown}</span> }.erased())
    };
    let open = move |anchor| settings::setting_menu(page, &anchor, kind);
    Some(popup_button(class, &name, "dialog", content, open))
}

/// The button that shows how full the agent's context is.
pub fn usage_view(page: Page) -> AnyView {
    (move || page.with_status(|status| status.activity.usage.clone()).map(usage)).erased()
}

fn usage(usage: Usage) -> AnyView {
    let Usage { used, size, cost } = &usage;
    let per_cent = (used.saturating_mul(100) / (*size).max(1)).min(100);
    let cost = cost.as_deref().map(printable);
    let short =
        format!("{per_cent}%{}", cost.iter().map(|cost| format!(" · {cost}")).collect::<String>());
    let name = format!("Context: {short}");
    let content = view! {
        <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
            <circle cx="12" cy="12" r="9" />
            <circle cx="12" cy="12" r="9" pathLength="100" stroke-dasharray=format!("{per_cent} 100") />
        </svg>
        <span>{short}</span>
    };
    let open = move |_| open_usage(usage.clone());
    let class = if per_cent >= NEARLY_FULL { "control usage full" } else { "control usage" };
    popup_button(class, &name, "dialog", content.erased(), open)
}

fn open_usage(Usage { used, size, cost }: Usage) {
    let mut text =
        format!("The agent's context holds {} of {} tokens.", grouped(used), grouped(size));
    text.extend(cost.map(|cost| format!(" This session has cost {cost} so far.")));
    dialog("", "Context", |_| paragraph(&text));
}

fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}
