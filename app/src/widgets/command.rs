//! Something that a person can do: a line in the palette or in a menu, and perhaps a shortcut.

use std::sync::Arc;

use leptos::prelude::*;

use super::printable;
use crate::{browser, erase::Erase};

#[derive(Clone)]
pub struct Command {
    pub label: String,
    /// The dim text after the label.
    pub detail: String,
    /// The heading that it stands under, or empty.
    pub group: String,
    /// What is pressed along with Ctrl, or ⌘ on Apple's devices, such as `K` or `Shift+O`.
    pub keys: Option<&'static str>,
    /// Whether it is the chosen one, if it is one of several choices.
    pub checked: Option<bool>,
    danger: bool,
    /// What must be typed in the palette, in lower case, before it is selected unasked.
    guard: String,
    /// Text that stands for the label, in pieces of which every second is marked.
    snippet: Vec<String>,
    action: Arc<dyn Fn() + Send + Sync>,
}

impl Command {
    pub fn new(label: &str, action: impl Fn() + Send + Sync + 'static) -> Self {
        Self {
            label: label.into(),
            detail: String::new(),
            group: String::new(),
            keys: None,
            checked: None,
            danger: false,
            guard: String::new(),
            snippet: Vec::new(),
            action: Arc::new(action),
        }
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

    /// Marks it as harmful if run by mistake. In the palette, Enter then passes it over until
    /// `words` have been typed, or the arrow keys have chosen it.
    pub fn guarded_by(self, words: &str) -> Self {
        Self { guard: words.to_lowercase(), ..self }
    }

    /// Whether a query that matches it is enough to select it.
    pub fn is_meant_by(&self, query: &str) -> bool {
        query.to_lowercase().contains(&self.guard)
    }

    /// Whether the two read the same.
    pub fn looks_like(&self, other: &Self) -> bool {
        (&self.label, &self.detail, &self.group, &self.snippet)
            == (&other.label, &other.detail, &other.group, &other.snippet)
    }

    pub fn snippet(self, snippet: Vec<String>) -> Self {
        Self { snippet, ..self }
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

    pub fn label_view(&self) -> AnyView {
        let piece = |(index, text): (usize, String)| match index % 2 {
            0 => text.erased(),
            _ => view! { <mark>{text}</mark> }.erased(),
        };
        let pieces: Vec<_> = self.snippet.iter().cloned().enumerate().map(piece).collect();
        view! {
            <span class=if self.snippet.is_empty() { "" } else { "snippet" }>{printable(&self.label)}{pieces}</span>
            <small>{printable(&self.detail)}</small>
            <kbd aria-hidden="true">{self.keys.map(shortcut_label).unwrap_or_default()}</kbd>
        }
        .erased()
    }
}

/// A shortcut as this device writes it.
pub fn shortcut_label(keys: &str) -> String {
    match (browser::is_apple(), keys.strip_prefix("Shift+")) {
        (true, Some(key)) => format!("⇧⌘{key}"),
        (true, None) => format!("⌘{keys}"),
        (false, _) => format!("Ctrl+{keys}"),
    }
}
