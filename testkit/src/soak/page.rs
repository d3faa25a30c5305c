//! A simulated user's page. It loses its connection at random, and resumes on any instance.

use std::cell::Cell;
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use atlas_protocol::{Cursor, Patch, Screen, Seq, Update};
use futures::FutureExt;
use serde_json::json;
use tokio::time::{Instant, sleep, timeout_at};

use super::history::{Record, Sight};
use super::user::SimulatedUser;
use super::verdict::Promise;
use crate::Viewer;
use crate::script::word_numbers;
use crate::viewer::try_open_feed;

impl SimulatedUser<'_> {
    pub async fn watch_during(&self, episodes: impl Future<Output = ()>) {
        let done = Cell::new(false);
        // The viewer panics at a patch that does not fit what it shows.
        let watching = AssertUnwindSafe(self.watch(&done)).catch_unwind();
        if let (Err(_), ()) = tokio::join!(watching, episodes.map(|()| done.set(true))) {
            self.report(Promise::OneLog, "a viewer could not follow its feed".into());
        }
    }

    async fn watch(&self, done: &Cell<bool>) {
        let Record { id, user, .. } = *self.record.borrow();
        let (mut luck, mut page) = (self.luck(), None::<Viewer>);
        while !done.get() {
            let leave_at = Instant::now() + Duration::from_millis(luck.u64(50..1500));
            let empty = Cursor { conversation: Some(id), ..Cursor::default() };
            // Now and then the page is loaded anew.
            page.take_if(|_| luck.u8(..20) == 0);
            let cursor = page.as_ref().map_or(empty, |viewer| viewer.cursor);
            let client = self.soak.site.any_client(user, &mut luck).await;
            let Ok(Ok(socket)) = timeout_at(leave_at, try_open_feed(&client, cursor)).await else {
                sleep(Duration::from_millis(50)).await;
                continue;
            };
            let viewer = match &mut page {
                Some(viewer) => {
                    viewer.socket = socket;
                    viewer
                }
                None => page.insert(Viewer::on(socket, cursor)),
            };
            let mut seen = cursor.seq;
            while let Ok(Ok(update)) = timeout_at(leave_at, viewer.try_next()).await {
                if viewer.cursor.seq < seen || update.missing {
                    self.report(Promise::OneLog, format!("after {seen:?} came {update:?}"));
                }
                seen = viewer.cursor.seq;
                self.notice(&update);
            }
            self.note_sight(viewer);
        }
        if let Some(viewer) = page {
            self.compare_with_stored(&viewer).await;
        }
    }

    fn notice(&self, update: &Update) {
        let asks =
            |patch: &Patch| matches!(patch, Patch::Put(it) if it.html.contains("data-option"));
        let status = update.status.as_ref().map(|status| &status.value);
        status.inspect(|status| self.paused.set(status.paused));
        if status.is_some_and(|it| it.running().is_none()) || update.patches.iter().any(asks) {
            self.news.notify_one();
        }
    }

    fn note_sight(&self, viewer: &Viewer) {
        if let (Some(&first), Some(last)) = (viewer.entries.keys().next(), viewer.cursor.seq) {
            let words = word_numbers(&viewer.html()).collect();
            self.record.borrow_mut().sights.push(Sight { first, last, words });
        }
    }

    /// The entries before the last prompt are final, so their patches must have added up to what
    /// any instance renders.
    async fn compare_with_stored(&self, viewer: &Viewer) {
        let mut prompts = viewer.entries.iter().filter(|(_, html)| html.contains("entry prompt"));
        let mut before = prompts.next_back().map_or(Seq(0), |(id, _)| *id);
        while viewer.entries.range(..before).next().is_some() {
            let Screen { entries, .. } = self.insist("entries", json!({"before": before})).await;
            let first = entries.first().map_or(Seq(0), |entry| entry.id);
            let stored = entries.iter().map(|entry| (&entry.id, &*entry.html));
            let stored = stored.filter(|(id, _)| viewer.entries.keys().next() <= Some(id));
            let shown = viewer.entries.range(first..before).map(|(id, html)| (id, html.as_str()));
            if !stored.eq(shown.clone()) {
                let shown: Vec<_> = shown.collect();
                return self.report(Promise::OneLog, format!("shown {shown:?}, not {entries:?}"));
            }
            before = first;
        }
    }
}
