//! What an agent says of its session: modes, options, commands, usage and title.

use std::fmt;

use atlas_protocol::{Controls, Setting, SettingValue, SlashCommand, Usage, one_line};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::items;

const OPTIONS: usize = 64;
/// The most values of one option, and the most commands.
const ITEMS: usize = 5000;
/// The longest id. An item with a longer one is left out, since a part of an id is of no use.
const ID_BYTES: usize = 512;
const LABEL_CHARS: usize = 400;
const TITLE_CHARS: usize = 120;
/// ACP's category, and the id of the setting that stands for a session's `modes`.
const MODE: &str = "mode";
/// The same for its `models`.
const MODEL: &str = "model";

/// The value of one of a session's config options.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OptionChoice {
    pub id: String,
    pub(crate) current_value: Value,
}

/// The modes, options and commands that an agent offers. They can be thousands, so they are stored
/// apart from the supervisor's state.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SessionConfig {
    pub modes: Option<Setting>,
    /// The models of an agent that has no option for them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub models: Option<Setting>,
    pub options: Vec<Setting>,
    pub commands: Vec<SlashCommand>,
}

impl SessionConfig {
    /// The option that is the session's modes under another name.
    pub fn mirror(&self) -> Option<&Setting> {
        let modes = self.modes.as_ref()?;
        let overlaps = |option: &Setting| modes.values.iter().any(|mode| has(option, &mode.value));
        self.options.iter().find(|it| it.id == MODE || it.category == MODE && overlaps(it))
    }

    /// The modes, unless an option stands for them.
    pub fn plain_modes(&self) -> Option<&Setting> {
        self.modes.as_ref().filter(|_| self.mirror().is_none())
    }

    pub fn controls(self) -> Controls {
        let settings = self.plain_modes().cloned().into_iter().chain(self.models);
        Controls { settings: settings.chain(self.options).collect(), commands: self.commands }
    }
}

fn has(setting: &Setting, value: &str) -> bool {
    setting.values.iter().any(|offered| offered.value == value)
}

impl OptionChoice {
    /// The choice of this value, if the setting offers it.
    pub fn of(setting: &Setting, value: &str) -> Option<Self> {
        let current_value = match value.parse::<bool>() {
            Ok(on) if setting.values.is_empty() => on.into(),
            _ => has(setting, value).then(|| value.into())?,
        };
        Some(Self { id: setting.id.clone(), current_value })
    }

    pub fn text(&self) -> String {
        self.current_value.as_str().map_or_else(|| self.current_value.to_string(), Into::into)
    }
}

impl fmt::Display for OptionChoice {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} = {}", self.id, self.current_value)
    }
}

/// A session's config options: what is chosen, and what could be.
#[derive(Debug, Default)]
pub struct ConfigOptions {
    pub chosen: Vec<OptionChoice>,
    pub offered: Vec<Setting>,
    /// The options that have a value, but list none to choose from.
    pub fixed: Vec<Setting>,
}

/// A change in a session's state.
#[derive(Debug)]
pub enum SessionUpdate {
    Mode(String),
    ConfigOptions(ConfigOptions),
    Commands(Vec<SlashCommand>),
    Usage(Usage),
    Title(String),
    /// A new cursor. It has its id if the session can be forked there, after all that it holds.
    Cursor(Option<String>),
}

impl SessionUpdate {
    /// The function that reads an update of this kind, if it is one about the session's state.
    pub(super) fn reader(kind: &str) -> Option<fn(&Value) -> Option<Self>> {
        Some(match kind {
            "current_mode_update" => |update| id(&update["currentModeId"]).map(Self::Mode),
            "config_option_update" => |update| options(update).map(Self::ConfigOptions),
            "available_commands_update" => |update| commands(update).map(Self::Commands),
            "usage_update" => |update| usage(update).map(Self::Usage),
            "session_info_update" => |update| title(update["title"].as_str()?).map(Self::Title),
            "cursor_update" => |update| Some(Self::Cursor(end_cursor(update))),
            _ => return None,
        })
    }
}

/// The facts about a session that a response gives.
pub struct SessionInfo {
    pub id: Option<String>,
    pub mode: Option<String>,
    pub modes: Option<Setting>,
    /// The models, unless an option stands for them.
    pub models: Option<Setting>,
    pub options: Option<ConfigOptions>,
    pub commands: Option<Vec<SlashCommand>>,
}

