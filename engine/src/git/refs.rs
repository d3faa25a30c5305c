//! Moves the snapshots that version 0.1.0 kept in repositories, under `refs/atlas`, into stores.
//!
//! The objects are copied, then the refs are deleted, and then the record of the repository. So a
//! move can be cut short and repeated. Until it is done, a store borrows those objects like any.

use std::{
    collections::HashSet,
    ffi::OsString,
    fs,
    os::unix::ffi::OsStringExt,
    path::{Path, PathBuf},
    time::Duration,
};

use atlas_model::{
    Result,
    timing::{HOOK_WAIT, POLL},
};
use atlas_protocol::{ConversationId, Error, UserId};
use tokio::time::{sleep, timeout};

use super::{
    keep::Paths,
    objects::{self, ObjectStore, unless_absent},
    on_disk,
    overrides::Overrides,
    program::{Git, text},
    tidy::is_deleted,
    turns::BEGINNING,
};
use crate::host::Epoch;

/// The longest pause between looks for a repository that is absent.
const PAUSE: Duration = Duration::from_mins(5);

/// A file among the stores, named by a conversation's id: its user on the first line, and then its
/// repository.
struct Record {
    file: PathBuf,
    user: Option<UserId>,
    repository: PathBuf,
}

impl Record {
    async fn read(host: &Epoch, id: ConversationId) -> Result<Option<Self>> {
        let file = objects::all_stores(host).join(id.to_string());
        on_disk(objects::all_stores(host), move || {
            Ok(unless_absent(fs::read(&file))?.map(|content| {
                let mut lines = content.splitn(2, |byte| *byte == b'\n');
                let user = lines.next().and_then(|line| text(line).parse().ok());
                let repository = OsString::from_vec(lines.next().unwrap_or_default().into()).into();
                Self { file, user, repository }
            }))
        })
        .await
    }

    async fn remove(self) -> Result<()> {
        on_disk(self.file.clone(), move || unless_absent(fs::remove_file(self.file)).map(drop))
            .await
    }
}

/// Ends once no repository is waited for.
pub async fn move_all(host: &Epoch) {
    let mut pending = objects::list(host, "").await.unwrap_or_default();
    let mut pause = POLL;
    while !pending.is_empty() {
        for id in std::mem::take(&mut pending) {
            let late = |_| Err(Error::unavailable("git took too long."));
            match timeout(HOOK_WAIT, move_out(host, id, true)).await.unwrap_or_else(late) {
                Ok(true) => continue,
                Ok(false) => {}
                Err(error) => {
                    tracing::warn!(%error, conversation = %id, "refs/atlas could not be moved yet");
                }
            }
            pending.push(id);
        }
        sleep(pause).await;
        pause = PAUSE.min(pause * 2);
    }
}

/// Removes the conversation's refs, having copied their snapshots if they are `wanted`. Gives false
/// if the repository is absent.
pub async fn move_out(host: &Epoch, id: ConversationId, wanted: bool) -> Result<bool> {
    let Some(record) = Record::read(host, id).await? else { return Ok(true) };
    let exists = host.store.user_of(id).await?.is_some();
    if !exists && !is_deleted(host, id, record.user).await? {
        return Ok(true);
    }
    let (repository, head) = (&record.repository, record.repository.join("HEAD"));
    // A crash may have left the record empty.
    if repository.is_absolute() {
        if !on_disk(repository, move || Ok(head.exists())).await? {
            return Ok(false);
        }
        let overrides = Overrides::read(repository).await?;
        let git = |words| overrides.apply(Git::new(repository, words)).env("GIT_DIR", repository);
        let refs = git("for-each-ref --format=%(refname)").arg(format!("refs/atlas/{id}/"));
        let refs = refs.line().await?;
        if !refs.is_empty() {
            if wanted && exists {
                let trees = refs.lines().filter_map(|name| name.rsplit('/').next());
                copy(host, id, repository, git, trees.collect()).await?;
            }
            let lines: String = refs.lines().map(|name| format!("delete {name}\n")).collect();
            git("update-ref --stdin").input(lines.into()).output().await?;
        }
    }
    record.remove().await.map(|()| true)
}

/// `trees` are those that have refs.
async fn copy(
    host: &Epoch,
    id: ConversationId,
    repository: &Path,
    git: impl Fn(&'static str) -> Git,
    trees: HashSet<&str>,
) -> Result<()> {
    let is_sha256 = trees.iter().any(|tree| tree.len() == 64);
    let store = ObjectStore::open(host, id, repository, is_sha256).await?;
    let own: Vec<_> = host.own_files().map(Path::to_owned).collect();
    let own =
        on_disk(&host.data, move || Ok(Vec::from_iter(own.iter().flat_map(fs::canonicalize))));
    let paths = Paths::new(repository.parent().unwrap_or(repository), b"", &own.await?);
    let (steps, mut extras) = (host.store.steps(id).await?, HashSet::new());
    for (number, step) in steps.iter().enumerate() {
        if step.is_expired || !trees.contains(&*step.before.files) {
            continue;
        }
        let after = step.after.as_ref().filter(|after| trees.contains(&*after.files));
        for snapshot in after.into_iter().chain([&step.before]) {
            if extras.insert(&snapshot.extras) {
                store.keep_beyond(None, &snapshot.extras, &Paths::default()).await?;
            }
        }
        if let Some(after) = after {
            store.keep_differences(&step.before.files, &after.files, &paths).await?;
        }
        // These are yet to be compared with the folder, so they need all that was uncommitted.
        if after.is_none() || number == 0 || step.id == BEGINNING {
            let before = format!("--before=@{} +0000", step.began_at / 1000);
            let commit =
                git("rev-list --first-parent --max-count=1").args([&*before, "HEAD", "--"]);
            let commit = commit.answer().await?.map(|id| text(&id)).filter(|id| !id.is_empty());
            // A partial clone may lack that commit's trees.
            if store.keep_beyond(commit, &step.before.files, &paths).await.is_err() {
                store.keep_beyond(None, &step.before.files, &paths).await?;
            }
        }
    }
    Ok(())
}
