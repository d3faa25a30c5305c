//! The stretch of entries that the page holds: opening it at any frame, extending it, trimming it.

use std::time::Duration;

use atlas_protocol::{ConversationId, Error, Seq, Stretch};
use leptos::prelude::*;
use web_sys::Element;

use super::{
    ScrollRequest, Transcript, markup,
    patch::{find, id_of},
    set,
};
use crate::{
    api,
    browser::{self, all, report},
    history::{self, Step},
    page::Page,
};

/// The most entries that the page holds. Past it, the farthest from the reader go, to be fetched
/// again if need be.
const MOST_ENTRIES: u32 = 500;
const TRIMMED_TO: u32 = 400;
/// The time limit of a fetch, during which the stream waits.
const LONGEST_FETCH: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub enum Direction {
    Older,
    Newer,
    Around(Seq),
}

/// Opens the transcript at the frame that the address names, as in `/c/ID#e120`. Texts to mark may
/// follow, each after a slash.
pub fn seek(page: Page) {
    let fragment = location().hash().unwrap_or_default();
    let (frame, matched) = fragment.split_once('/').unwrap_or((&fragment, ""));
    let frame = frame.strip_prefix("#e").and_then(|frame| frame.parse().ok());
    if let Some(frame) = frame.filter(|_| page.transcript.state.read_value().opened) {
        open_at(page, Seq(frame));
        page.transcript.state.write_value().matched = matched.into();
    }
}

pub fn open_at(page: Page, frame: Seq) {
    page.transcript.state.write_value().matched.clear();
    match find(frame) {
        Some(entry) => page.transcript.mark(&entry),
        None => page.lazy.run(move |it| (it.load_entries)(page, Direction::Around(frame))),
    }
}

/// Fetches more entries. They are as of the feed's cursor, so patches wait for them and then fit
/// them.
pub fn load(page: Page, direction: Direction) {
    let transcript = page.transcript;
    let (Some(conversation), Some(log), cursor @ Some(_)) =
        (page.conversation_untracked(), transcript.log.get_untracked(), page.feed.seq())
    else {
        return;
    };
    let is_loading = transcript.state.read_value().held.is_some();
    let id = |entry: Option<Element>| id_of(&entry?);
    let (before, after) = match direction {
        Direction::Around(frame) => (Some(Seq(frame.0.saturating_add(1))), Some(frame)),
        _ if is_loading => return,
        Direction::Older if transcript.older.get_untracked() => {
            (id(log.first_element_child()), None)
        }
        Direction::Newer if transcript.newer.get_untracked() => {
            (None, id(log.last_element_child()))
        }
        _ => return,
    };
    // A jump overtakes what is being fetched.
    transcript.apply_held(page, conversation);
    let ticket = transcript.fetches.begin();
    transcript.state.write_value().held = Some(Vec::new());
    page.spawn_request(async move {
        let fetch = api::entries(conversation, before, after, cursor);
        let stretch = browser::within(LONGEST_FETCH, fetch).await;
        if !transcript.fetches.is(ticket) {
            return Ok(());
        }
        let late = || Err(Error::unavailable("Atlas did not send the entries in time.").into());
        let shown = stretch.unwrap_or_else(late).map(|stretch| transcript.show(direction, stretch));
        transcript.apply_held(page, conversation);
        shown
    });
}

impl Transcript {
    fn show(self, direction: Direction, Stretch { entries, older, newer }: Stretch) {
        let Some(log) = self.log.get_untracked() else { return };
        let (place, flag, more) = match direction {
            Direction::Older => ("afterbegin", self.older, older),
            Direction::Newer => ("beforeend", self.newer, newer),
            Direction::Around(frame) => {
                let nearest = entries.iter().rfind(|entry| entry.id <= frame).or(entries.first());
                let (nearest, held) =
                    (nearest.map(|it| it.id), self.state.write_value().held.take());
                self.replace(entries, older, newer);
                self.state.write_value().held = held;
                return nearest.and_then(find).iter().for_each(|entry| self.mark(entry));
            }
        };
        self.detach();
        let html = markup(entries);
        self.without_a_jump(|| {
            report(log.insert_adjacent_html(place, &html));
            self.complete_entries(&log);
        });
        set(flag, more);
        self.trim(&log);
    }

    fn apply_held(self, page: Page, conversation: ConversationId) {
        let held = self.state.write_value().held.take();
        if report(self.apply(None, &held.unwrap_or_default())).is_none() {
            page.feed.switch(Some(conversation));
        }
    }

    fn mark(self, entry: &Element) {
        for marked in self.log.get_untracked().iter().flat_map(|log| all(log, ".sought")) {
            report(marked.class_list().remove_1("sought"));
        }
        report(entry.class_list().add_1("sought"));
        if entry.tag_name() == "DETAILS" {
            browser::set_attribute(entry, "open", "");
        }
        // The next Tab goes on from here.
        browser::set_attribute(entry, "tabindex", "-1");
        browser::focus(Some(entry.clone()));
        self.scroll_to_entry(entry);
        self.sought.set(id_of(entry));
    }

    /// Handles a gap in the entries. A reader who follows goes on after it, and any other stays.
    pub(super) fn skip_gap(self, log: &Element) {
        if self.stays() || self.newer.get_untracked() {
            set(self.detached, true);
            return set(self.newer, true);
        }
        log.set_inner_html("");
        set(self.older, true);
    }

    pub(super) fn trim(self, log: &Element) {
        let count = log.child_element_count();
        if count <= MOST_ENTRIES {
            return;
        }
        let reading = if self.detached.get_untracked() { self.first_in_sight() } else { count };
        let above = reading.saturating_sub(TRIMMED_TO / 2).min(count - TRIMMED_TO);
        let below = count - TRIMMED_TO - above;
        self.without_a_jump(|| {
            (0..above).filter_map(|_| log.first_element_child()).for_each(|entry| entry.remove());
            (0..below).filter_map(|_| log.last_element_child()).for_each(|entry| entry.remove());
        });
        set(self.older, above > 0 || self.older.get_untracked());
        set(self.newer, below > 0 || self.newer.get_untracked());
    }

    /// Returns to the live end, and stays with it.
    pub fn follow(self) {
        if let Some((address, _)) = location().href().unwrap_or_default().split_once('#') {
            history::record(address, Step::Replace);
        }
        match self.newer.get_untracked() {
            true => self.scroll_request.set(Some(ScrollRequest::ReturnToEnd)),
            false => {
                self.scroll_to_end();
                self.update_anchor();
            }
        }
    }
}
