//! Something that a person can do: a line in the palette or in a menu, and perhaps a shortcut.

use std::sync::Arc;

use leptos::prelude::*;

use super::keys;
use crate::controls::printable;

#[derive(Clone)]
pub struct Command {
    pub label: String,
    /// Shown dimly after the label.
    pub detail: String,
    /// The heading that it stands under, or empty.
    pub group: String,
    /// What is pressed along with Ctrl, or ⌘ on Apple's devices, such as `K` or `Shift+O`.
    pub keys: Option<&'static str>,
    /// Set for one of several choices.
    pub checked: Option<bool>,
    danger: bool,
    action: Arc<dyn Fn() + Send + Sync>,
}

impl Command {
    pub fn new(label: &str, action: impl Fn() + Send + Sync + 'static) -> Self {
        Self::of(label, Arc::new(action))
    }

    // Not generic, so that the WebAssembly holds one copy for all commands.
    fn of(label: &str, action: Arc<dyn Fn() + Send + Sync>) -> Self {
        let (label, detail, group) = (label.into(), String::new(), String::new());
        Self { label, detail, group, keys: None, checked: None, danger: false, action }
    }

    pub fn detail(self, detail: &str) -> Self {
        Self { detail: detail.into(), ..self }
    }

    pub fn group(self, group: &str) -> Self {
        Self { group: group.into(), ..self }
    }

    pub fn keys(self, keys: &'static str) -> Self {
        Self { keys: Some(keys), ..self }
    }

    pub fn checked(self, checked: bool) -> Self {
        Self { checked: Some(checked), ..self }
    }

    pub fn danger(self) -> Self {
        Self { danger: true, ..self }
    }

    pub fn run(&self) {
        (self.action)();
    }

    pub fn class(&self) -> &'static str {
        match self.checked {
            _ if self.danger => "item danger",
            Some(true) => "item checked",
            _ => "item",
        }
    }

    pub fn face(&self) -> AnyView {
        view! {
            <span>{printable(&self.label)}</span>
            <small>{printable(&self.detail)}</small>
            <kbd aria-hidden="true">{self.keys.map(keys::spelled).unwrap_or_default()}</kbd>
        }
        .into_any()
    }
}
