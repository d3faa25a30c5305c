//! Searching a user's conversations.

mod indexer;
mod query;
mod terms;

use std::{cmp::Reverse, collections::HashMap, time::Duration};

use atlas_model::Result;
use atlas_protocol::{ConversationId, Error, Found, Seq, UserId};
use atlas_store::{Match, Store};
use atlas_system::compute;
pub use indexer::Indexer;
use query::Query;
use tokio::time::timeout;

/// The newest matches, of which one page is made. This is what bounds the cost of a common word.
const WINDOW: usize = 2000;
/// The window for a phrase. It is smaller, since each candidate's word positions have to be read.
const PHRASE_WINDOW: usize = 200;
/// The conversations on a page, or the hits if the search is within one.
const GROUPS: usize = 50;
const HITS_IN_GROUP: usize = 3;
/// How long a search waits for the index to catch up: for a script, and for someone who types.
const PATIENCE: (Duration, Duration) = (Duration::from_secs(20), Duration::from_millis(300));

/// The search through a user's conversations.
pub struct Search {
    pub(crate) store: Store,
    pub(crate) indexer: Indexer,
}

impl Search {
    pub async fn search(
        &self,
        user: UserId,
        text: &str,
        within: Option<ConversationId>,
        page: Option<&str>,
        hurry: bool,
    ) -> Result<Found> {
        let (last, skip) = page.map_or(Ok((i64::MAX, 0)), read_page)?;
        if let Some(id) = within {
            self.store.authorize(user, id).await?;
        }
        let query = Query::read(text);
        if query.0.is_empty() {
            return Ok(Found::default());
        }
        let patience = if hurry { PATIENCE.1 } else { PATIENCE.0 };
        let indexing = timeout(patience, self.indexer.catch_up(user)).await != Ok(true);

        let has_phrase = query.0.iter().any(|phrase| phrase.terms.len() > 1);
        let window = if has_phrase { PHRASE_WINDOW } else { WINDOW };
        let matches = self.store.matches(user, within, &query.0, last, window).await?;
        let Some((newest, oldest)) = matches.first().zip(matches.last()) else {
            return Ok(Found { indexing, ..Found::default() });
        };
        let groups = grouped(&matches, within.is_some());
        let next = match groups.len().saturating_sub(skip) > GROUPS {
            true => Some(format!("{}.{}", newest.id, skip + GROUPS)),
            false => (matches.len() == window).then(|| format!("{}.0", oldest.id - 1)),
        };

        let mut shown = Vec::new();
        for group in groups.iter().skip(skip).take(GROUPS) {
            let is_cut = |place| place + 1 == HITS_IN_GROUP && group.len() > HITS_IN_GROUP;
            let first = group.iter().take(HITS_IN_GROUP).enumerate();
            shown.extend(first.map(|(place, found)| (found.id, is_cut(place))));
        }
        let ids: Vec<_> = shown.iter().map(|(id, _)| *id).collect();
        let rows = self.store.hits(user, &ids).await?;
        let mut rows: HashMap<_, _> =
            rows.into_iter().map(|(id, hit, text)| (id, (hit, text))).collect();
        let hit = |(id, more)| {
            let (mut hit, text) = rows.remove(&id)?;
            (hit.snippet, hit.more) = (query.snippet(&text), more);
            Some(hit)
        };
        let hits = compute(|| shown.into_iter().filter_map(hit).collect()).await;
        Ok(Found { hits, next, indexing })
    }
}

/// Reads a page's name: the highest id in its window, and the groups of that which came before.
fn read_page(page: &str) -> Result<(i64, usize)> {
    let read = |(last, skip): (&str, &str)| {
        Some((last.parse::<u64>().ok()?.try_into().ok()?, skip.parse().ok()?))
    };
    let unknown = || Error::bad_request("`page` must be the `next` of an earlier search.");
    page.split_once('.').and_then(read).ok_or_else(unknown)
}

/// One match for each entry, newest first, in groups by conversation unless each is to stand alone.
fn grouped(matches: &[Match], alone: bool) -> Vec<Vec<&Match>> {
    let mut matches: Vec<_> = matches.iter().collect();
    matches.sort_by_key(|it| (Reverse(it.time), it.conversation, Reverse(it.seq), it.id));
    matches.dedup_by_key(|it| (it.conversation, it.seq));
    let (mut groups, mut places) = (Vec::<Vec<&Match>>::new(), HashMap::new());
    for found in matches {
        let key = (found.conversation, alone.then_some(found.seq));
        let place = *places.entry(key).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(found);
    }
    // A title mostly repeats the first prompt, and leads to no place.
    for group in groups.iter_mut().filter(|group| group.len() > 1) {
        group.retain(|found| found.seq != Seq(0));
    }
    groups
}
