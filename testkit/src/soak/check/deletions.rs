//! Nothing is left of a deleted conversation: not in the API, the database or a data folder.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use tokio::time::sleep;

use crate::PATIENCE;
use crate::soak::history::{Effect, History, Reply, Task};
use crate::soak::site::Site;
use crate::soak::verdict::{Promise, Verdict};

/// The length of a marker, which is hexadecimal.
const MARKER_BYTES: usize = 32;

pub async fn check(site: &Site, history: &History, verdict: &mut Verdict) {
    let deletions = || history.tasks.iter().flat_map(|task| &task.deletions);
    for deletion in deletions() {
        let gone = !deletion.tool_lived && !deletion.was_found;
        verdict.require(gone, Promise::DeletedIsGone, || format!("{deletion:?}"));
    }
    verdict.figure("deletions", deletions().count());

    let start = Instant::now();
    let left = loop {
        let rows = site.rows_of_conversations().await;
        let mut files = Vec::new();
        site.instances.iter().for_each(|it| read_all(&it.home.join("data"), &mut files));
        let left: Vec<_> = history.tasks.iter().map(|task| remains(task, &rows, &files)).collect();
        if left.iter().all(Vec::is_empty) || start.elapsed() > PATIENCE {
            break left;
        }
        sleep(Duration::from_millis(250)).await;
    };
    for (task, left) in history.tasks.iter().zip(left).filter(|(task, _)| !task.made.is_empty()) {
        verdict.require(left.is_empty(), Promise::DeletedIsGone, || {
            format!("{:?}: {left:?}", task.made)
        });
    }
}

/// A file or folder, and all in it that could be a marker.
struct File {
    path: String,
    markers: HashSet<Vec<u8>>,
}

fn read_all(folder: &Path, files: &mut Vec<File>) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let (path, kind) = (entry.path(), entry.file_type());
        let is_file = kind.is_ok_and(|kind| kind.is_file());
        let bytes = if is_file { fs::read(&path).unwrap_or_default() } else { Vec::new() };
        let words = bytes.split(|byte| !byte.is_ascii_hexdigit());
        let markers = words.flat_map(|word| word.windows(MARKER_BYTES)).map(Vec::from).collect();
        files.push(File { path: path.display().to_string(), markers });
        read_all(&path, files);
    }
}

fn remains(task: &Task, rows: &HashSet<(String, String)>, files: &[File]) -> Vec<String> {
    let mut left = Vec::new();
    for id in task.deletions.iter().map(|deletion| deletion.id.to_string()) {
        left.extend(
            rows.iter().filter(|(of, _)| *of == id).map(|(_, table)| format!("rows in {table}")),
        );
        left.extend(
            files.iter().filter(|file| file.path.contains(&id)).map(|file| file.path.clone()),
        );
    }
    // A fork whose answer was lost may exist, and rightly has the marker.
    if !task
        .requests
        .iter()
        .any(|it| it.effect == Effect::Fork && matches!(it.reply, Reply::Unknown(_)))
    {
        let marked = files.iter().filter(|file| file.markers.contains(task.marker.as_bytes()));
        left.extend(marked.map(|file| format!("its marker in {}", file.path)));
    }
    left
}
