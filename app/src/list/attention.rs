//! What needs the user: marking what has been seen, and showing the rest on the browser's tab.

use atlas_protocol::{ConversationId, Summary, TurnState};
use leptos::{prelude::*, task::spawn_local};

use super::groups::needs_me;
use crate::{api, browser, feed::Connection, page::Page, widgets::Icon};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Attention {
    pub count: usize,
    /// Whether an agent waits for an answer.
    pub asking: bool,
}

impl Page {
    /// The conversations that need the user. The one in sight is not unread, though the server has
    /// yet to hear so.
    pub fn attention(self) -> Attention {
        let (list, seen) = (self.listing.read(), self.conversation().filter(|_| self.in_sight()));
        let rows = list.conversations.iter();
        let rows =
            || rows.clone().filter(|row| needs_me(row) && (row.asking || Some(row.id) != seen));
        Attention { count: rows().count(), asking: rows().any(|row| row.asking) }
    }

    /// The conversation that the server may be told is being looked at. There is none while the
    /// connection is down, so a call that was lost with it is made again once it is back.
    pub fn watched(self) -> Option<ConversationId> {
        let live = self.feed.connection.get() == Connection::Live;
        self.conversation().filter(|_| live && self.in_sight())
    }

    pub fn tab_title(self) -> String {
        let count = match self.attention().count {
            0 => String::new(),
            count => format!("({count}) "),
        };
        match self.title() {
            title if title.is_empty() => format!("{count}Atlas"),
            title => format!("{count}{title} · Atlas"),
        }
    }
}

pub fn watch(page: Page) {
    let title = Memo::new(move |_| page.tab_title());
    Effect::new(move || document().set_title(&title.read()));

    let icon = browser::find("link[rel=icon]");
    let attention = Memo::new(move |_| page.attention());
    Effect::new(move || {
        let href = tab_icon(attention.get());
        icon.iter().for_each(|icon| browser::set_attribute(icon, "href", &href));
    });

    mark_read(page);
}

/// Tells the server when the end of the open conversation's latest turn has been seen.
fn mark_read(page: Page) {
    // The open conversation's row as the list last had it.
    let last_row = Memo::new(move |before: Option<&Option<Summary>>| {
        let open = page.conversation()?;
        page.row(open).or_else(|| before?.clone().filter(|row| row.id == open))
    });
    let seen = Memo::new(move |_| {
        let (last_row, open) = (last_row.get(), page.watched());
        let (turn, archived) = page.with_status(|status| (status.latest, status.archived));
        let (open, turn) = open.zip(turn)?;
        let unread = match (page.row(open), last_row) {
            (Some(row), _) => row.unread,
            // The list may tell of a deletion before the feed says that the conversation is
            // missing. Otherwise only an archived conversation leaves the list unread.
            (None, Some(row)) => archived && (row.unread || row.state == Some(TurnState::Running)),
            // It is older than the list reaches.
            (None, None) => true,
        };
        (unread && turn.state != TurnState::Running).then_some((open, turn.id))
    });
    Effect::new(move || {
        if let Some((conversation, turn)) = seen.get() {
            // A failure leaves it unread, which the list shows and which loses nothing.
            spawn_local(async move { api::mark_read(conversation, turn).await.unwrap_or(()) });
        }
    });
}

/// The tab's icon: the logo, with a dot for anything unread, or an exclamation mark on amber for a
/// question.
pub fn tab_icon(Attention { count, asking }: Attention) -> String {
    let (colour, shape, dot) = match asking {
        true => ("c2700a", "M10.2 4h3.6l-.6 10h-2.4zM10.3 16.5h3.4V20h-3.4z", 0),
        false => ("3d5bd9", Icon::MARK.0, if count > 0 { 5 } else { 0 }),
    };
    format!(
        "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 24 24'%3E\
         %3Crect width='24' height='24' rx='6' fill='%23{colour}'/%3E%3Cpath d='{shape}' fill='%23fff'/%3E\
         %3Ccircle cx='18.5' cy='5.5' r='{dot}' fill='%2330c46c' stroke='%23fff'/%3E%3C/svg%3E"
    )
}
