//! Exchanges this tab's drafts with the server, one request at a time for each conversation.

use std::{collections::HashMap, mem::take, time::Duration};

use atlas_protocol::{ConversationId, DraftChange, ErrorKind, SavedDrafts};
use futures::channel::oneshot;
use leptos::{prelude::*, task::spawn_local};

use super::{Draft, entry, legacy, merge, stored};
use crate::{api, browser, page::Page, retry};

/// The time for which keystrokes are gathered into one change.
const GATHER: Duration = Duration::from_millis(700);
/// The pause after a refusal that may pass, such as that of a full disk.
const AFTER_REFUSAL: Duration = Duration::from_secs(30);

/// How the exchange of one conversation's drafts stands.
#[derive(Default)]
struct Exchange {
    is_running: bool,
    /// The revision of the last reply.
    revision: Option<u64>,
    /// The revision that the feed has named since the last request.
    announced: Option<u64>,
    /// The size of the smallest change that was refused as too large.
    too_large: Option<usize>,
    /// Ends the gathering when it is dropped.
    gathering: Option<oneshot::Sender<()>>,
}

#[derive(Clone, Copy)]
struct Exchanges {
    page: Page,
    all: StoredValue<HashMap<ConversationId, Exchange>>,
}

pub fn follow(page: Page) {
    let exchanges = Exchanges { page, all: StoredValue::default() };
    for key in browser::stored_keys() {
        let conversation = key.strip_prefix(&page.drafts_prefix()).and_then(|id| id.parse().ok());
        let Some(left) = conversation else { continue };
        if stored(&key).iter().any(Draft::is_unsaved) {
            page.open_drafts(left);
        } else if !page.is_open(left) && page.row(left).is_none() {
            // Another device may have deleted it. If not, the server has these drafts.
            browser::store(&key, "");
        }
    }
    let announced =
        Memo::new(move |_| page.conversation().zip(page.with_status(|status| Some(status.drafts))));
    Effect::new(move || {
        if let Some((conversation, revision)) = announced.get() {
            untrack(|| legacy::adopt(page, conversation));
            exchanges.with(conversation, |exchange| exchange.announced = Some(revision));
            exchanges.start(conversation);
        }
    });
    Effect::new(move || {
        page.screen.visible.track();
        let opened: Vec<_> = page.drafts.opened.read().iter().map(|it| it.0).collect();
        let unsaved = opened.into_iter().filter(|it| exchanges.any_due(*it, |_| true));
        unsaved.for_each(|conversation| exchanges.start(conversation));
    });
}

fn size(draft: &Draft) -> usize {
    draft.base.len() + draft.text.len()
}

fn is_due(draft: &Draft, too_large: Option<usize>) -> bool {
    draft.is_unsaved() && too_large.is_none_or(|limit| size(draft) < limit)
}

impl Exchanges {
    fn with<T>(self, conversation: ConversationId, change: impl FnOnce(&mut Exchange) -> T) -> T {
        change(self.all.write_value().entry(conversation).or_default())
    }

    /// Whether such a draft waits to be saved.
    fn any_due(self, conversation: ConversationId, which: fn(&Draft) -> bool) -> bool {
        let too_large = self.with(conversation, |exchange| exchange.too_large);
        let opened = self.page.drafts.opened.read_untracked();
        let mut drafts = opened.iter().filter(|it| it.0 == conversation).flat_map(|it| &it.1);
        drafts.any(|draft| is_due(draft, too_large) && which(draft))
    }

    /// Whether a change must not wait: the page may be about to close, or other devices would go on
    /// showing what has just been sent.
    fn is_urgent(self, conversation: ConversationId) -> bool {
        document().hidden() || self.any_due(conversation, |draft| draft.text.is_empty())
    }

    fn start(self, conversation: ConversationId) {
        if self.is_urgent(conversation) {
            self.with(conversation, |exchange| exchange.gathering = None);
        }
        if !self.with(conversation, |exchange| std::mem::replace(&mut exchange.is_running, true)) {
            spawn_local(async move {
                while self.step(conversation).await {}
                self.with(conversation, |exchange| exchange.is_running = false);
            });
        }
    }

