//! The page's place in the feed, and the one reducer for the first update and every later one.

mod polling;
mod transport;
mod upgrade;
pub mod watchdog;

use atlas_protocol::{ConversationId, Cursor, Seq, Status, Update};
use futures::channel::mpsc;
use leptos::{prelude::*, task::spawn_local};

use crate::{browser, page::Page};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Connection {
    #[default]
    Opening,
    Live,
    Lost,
}

/// Why the transport should stop waiting.
enum Wakeup {
    /// The cursor was replaced.
    CursorChanged,
    /// The device slept or changed networks, so the connection may be dead without having closed.
    Reconnect,
    /// A press has had no answer, so the server is to be asked for a sign of life.
    Check,
    /// Another tab takes over the one request that may wait.
    Yield,
}

#[derive(Clone, Copy, Default)]
pub struct Feed {
    /// Where the log ends, while the cursor asks for every frame.
    pub log_end: RwSignal<Seq>,
    pub connection: RwSignal<Connection>,
    cursor: StoredValue<Cursor>,
    /// The number of updates so far, heartbeats included.
    updates: StoredValue<u32>,
    /// Whether this tab may keep a request waiting.
    may_wait: StoredValue<bool>,
    wakeups: StoredValue<Option<mpsc::Sender<Wakeup>>>,
}

impl Feed {
    /// The last frame that the transcript has been given.
    pub fn seq(self) -> Option<Seq> {
        self.cursor.read_value().seq
    }

    /// Asks for all of a conversation afresh.
    pub fn switch(self, conversation: Option<ConversationId>) {
        self.log_end.set(Seq(0));
        self.adjust(|it| *it = Cursor { conversation, seq: None, status: None, ..*it });
    }

    /// Changes what the feed is asked for.
    pub fn adjust(self, change: impl Fn(&mut Cursor)) {
        change(&mut self.cursor.write_value());
        self.wake(Wakeup::CursorChanged);
    }

    fn wake(self, wakeup: Wakeup) {
        if let Some(wakeups) = self.wakeups.write_value().as_mut() {
            // The transport takes each wakeup before the browser can deliver another event.
            browser::report(wakeups.try_send(wakeup).map_err(|_| "The feed has stopped.".into()));
        }
    }

    fn set_connection(self, connection: Connection) {
        if self.connection.get_untracked() != connection {
            self.connection.set(connection);
        }
    }
}

impl Page {
    pub fn follow_feed(self) {
        let (sender, wakeups) = mpsc::channel(8);
        let feed = self.feed;
        feed.wakeups.set_value(Some(sender));
        polling::share_connections(feed);
        for event in ["online", "offline"] {
            browser::listen(&window(), event, move || feed.wake(Wakeup::Reconnect));
        }
        browser::listen(&document(), "visibilitychange", move || {
            if !document().hidden() {
                feed.wake(Wakeup::Reconnect);
            }
        });
        let version = upgrade::VersionCheck::of_page();
        spawn_local(transport::Transport { page: self, version, wakeups }.run());
    }

    pub fn receive(self, update: Update) {
        let update = admit(&mut self.feed.cursor.write_value(), update);
        if let Some(list) = update.list {
            self.listing.write().apply(list.value);
        }
        let Some(conversation) = update.conversation else { return };
        if update.missing {
            return self.on_not_found(conversation);
        }
        if let Some(seq) = update.seq.filter(|_| self.feed.cursor.read_value().every_frame) {
            self.feed.log_end.set(seq);
        }
        if let Some(status) = update.status.map(|status| status.value) {
            let moved_on = self.status.with_untracked(|before| {
                let latest = |status: &Status| status.latest.map(|turn| turn.id);
                before.as_ref().is_some_and(|before| latest(before) != latest(&status))
            });
            self.settle_outbox(&status, moved_on);
            self.stops.write().observe(conversation, &status);
            self.status.set(Some(status));
        }
        if browser::report(self.transcript.apply(update.screen, &update.patches)).is_none() {
            self.feed.switch(Some(conversation));
        }
    }
}

/// Moves the cursor past an update, and gives the part of it that belongs on screen.
///
/// After a switch, updates for earlier cursors may still be in flight, for this very conversation
/// too if the reader left and came back. They build on a transcript that is gone, so nothing
/// counts until a screen starts it again.
fn admit(cursor: &mut Cursor, mut update: Update) -> Update {
    let has_base = cursor.seq.is_some() || update.screen.is_some() || update.missing;
    if update.conversation != cursor.conversation || !has_base {
        update = Update { list: update.list, ..Update::default() };
    }
    cursor.advance(&update);
    update
}

#[cfg(test)]
mod tests {
    use atlas_protocol::{Digest, Digested, List, Screen, Seq};

    use super::*;
    use crate::examples::{A, B};

    fn step(conversation: ConversationId, seq: u64) -> Update {
        Update { conversation: Some(conversation), seq: Some(Seq(seq)), ..Update::default() }
    }

    fn screen(conversation: ConversationId, seq: u64) -> Update {
        Update { screen: Some(Screen::default()), ..step(conversation, seq) }
    }

    #[test]
    fn after_leaving_and_coming_back_nothing_counts_until_the_screen() {
        let mut cursor = Cursor { conversation: Some(A), ..Cursor::default() };
        for late in [step(A, 7), screen(B, 3), step(B, 4)] {
            assert_eq!(admit(&mut cursor, late), Update::default());
            assert_eq!(cursor.seq, None);
        }
        for due in [screen(A, 8), step(A, 9)] {
            assert_eq!(admit(&mut cursor, due.clone()), due);
        }
        assert_eq!(cursor.seq, Some(Seq(9)));
    }

    #[test]
    fn the_list_counts_whichever_conversation_it_came_with() {
        let mut cursor = Cursor { conversation: Some(A), seq: Some(Seq(2)), ..Cursor::default() };
        let list = Some(Digested { digest: Digest(5), value: List::default() });
        let admitted = admit(&mut cursor, Update { list: list.clone(), ..step(B, 9) });
        assert_eq!(admitted, Update { list, ..Update::default() });
        assert_eq!((cursor.list, cursor.seq), (Some(Digest(5)), Some(Seq(2))));
    }
}
