//! The agent's modes, models and other settings: what they are, and changing them.

use atlas_protocol::{Controls, ConversationId, Setting};
use leptos::{prelude::*, task::spawn_local};

use web_sys::Element;

use super::composer;
use crate::{
    api,
    latest::{Latest, Ticket},
    page::Page,
    palette, retry,
    widgets::{Command, menu},
};

/// The most choices in a menu. A longer list gets a field that narrows it.
const MENU_ITEMS: usize = 12;

#[derive(Clone, Copy, Default)]
pub struct Settings {
    /// The open conversation's controls.
    pub controls: RwSignal<Controls>,
    requests: Latest,
    /// The request that `controls` came from. The answer to an earlier one is out of date.
    shown: StoredValue<Ticket>,
    /// The changes that an agent has neither taken nor refused yet.
    changes: RwSignal<Vec<PendingChange>>,
}

#[derive(Clone, PartialEq, Eq)]
struct PendingChange {
    conversation: ConversationId,
    setting: String,
    value: String,
}

/// Which button a setting stands behind.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SettingKind {
    Mode,
    Model,
    Other,
}

impl SettingKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Mode => "Mode",
            Self::Model => "Model",
            Self::Other => "Agent settings",
        }
    }

    /// The settings of this kind. Of several in one category, the first is the main one.
    pub fn among(self, controls: &Controls) -> Vec<&Setting> {
        let all = || controls.settings.iter();
        let first = |category| all().find(|s| s.category == category && !s.values.is_empty());
        let (mode, model) = (first("mode"), first("model"));
        let kind = |setting: &Setting| match Some(&setting.id) {
            id if id == mode.map(|mode| &mode.id) => Self::Mode,
            id if id == model.map(|model| &model.id) => Self::Model,
            _ => Self::Other,
        };
        all().filter(|setting| kind(setting) == self).collect()
    }

    fn choices(self, page: Page) -> Vec<Command> {
        let mut choices = Vec::new();
        for setting in self.among(&page.composer.settings.controls.read()) {
            let choice = |label: &str, value: &str| {
                let (setting, value) = (setting.id.clone(), value.to_owned());
                Command::new(label, move || change(page, setting.clone(), value.clone()))
            };
            if setting.values.is_empty() {
                let (now, next) =
                    if setting.value == "true" { ("On", "false") } else { ("Off", "true") };
                choices.push(choice(&setting.name, next).detail(now));
            }
            for value in &setting.values {
                let group = if self == Self::Other { &setting.name } else { &value.group };
                let one = choice(&value.name, &value.value).detail(&value.description);
                choices.push(one.group(group).checked(value.value == setting.value));
            }
        }
        choices
    }
}

impl Settings {
    pub fn is_changing(self, page: Page) -> bool {
        self.changes.read().iter().any(|change| Some(change.conversation) == page.conversation())
    }

    /// The value that was last asked for, until the agent has answered.
    pub fn asked_for(self, page: Page, setting: &Setting) -> Option<String> {
        let changes = self.changes.read();
        let last = changes
            .iter()
            .rfind(|c| Some(c.conversation) == page.conversation() && c.setting == setting.id);
        last.map(|change| change.value.clone())
    }

    async fn load(self, conversation: ConversationId, ticket: Ticket) {
        let fetch = async || match self.is_newer(ticket) {
            true => api::controls(conversation).await.map(Some),
            false => Ok(None),
        };
        if let Ok(Some(controls)) = retry::while_unavailable(retry::PAUSE, fetch).await {
            self.show(controls, ticket);
        }
    }

    fn is_newer(self, ticket: Ticket) -> bool {
        self.shown.try_get_value().is_some_and(|shown| ticket > shown)
    }

    /// Shows an answer, even if a later request is on its way: a change stops being shown as
    /// pending once its own request has ended.
    fn show(self, controls: Controls, ticket: Ticket) {
        if self.is_newer(ticket) {
            self.shown.set_value(ticket);
            self.controls.set(controls);
        }
    }
}

/// Fetches the controls whenever the feed says that they have changed.
pub fn follow(page: Page) {
    let settings = page.composer.settings;
    Effect::new(move |before: Option<(_, _)>| {
        let now = (page.conversation(), page.with_status(|status| status.activity.controls));
        if before == Some(now) {
            return now;
        }
        if now.1.is_none() || before.is_none_or(|(conversation, _)| conversation != now.0) {
            settings.show(Controls::default(), settings.requests.begin());
        }
        if let (Some(conversation), Some(_)) = now {
            spawn_local(settings.load(conversation, settings.requests.begin()));
        }
        now
    });
}

fn change(page: Page, setting: String, value: String) {
    let settings = page.composer.settings;
    page.spawn_conversation_request(|conversation| {
        let change = PendingChange { conversation, setting: setting.clone(), value: value.clone() };
        settings.changes.write().push(change.clone());
        async move {
            let answer = api::configure(conversation, setting, value).await;
            if answer.is_ok() && page.is_open(conversation) {
                // So that the old value does not show again until the feed has caught up.
                settings.load(conversation, settings.requests.begin()).await;
            }
            settings.changes.write().retain(|other| *other != change);
            if page.is_open(conversation) {
                composer::send_held(page, answer.is_ok());
            }
            answer
        }
    });
}

pub fn setting_menu(page: Page, anchor: &Element, kind: SettingKind) {
    match untrack(|| kind.choices(page)) {
        choices if choices.len() <= MENU_ITEMS => menu(anchor, kind.name(), choices),
        choices => palette::pick(kind.name(), choices),
    }
}

pub fn commands(page: Page) -> Vec<Command> {
    let mut commands = Vec::new();
    for kind in [SettingKind::Mode, SettingKind::Model, SettingKind::Other] {
        let choices = kind.choices(page);
        if kind == SettingKind::Model && !choices.is_empty() {
            let pick = move || palette::pick(kind.name(), untrack(|| kind.choices(page)));
            commands.push(Command::new("Choose a model", pick).group(kind.name()).keys("Shift+M"));
        }
        // Hundreds of models would bury all else.
        if kind != SettingKind::Model || choices.len() <= MENU_ITEMS * 2 {
            commands.extend(choices.into_iter().map(|choice| match kind {
                SettingKind::Other if !choice.group.is_empty() => choice,
                // A mode may let the agent act without asking.
                SettingKind::Mode => {
                    let name = choice.label.split(' ').next().unwrap_or_default().to_owned();
                    choice.group(kind.name()).guarded_by(&name)
                }
                _ => choice.group(kind.name()),
            }));
        }
    }
    commands
}
