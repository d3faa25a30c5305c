//! The search behind `@`. A host keeps the paths of a few folders for as long as someone types.

mod rank;
mod walk;

use std::{
    path::Path,
    sync::{Arc, Mutex},
    time::Duration,
};

use atlas_model::{Result, lock};
use atlas_protocol::Mentions;
use atlas_system::{blocking, compute};
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;
use walk::{Area, Walk};

const INDEXES: usize = 4;
const UNUSED_LIFE: Duration = Duration::from_secs(60);
/// How long a keystroke waits for a walk. After that it gets what is known so far.
const WALK_WAIT: Duration = Duration::from_millis(15);

/// The indexes of the folders that are being searched, the least recently used first.
#[derive(Default)]
pub struct Indexes(Arc<Mutex<Vec<Index>>>);

struct Index {
    area: Area,
    latest: Arc<Walk>,
    /// The walk before, which answers while the latest is under way.
    earlier: Option<Arc<Walk>>,
    _expiry: AbortOnDropHandle<()>,
}

impl Indexes {
    /// Finds the paths most like `query`. Nothing in `data`, Atlas's data folder, is listed.
    pub async fn find(&self, data: &Path, cwd: String, query: String) -> Result<Mentions> {
        // A walk of a folder that hangs would keep its thread.
        blocking::check_folder(cwd.as_ref()).await?;
        let query = query.strip_prefix("./").unwrap_or(&query);
        let mut area = Area { root: cwd.into(), below: Default::default(), secret: data.into() };
        let (mut walk, mut searching) = self.walk(&area).await?;
        if let Some((folder, _)) = query.rsplit_once('/').filter(|_| walk.is_cut())
            && blocking::check_folder(&area.root.join(folder)).await?
        {
            area.below = folder.into();
            (walk, searching) = self.walk(&area).await?;
        }
        let cut = walk.is_cut();
        let paths = compute(|| rank::best(&lock(&walk.paths), query)).await;
        Ok(Mentions { paths, searching, cut })
    }

    /// The best that is known of an area, and whether better is on its way.
    async fn walk(&self, area: &Area) -> Result<(Arc<Walk>, bool)> {
        let (latest, earlier) = self.refresh(area)?;
        if let Some(slow) = earlier.clone().filter(|walk| walk.took_longer_than(WALK_WAIT)) {
            return Ok((slow, true));
        }
        Ok(match timeout(WALK_WAIT, latest.end()).await {
            Ok(()) => (latest, false),
            Err(_) => (earlier.unwrap_or(latest), true),
        })
    }

    fn refresh(&self, area: &Area) -> Result<(Arc<Walk>, Option<Arc<Walk>>)> {
        let mut indexes = lock(&self.0);
        let known = indexes.iter().position(|index| index.area == *area);
        let (latest, earlier) = match known.map(|place| indexes.remove(place)) {
            Some(index) if index.latest.is_stale() => (Walk::start(area)?, Some(index.latest)),
            Some(index) if index.latest.has_ended() => (index.latest, None),
            Some(index) => (index.latest, index.earlier),
            None => (Walk::start(area)?, None),
        };
        if indexes.len() >= INDEXES {
            indexes.remove(0);
        }
        let (all, unused) = (Arc::downgrade(&self.0), area.clone());
        let expiry = tokio::spawn(async move {
            sleep(UNUSED_LIFE).await;
            all.upgrade().inspect(|all| lock(all).retain(|index| index.area != unused));
        });
        indexes.push(Index {
            area: area.clone(),
            latest: latest.clone(),
            earlier: earlier.clone(),
            _expiry: AbortOnDropHandle::new(expiry),
        });
        Ok((latest, earlier))
    }
}
