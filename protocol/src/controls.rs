//! What an agent lets a person set and invoke, and what its session has used.

use serde::{Deserialize, Serialize};

/// An agent's settings and commands as it last gave them, so they are known while it sleeps.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Controls {
    /// The settings, in the agent's order. Its modes are one of them, however it offers those.
    pub settings: Vec<Setting>,
    pub commands: Vec<SlashCommand>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setting {
    pub id: String,
    pub name: String,
    /// ACP's category, such as `mode`, `model` or `thought_level`, or empty.
    pub category: String,
    /// The chosen value. That of a switch is `true` or `false`.
    pub value: String,
    /// The values to choose from, or empty for a switch.
    pub values: Vec<SettingValue>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SettingValue {
    pub value: String,
    pub name: String,
    pub description: String,
    /// The heading that it stands under, or empty.
    pub group: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SlashCommand {
    /// The name, without the slash.
    pub name: String,
    pub description: String,
    /// What to type after it, or empty.
    pub hint: String,
}

/// What a prompt may hold besides text and links.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Accepts {
    pub images: bool,
    pub audio: bool,
    pub embedded: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// Tokens in the context, and how many it can hold.
    pub used: u64,
    pub size: u64,
    /// The cost of the session so far, ready to show, such as `$0.42`.
    pub cost: Option<String>,
}
