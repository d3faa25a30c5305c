//! A permission request, and how it was answered.

use atlas_protocol::{Frame, headline, limits::PERMISSION_OPTIONS};

use super::{Answer, Ask, Call, Excerpt, Extent, Form, PermissionChoice};

/// A request that waits for a person.
pub enum Request {
    Permission(Box<Permission>),
    Form(Form),
}

impl Request {
    pub fn is_about(&self, key: &str) -> bool {
        matches!(self, Self::Permission(request) if request.key.as_deref() == Some(key))
    }
}

/// A permission request. It does not follow later updates to its call: what a person approves is
/// what was asked.
pub struct Permission {
    pub key: Option<String>,
    pub call: Call,
    pub choices: Vec<PermissionChoice>,
    /// Its own title, and its reason as Markdown. Either may be empty.
    pub title: String,
    pub reason: String,
    /// The name of the subagent that asks.
    pub asker: Option<String>,
}

/// The answer to a permission request, with the call as it was asked.
#[derive(Clone)]
pub struct Decision {
    /// The state: `allowed`, `rejected`, `answered` or `withdrawn`.
    pub state: &'static str,
    /// The name of the choice.
    pub words: String,
    pub asked: Box<Call>,
}

impl Permission {
    /// The request of a frame. `find` gives the call that has been announced under a key.
    pub fn new<'a>(
        frame: &Frame,
        Ask { about, choices, title, reason, asker }: Ask,
        find: impl FnOnce(&str) -> Option<&'a Call>,
    ) -> Self {
        let key = about.key.clone();
        let known = key.as_deref().and_then(find).cloned();
        let mut call = known.unwrap_or_else(|| Call::new(frame, Extent::Shown));
        call.update(frame, &about);
        if call.title.is_blank() {
            call.title = Excerpt::new(title.trim(), Extent::Shown);
        }
        (call.frames.1, call.decision, call.announced) = (Some(frame.seq), None, false);
        let bounded = |PermissionChoice { id, name, kind }| PermissionChoice {
            id,
            name: headline(&name, 1000),
            kind: headline(&kind, 40),
        };
        let choices = choices.into_iter().take(PERMISSION_OPTIONS).map(bounded).collect();
        Self { key, call, choices, title, reason, asker }
    }

    pub fn decision(&self, answer: &Answer) -> Decision {
        let chosen = answer.choice.as_deref();
        let choice = self.choices.iter().find(|choice| Some(&*choice.id) == chosen);
        let state = match choice.map(|choice| &choice.kind) {
            Some(kind) if kind.starts_with("allow") => "allowed",
            Some(kind) if kind.starts_with("reject") => "rejected",
            _ if chosen.is_some() => "answered",
            _ => "withdrawn",
        };
        let words = choice.map(|choice| &*choice.name).or(chosen).unwrap_or("Request withdrawn");
        Decision { state, words: words.to_owned(), asked: Box::new(self.call.clone()) }
    }
}
