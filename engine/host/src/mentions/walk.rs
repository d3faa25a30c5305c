//! One reading of a folder's tree, which can be searched while it grows.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex, Weak},
    thread,
    time::{Duration, Instant},
};

use atlas_model::{Result, lock};
use atlas_protocol::Error;
use ignore::{DirEntry, WalkBuilder};
use tokio::sync::SetOnce;

/// The limits past which a walk is cut short.
const PATHS: usize = if cfg!(test) { 50 } else { 200_000 };
const BYTES: usize = 16 << 20;
const TIME: Duration = Duration::from_secs(10);

/// The least time for which a walk is taken to be current.
const FRESH: Duration = Duration::from_secs(1);

/// The depth that is read first, so that the top of even a huge tree is found.
const TOP: usize = 2;

#[derive(Clone, PartialEq, Eq)]
pub struct Area {
    pub root: PathBuf,
    /// The part of the root to read, or empty for all of it.
    pub below: PathBuf,
    pub secret: PathBuf,
}

pub struct Walk {
    /// The paths found so far, relative to the root, one a line.
    pub paths: Mutex<String>,
    ended: SetOnce<End>,
}

struct End {
    cut: bool,
    at: Instant,
    took: Duration,
}

/// A walk's passes, in order. Hidden folders are last, because in a home folder they hold caches.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pass {
    Top,
    Plain,
    Hidden,
}

impl Walk {
    /// Starts a walk on a thread that ends once nobody holds the walk. It is not one of tokio's,
    /// which would be waited for at shutdown even if it hung on a dead mount.
    pub fn start(area: &Area) -> Result<Arc<Self>> {
        let walk = Arc::new(Self { paths: Mutex::default(), ended: SetOnce::new() });
        let (held, area) = (Arc::downgrade(&walk), area.clone());
        let started =
            thread::Builder::new().name("mentions".into()).spawn(move || read(&held, &area));
        started.map_err(|error| Error::unavailable(format!("The host cannot search: {error}.")))?;
        Ok(walk)
    }

    pub async fn end(&self) {
        self.ended.wait().await;
    }

    pub fn has_ended(&self) -> bool {
        self.ended.initialized()
    }

    pub fn is_cut(&self) -> bool {
        self.ended.get().is_some_and(|end| end.cut)
    }

    pub fn took_longer_than(&self, time: Duration) -> bool {
        self.ended.get().is_some_and(|end| end.took > time)
    }

    /// Whether the walk is due again. However large the tree, someone who keeps typing has it read
    /// a fifth of the time at most.
    pub fn is_stale(&self) -> bool {
        self.ended.get().is_some_and(|end| end.at.elapsed() > FRESH.max(end.took * 4))
    }
}

fn read(walk: &Weak<Walk>, area: &Area) -> Option<()> {
    let (start, mut cut) = (Instant::now(), false);
    let entries = [Pass::Top, Pass::Plain, Pass::Hidden].into_iter().flat_map(|p| area.entries(p));
    for (count, entry) in entries.enumerate() {
        let walk = walk.upgrade()?;
        let mut paths = lock(&walk.paths);
        cut = count >= PATHS || paths.len() > BYTES || start.elapsed() > TIME;
        if cut {
            break;
        }
        // A prompt's text could not name any other.
        let path = entry.path().strip_prefix(&area.root).ok().and_then(Path::to_str);
        if let Some(path) = path.filter(|path| !path.contains(char::is_control)) {
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            paths.extend([path, if is_folder { "/\n" } else { "\n" }]);
        }
    }
    walk.upgrade()?.ended.set(End { cut, at: Instant::now(), took: start.elapsed() }).ok()
}

impl Area {
    /// One pass's entries. It starts at the root, so that every ignore file on the way down counts.
    fn entries(&self, pass: Pass) -> impl Iterator<Item = DirEntry> + use<> {
        let (start, secret) = (self.root.join(&self.below), self.secret.clone());
        let depth = self.below.components().count();
        let wanted = move |entry: &DirEntry| {
            let name = entry.file_name().as_encoded_bytes();
            if name == b".git" || entry.path().starts_with(&secret) {
                false
            } else if entry.depth() <= depth {
                start.starts_with(entry.path())
            } else if entry.depth() == depth + 1 && pass != Pass::Top {
                name.starts_with(b".") == (pass == Pass::Hidden)
            } else {
                true
            }
        };
        let top = depth + TOP;
        WalkBuilder::new(&self.root)
            .hidden(false)
            // Inside a repository, an ignore file above it must not count.
            .require_git(self.root.ancestors().any(|folder| folder.join(".git").exists()))
            .current_dir(&self.root)
            .max_depth((pass == Pass::Top).then_some(top))
            .filter_entry(wanted)
            .build()
            // A folder that cannot be read has nothing to mention.
            .flatten()
            .filter(move |entry| entry.depth() > if pass == Pass::Top { depth } else { top })
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::{super::Indexes, *};

    #[tokio::test(flavor = "multi_thread")]
    async fn a_huge_tree_is_cut_short_keeps_its_top_and_goes_on_in_a_named_folder() {
        let home = tempfile::tempdir().unwrap();
        let files = (0..PATHS * 2).map(|n| format!("big/deep/er/{n}"));
        for file in files.chain([".config/app/settings".into(), "zoo/notes".into()]) {
            let path = home.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "").unwrap();
        }
        let (indexes, cwd) = (Indexes::default(), home.path().to_str().unwrap());
        let find = async |query: &str| loop {
            let found = indexes.find("/data".as_ref(), cwd.into(), query.into()).await.unwrap();
            if !found.searching {
                break (found.paths, found.cut);
            }
        };
        assert_eq!(find("notes").await, (vec!["zoo/notes".into()], true));
        assert_eq!(find("settings").await, (vec![], true));
        assert_eq!(find(".config/settings").await, (vec![".config/app/settings".into()], false));
    }
}
