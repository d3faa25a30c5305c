//! Links to files on the host, and the ones that a prompt's text mentions.

use std::path::{Path, PathBuf};

use atlas_model::prompt::Link;
use atlas_protocol::{AFTER_MENTION, Mention, path_and_line};
use url::Url;

/// The most mentions that are looked up. A pasted log may have any number of `@`.
const LOOKED_UP: usize = 500;

/// A link to the file, unless its path is relative.
pub fn link(name: &str, path: &Path) -> Option<Link> {
    Some(Link { name: name.into(), uri: Url::from_file_path(path).ok()?.into() })
}

/// The files that a text mentions. Some agents read a linked file without asking, and a text may be
/// pasted from anywhere. So only what lies in the conversation's folder is linked, and none of
/// Atlas's `own` files.
pub fn mentioned(text: &str, cwd: &Path, own: &[PathBuf]) -> Vec<Link> {
    let find = |name: &str| -> Option<PathBuf> {
        let path = cwd.join(name).canonicalize().ok()?;
        let is_own = own.iter().any(|own| path.starts_with(own));
        (path.starts_with(cwd) && path != cwd && !is_own).then_some(path)
    };
    let mut links = Vec::<Link>::new();
    for Mention { path, .. } in Mention::all(text).take(LOOKED_UP) {
        let bare = path.trim_end_matches(AFTER_MENTION);
        let names = [&path, bare, path_and_line(bare).0];
        // In `@src/.` the dot ends the sentence, though it would name the folder too.
        let mut names =
            names.into_iter().filter(|name| !name.ends_with("/.") && !name.ends_with("/.."));
        let found = names.find_map(|name| link(name, &find(name)?));
        links.extend(found.filter(|link| links.iter().all(|known| known.uri != link.uri)));
    }
    links
}