    /// Makes one exchange, and says whether there was anything to do.
    async fn step(self, conversation: ConversationId) -> bool {
        if self.any_due(conversation, |_| true) && !self.is_urgent(conversation) {
            let (gathering, ended) = oneshot::channel();
            self.with(conversation, |exchange| exchange.gathering = Some(gathering));
            browser::within(GATHER, ended).await;
        }
        let changes = self.changes(conversation);
        let (known, announced) = self.with(conversation, |it| (it.revision, it.announced.take()));
        if changes.is_empty() && (announced.is_none() || announced == known) {
            return false;
        }
        let request = async || match &changes[..] {
            [] if announced == Some(0) && known.is_none() => Ok(SavedDrafts::default()),
            [] => retry::in_time(api::drafts(conversation)).await,
            _ => {
                let writer = self.page.drafts.tab.get_value();
                retry::in_time(api::save_drafts(conversation, writer, changes.clone())).await
            }
        };
        match retry::while_unavailable(retry::PAUSE, request).await {
            Ok(saved) => self.receive(conversation, &saved),
            Err(refusal) => {
                self.with(conversation, |it| it.announced = it.announced.or(announced));
                match refusal.0.kind {
                    ErrorKind::NotFound => {
                        self.page.forget_drafts(conversation);
                        return false;
                    }
                    ErrorKind::TooLarge if !changes.is_empty() => {
                        self.leave_out_largest(conversation, &changes);
                    }
                    _ => browser::sleep(AFTER_REFUSAL).await,
                }
            }
        }
        true
    }

    /// Changes the drafts, unless their conversation has been forgotten meanwhile.
    fn change(self, conversation: ConversationId, change: &mut dyn FnMut(&mut Vec<Draft>)) {
        if self.page.drafts.opened.read_untracked().iter().any(|it| it.0 == conversation) {
            self.page.change_drafts(conversation, change);
        }
    }

    /// The changes to send. One that has had no answer is sent again as it was.
    fn changes(self, conversation: ConversationId) -> Vec<DraftChange> {
        let (mut changes, too_large) = (Vec::new(), self.with(conversation, |it| it.too_large));
        if self.any_due(conversation, |_| true) {
            self.change(conversation, &mut |drafts| {
                for draft in drafts.iter_mut().filter(|draft| is_due(draft, too_large)) {
                    if draft.change.is_empty() {
                        draft.change = browser::random_id().to_string();
                        draft.sent = draft.text.clone();
                    }
                    let Draft { change, name, base, sent, .. } = draft.clone();
                    changes.push(DraftChange { id: change, name, base, text: sent });
                }
            });
        }
        changes
    }

    fn receive(self, conversation: ConversationId, saved: &SavedDrafts) {
        self.with(conversation, |exchange| exchange.revision = Some(saved.revision));
        let mut is_joined = false;
        self.change(conversation, &mut |drafts| is_joined = take_in(drafts, saved));
        if is_joined && self.page.is_open(conversation) {
            self.page.toast("You also typed here in another window. Both texts are kept.", None);
        }
    }

    fn leave_out_largest(self, conversation: ConversationId, changes: &[DraftChange]) {
        let largest = changes.iter().map(|change| change.base.len() + change.text.len()).max();
        self.with(conversation, |exchange| exchange.too_large = largest);
        self.change(conversation, &mut |drafts| {
            drafts.iter_mut().for_each(|draft| (draft.change, draft.sent) = Default::default());
        });
        self.page.toast("A draft is too large to be saved, and stays in this browser.", None);
    }
}

/// Merges the server's drafts into these, and says whether any now holds two versions.
fn take_in(drafts: &mut Vec<Draft>, saved: &SavedDrafts) -> bool {
    for (name, _) in &saved.drafts {
        entry(drafts, name);
    }
    let mut is_joined = false;
    for draft in drafts {
        let theirs = saved.drafts.iter().find(|it| it.0 == draft.name).map_or("", |it| &it.1);
        let (change, sent) = (take(&mut draft.change), take(&mut draft.sent));
        let base = if saved.applied.contains(&change) { &sent } else { &draft.base };
        let merged = merge(base, &draft.text, theirs);
        is_joined |= merged != draft.text && merged != theirs;
        (draft.text, draft.base) = (merged, theirs.into());
    }
    is_joined
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What becomes of a draft that was `a`, was sent as `ab` and now reads `text`.
    fn after_reply(text: &str, theirs: &str, is_applied: bool) -> (String, bool) {
        let [name, base, change, sent] = ["message", "a", "id", "ab"].map(String::from);
        let saved = SavedDrafts {
            revision: 2,
            drafts: vec![(name.clone(), theirs.into())],
            applied: is_applied.then(|| change.clone()).into_iter().collect(),
        };
        let mut drafts =
            vec![Draft { name, text: text.into(), base, change, sent, ..Draft::default() }];
        let is_joined = take_in(&mut drafts, &saved);
        assert_eq!((&*drafts[0].base, &*drafts[0].change), (theirs, ""));
        (drafts.remove(0).text, is_joined)
    }

    #[test]
    fn a_reply_undoes_nothing_that_was_typed_or_sent_meanwhile() {
        assert_eq!(after_reply("ax", "ab", true), ("ax".into(), false));
        assert_eq!(after_reply("", "ab", true), (String::new(), false));
    }

    #[test]
    fn a_change_that_was_made_long_ago_does_not_come_back() {
        assert_eq!(after_reply("ab", "", true), (String::new(), false));
    }

    #[test]
    fn a_change_that_came_second_joins_the_first() {
        assert_eq!(after_reply("ab", "ac", false), ("ac\nab".into(), true));
    }
}
