//! Drafts: all that has been typed in a conversation and not sent, as texts with names.
//!
//! Each tab has its own copy, which it writes to the browser's storage at each keystroke. [`sync`]
//! exchanges it with the server, and so with other tabs and devices.

pub mod legacy;
mod merge;
pub mod sync;

use atlas_protocol::ConversationId;
use leptos::prelude::*;
pub use merge::merge;
use serde::{Deserialize, Serialize};

use crate::{browser, page::Page};

#[derive(Clone, Copy, Default)]
pub struct Drafts {
    /// The drafts of each conversation that this tab has opened, oldest first.
    opened: RwSignal<Vec<(ConversationId, Vec<Draft>)>>,
    /// This tab's id, which it mints when it first opens any.
    tab: StoredValue<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Draft {
    name: String,
    text: String,
    /// The text that the server had when this tab last heard from it.
    base: String,
    /// The id and the text of a change that the server has not answered yet.
    change: String,
    sent: String,
    /// The tab that stored it.
    tab: String,
}

impl Draft {
    fn is_unsaved(&self) -> bool {
        self.text != self.base || !self.change.is_empty()
    }
}

/// The draft with this name, which is added if there is none.
fn entry<'a>(drafts: &'a mut Vec<Draft>, name: &str) -> &'a mut Draft {
    let index = drafts.iter().position(|draft| draft.name == name).unwrap_or_else(|| {
        drafts.push(Draft { name: name.into(), ..Draft::default() });
        drafts.len() - 1
    });
    &mut drafts[index]
}

fn stored(key: &str) -> Vec<Draft> {
    serde_json::from_str(&browser::stored(key)).unwrap_or_default()
}

/// One draft for each name, with all that any tab has left unsaved.
fn adopt(stored: Vec<Draft>) -> Vec<Draft> {
    let mut own = Vec::new();
    for draft in stored {
        let known = entry(&mut own, &draft.name);
        if !known.is_unsaved() {
            *known = draft;
        } else if draft.is_unsaved() {
            known.text = merge(&known.base, &draft.text, &known.text);
        }
    }
    own
}

impl Page {
    /// A draft of the open conversation.
    pub fn draft(self, name: &str) -> String {
        self.conversation().map(|open| self.draft_in(open, name)).unwrap_or_default()
    }

    pub fn draft_in(self, conversation: ConversationId, name: &str) -> String {
        let opened = self.drafts.opened.read();
        let mut drafts = opened.iter().filter(|it| it.0 == conversation).flat_map(|it| &it.1);
        drafts.find(|draft| draft.name == name).map(|draft| draft.text.clone()).unwrap_or_default()
    }

    /// The open conversation's drafts whose names start with `prefix`: the rest of each name, and
    /// the text.
    pub fn drafts_under(self, prefix: &str) -> Vec<(String, String)> {
        let (open, opened) = (self.conversation(), self.drafts.opened.read());
        let drafts = opened.iter().filter(|it| Some(it.0) == open).flat_map(|it| &it.1);
        let drafts = drafts.filter(|draft| !draft.text.is_empty());
        drafts
            .filter_map(|it| Some((it.name.strip_prefix(prefix)?.into(), it.text.clone())))
            .collect()
    }

    pub fn set_draft(self, conversation: ConversationId, name: &str, text: &str) {
        self.change_drafts(conversation, &mut |drafts| entry(drafts, name).text = text.into());
    }

    /// Empties the drafts whose names start with `prefix`.
    pub fn clear_drafts(self, conversation: ConversationId, prefix: &str) {
        self.change_drafts(conversation, &mut |drafts| {
            let named = drafts.iter_mut().filter(|draft| draft.name.starts_with(prefix));
            named.for_each(|draft| draft.text.clear());
        });
    }

    /// Takes up what earlier pages in this browser have left for a conversation.
    pub fn open_drafts(self, conversation: ConversationId) {
        self.change_drafts(conversation, &mut |_| {});
    }

    /// Drops this browser's copy of a deleted conversation's drafts.
    pub fn forget_drafts(self, conversation: ConversationId) {
        self.drafts.opened.write().retain(|it| it.0 != conversation);
        browser::store(&self.drafts_key(conversation), "");
        self.lazy.if_loaded(|it| (it.forget_old_drafts)(conversation));
    }

    fn drafts_prefix(self) -> String {
        format!("atlas.drafts.{}.", self.user.get_value())
    }

    fn drafts_key(self, conversation: ConversationId) -> String {
        format!("{}{conversation}", self.drafts_prefix())
    }

    /// Changes the drafts, and stores them beside those that other tabs have not saved yet.
    fn change_drafts(self, conversation: ConversationId, change: &mut dyn FnMut(&mut Vec<Draft>)) {
        let (mut tab, mut opened) = (self.drafts.tab.write_value(), self.drafts.opened.write());
        if tab.is_empty() {
            *tab = browser::random_id().to_string();
        }
        let key = self.drafts_key(conversation);
        let mut all = stored(&key);
        let index = opened.iter().position(|it| it.0 == conversation).unwrap_or_else(|| {
            opened.push((conversation, adopt(std::mem::take(&mut all))));
            opened.len() - 1
        });
        let own = &mut opened[index].1;
        change(own);
        own.retain(|draft| !draft.text.is_empty() || draft.is_unsaved());
        all.retain(|draft| draft.tab != *tab && draft.is_unsaved());
        all.extend(own.iter().map(|draft| Draft { tab: tab.clone(), ..draft.clone() }));
        let text = serde_json::to_string(&all).expect("drafts are plain data");
        browser::store(&key, if all.is_empty() { "" } else { &text });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_page_takes_up_what_every_tab_left_unsaved() {
        let draft = |text: &str| Draft {
            name: "message".into(),
            text: text.into(),
            base: "saved".into(),
            ..Draft::default()
        };
        let texts = |stored: &[&str]| -> Vec<_> {
            let adopted = adopt(stored.iter().map(|text| draft(text)).collect());
            adopted.into_iter().map(|draft| draft.text).collect()
        };
        assert_eq!(texts(&["one", "saved"]), ["one"]);
        assert_eq!(texts(&["", "saved"]), [""]);
        assert_eq!(texts(&["one", "two"]), ["one\ntwo"]);
    }
}
