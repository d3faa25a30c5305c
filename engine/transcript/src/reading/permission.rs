//! A permission request, and how it was answered.

use atlas_protocol::{Frame, limits::PERMISSION_OPTIONS};
use serde_json::Value;

use super::{
    Call, Change, Extent, Form, call_id, headline,
    json::{items, text},
};

/// What waits for a person.
pub enum Request {
    Permission(Box<Permission>),
    Form(Form),
}

impl Request {
    pub fn is_about(&self, key: &str) -> bool {
        matches!(self, Self::Permission(request) if request.key.as_deref() == Some(key))
    }
}

pub struct Choice {
    pub id: String,
    pub name: String,
    pub kind: String,
}

impl Choice {
    pub(super) fn read_all(options: &Value) -> Vec<Self> {
        let choice = |option: &Value| {
            let id = option["optionId"].as_str()?;
            let name = headline(option["name"].as_str().unwrap_or(id), 1000);
            Some(Self { id: id.to_owned(), name, kind: headline(text(&option["kind"]), 40) })
        };
        items(options).iter().filter_map(choice).take(PERMISSION_OPTIONS).collect()
    }
}

/// It does not follow later updates to its call: what a person approves is what was asked.
pub struct Permission {
    pub key: Option<String>,
    pub call: Call,
    pub choices: Vec<Choice>,
}

#[derive(Clone)]
pub struct Verdict {
    /// `allowed`, `rejected`, `answered` or `withdrawn`.
    pub state: &'static str,
    /// The name of the choice.
    pub words: String,
    pub asked: Box<Call>,
}

impl Permission {
    /// `find` gives what has been announced under a key.
    pub fn new<'a>(
        frame: &Frame,
        about: &Change,
        choices: Vec<Choice>,
        find: impl FnOnce(&str) -> Option<&'a Call>,
    ) -> Self {
        let key = call_id(&about.fields);
        let known = key.as_deref().and_then(find).cloned();
        let mut call = known.unwrap_or_else(|| Call::new(frame, Extent::Shown));
        call.update(frame, about);
        (call.frames.1, call.verdict, call.announced) = (Some(frame.seq), None, false);
        Self { key, call, choices }
    }

    /// `result` is Atlas's answer to the agent, and null if there was none.
    pub fn verdict(&self, result: &Value) -> Verdict {
        let chosen = result["outcome"]["optionId"].as_str();
        let choice = self.choices.iter().find(|choice| Some(&*choice.id) == chosen);
        let state = match choice.map(|choice| &choice.kind) {
            Some(kind) if kind.starts_with("allow") => "allowed",
            Some(kind) if kind.starts_with("reject") => "rejected",
            _ if chosen.is_some() => "answered",
            _ => "withdrawn",
        };
        let words = choice.map(|choice| &*choice.name).or(chosen).unwrap_or("Request withdrawn");
        Verdict { state, words: words.to_owned(), asked: Box::new(self.call.clone()) }
    }
}