impl SessionInfo {
    pub(crate) fn read(answer: &Value) -> Self {
        let mode = id(&answer["modes"]["currentModeId"]);
        let modes = setting([MODE, "Mode"], mode.clone(), &answer["modes"]["availableModes"], "id");
        let options = options(answer);
        let is_option = |it: &Setting| it.id == MODEL || it.category == MODEL;
        let has_option = options.iter().any(|options| options.offered.iter().any(is_option));
        let model = id(&answer["models"]["currentModelId"]).filter(|_| !has_option);
        Self {
            id: answer["sessionId"].as_str().map(Into::into),
            mode,
            modes,
            models: setting(
                [MODEL, "Model"],
                model,
                &answer["models"]["availableModels"],
                "modelId",
            ),
            options,
            commands: commands(answer),
        }
    }
}

/// The setting that stands for a list of modes or of models, whose ids are under `key`.
fn setting(
    [id, name]: [&str; 2],
    current: Option<String>,
    list: &Value,
    key: &str,
) -> Option<Setting> {
    let current = current?;
    let values: Vec<_> =
        items(list).iter().filter_map(|it| value(it, key, "")).take(ITEMS).collect();
    let (id, name, category) = (id.into(), name.into(), id.into());
    (!values.is_empty()).then_some(Setting { id, name, category, value: current, values })
}

fn id(id: &Value) -> Option<String> {
    id.as_str().filter(|id| id.len() <= ID_BYTES).map(Into::into)
}

fn label(text: &Value, otherwise: &str) -> String {
    let text = text.as_str().filter(|text| !text.is_empty()).unwrap_or(otherwise);
    if text.len() <= LABEL_CHARS { text.into() } else { text.chars().take(LABEL_CHARS).collect() }
}

fn value(item: &Value, key: &str, group: &str) -> Option<SettingValue> {
    let (value, description) = (id(&item[key])?, label(&item["description"], ""));
    Some(SettingValue {
        name: label(&item["name"], &value),
        value,
        description,
        group: group.into(),
    })
}

fn options(holder: &Value) -> Option<ConfigOptions> {
    let mut options = ConfigOptions::default();
    for option in holder["configOptions"].as_array()?.iter().take(OPTIONS) {
        let current = &option["currentValue"];
        let usable = current.is_boolean() || id(current).is_some();
        let Some(id) = id(&option["configId"]).or(id(&option["id"])).filter(|_| usable) else {
            continue;
        };
        let choice = OptionChoice { id: id.clone(), current_value: current.clone() };
        let values =
            items(&option["options"]).iter().filter(|_| current.is_string()).flat_map(|item| {
                let group = label(&item["name"], "");
                let grouped =
                    items(&item["options"]).iter().filter_map(move |it| value(it, "value", &group));
                value(item, "value", "").into_iter().chain(grouped)
            });
        let values: Vec<_> = values.take(ITEMS).collect();
        let is_offered = current.is_boolean() || !values.is_empty();
        let (name, category) = (label(&option["name"], &id), label(&option["category"], ""));
        let list = if is_offered { &mut options.offered } else { &mut options.fixed };
        list.push(Setting { id, name, category, value: choice.text(), values });
        options.chosen.push(choice);
    }
    Some(options)
}

fn commands(update: &Value) -> Option<Vec<SlashCommand>> {
    let command = |command: &Value| {
        Some(SlashCommand {
            name: id(&command["name"])?.trim_start_matches('/').into(),
            description: label(&command["description"], ""),
            hint: label(&command["input"]["hint"], ""),
        })
    };
    Some(update["availableCommands"].as_array()?.iter().filter_map(command).take(ITEMS).collect())
}

fn end_cursor(update: &Value) -> Option<String> {
    let can_fork = update["capabilities"]["fork"].is_object();
    id(&update["cursorId"]).filter(|_| can_fork && update["anchor"]["position"] == "after")
}

fn usage(update: &Value) -> Option<Usage> {
    let cost = &update["cost"];
    let amount = cost["amount"].as_f64().filter(|amount| (0.0..1e15).contains(amount));
    let cost = amount.zip(cost["currency"].as_str()).map(|(amount, currency)| {
        let (under, amount) =
            if amount > 0.0 && amount < 0.005 { ("<", 0.01) } else { ("", amount) };
        match currency {
            "USD" => format!("{under}${amount:.2}"),
            _ => format!("{under}{amount:.2} {currency:.8}"),
        }
    });
    Some(Usage { used: update["used"].as_u64()?, size: update["size"].as_u64()?, cost })
}

/// A session's title, unless the text is blank.
pub fn title(text: &str) -> Option<String> {
    Some(one_line(text, TITLE_CHARS)).filter(|line| !line.is_empty())
}
