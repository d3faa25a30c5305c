//! Screenfuls of entries from anywhere in a transcript, each at the cost of one indexed read.

use std::time::Duration;

use atlas_protocol::{ConversationId, Entry, Screen, Seq, Stretch, UserId};
use atlas_store::Result;

use super::Rendering;

const SCREEN_ENTRIES: usize = 40;
const SCREEN_BYTES: usize = 256 << 10;

impl Rendering {
    pub async fn screen(&mut self, before: Seq) -> Result<Screen> {
        self.screen_before(before, self.seq()).await
    }

    /// The screenful before `before`. An entry after the cursor is left for its patch to bring.
    async fn screen_before(&mut self, before: Seq, cursor: Seq) -> Result<Screen> {
        let Some(transcript) = &mut self.transcript else { return Ok(Screen::default()) };
        let before = before.min(cursor.next());
        // One more than is shown tells whether there are more.
        let mut entries = transcript.entries_before(before, SCREEN_ENTRIES + 1, cursor);
        let lacking = SCREEN_ENTRIES + 1 - entries.len();
        if lacking > 0 && transcript.base() > Seq(0) {
            let before = before.min(transcript.base().next());
            entries.splice(..0, self.cache.before(before, lacking).await?);
        }
        let hidden = entries.len() - fitting(entries.iter().rev());
        Ok(Screen { older: hidden > 0, entries: entries.split_off(hidden) })
    }

    /// The screenful after `after`, and whether there are more entries.
    async fn screen_after(&mut self, after: Seq, cursor: Seq) -> Result<(Vec<Entry>, bool)> {
        let Some(transcript) = &mut self.transcript else { return Ok(Default::default()) };
        let (base, wanted) = (transcript.base(), SCREEN_ENTRIES + 1);
        let mut entries = match after < base {
            true => self.cache.after(after, base, wanted).await?,
            false => Vec::new(),
        };
        entries.extend(transcript.entries_after(after, wanted - entries.len(), cursor));
        entries.retain(|entry| entry.id <= cursor);
        let hidden = entries.split_off(fitting(entries.iter()));
        Ok((entries, !hidden.is_empty()))
    }
}

/// How many of these make a screenful.
fn fitting<'a>(entries: impl Iterator<Item = &'a Entry>) -> usize {
    let mut bytes = 0;
    let has_room = |entry: &&Entry| {
        bytes += entry.html.len();
        bytes - entry.html.len() < SCREEN_BYTES
    };
    entries.take(SCREEN_ENTRIES).take_while(has_room).count()
}

impl crate::feed::Feeds {
    pub async fn entries(
        &self,
        user: UserId,
        id: ConversationId,
        before: Option<Seq>,
        after: Option<Seq>,
        cursor: Option<Seq>,
    ) -> atlas_model::Result<Stretch> {
        self.store.authorize(user, id).await?;
        let rendering = self.rendering(id);
        let mut rendering = rendering.lock().await;
        // The cursor may be from an instance that has heard of newer frames than this one.
        let is_behind = cursor.is_none_or(|cursor| cursor > rendering.seq());
        rendering.catch_up(is_behind.then_some(Duration::ZERO)).await?;
        let cursor = cursor.unwrap_or(rendering.seq()).min(rendering.seq());
        let mut stretch = Stretch::default();
        if let Some(before) = before {
            let screen = rendering.screen_before(before, cursor).await?;
            (stretch.entries, stretch.older) = (screen.entries, screen.older);
        }
        if let Some(after) = after {
            let (entries, newer) = rendering.screen_after(after, cursor).await?;
            stretch.entries.extend(entries);
            stretch.newer = newer;
        }
        Ok(stretch)
    }
}
