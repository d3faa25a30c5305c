//! The folders in which conversations may start.

use std::{env, fs, io, path::Path};

use atlas_model::Result;
use atlas_protocol::{Error, Folder};

use super::{HostSettings, Project};

const LISTED_FOLDERS: usize = 2000;

impl HostSettings {
    /// The real paths of the projects, and then the names of those that have been away so far.
    pub(crate) fn roots(&self) -> Vec<String> {
        let found = self.projects.iter().filter_map(|project| project.root().ok());
        let away = self.projects.iter().filter(|it| it.root().is_err()).map(Project::path);
        let mut roots = Vec::new();
        for root in found.chain(away).map(|root| root.to_string_lossy().into_owned()) {
            if !roots.contains(&root) {
                roots.push(root);
            }
        }
        roots
    }

    fn is_inside(&self, resolved: &Path) -> bool {
        self.projects.iter().flat_map(Project::root).any(|root| resolved.starts_with(root))
    }

    /// The folder's real path, if that lies inside a project.
    pub(crate) fn resolve(&self, given: &str) -> Result<String> {
        let refuse = |why: &str| Error::bad_request(format!("The folder {given:?} {why}."));
        let path = match (Path::new(given).strip_prefix("~"), env::home_dir()) {
            (Ok(below), Some(home)) => home.join(below),
            _ => given.into(),
        };
        if !path.is_absolute() {
            return Err(refuse("must be given by its absolute path"));
        }
        let resolved = path.canonicalize().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound if self.projects.iter().any(|it| it.path() == path) => {
                refuse("does not exist. If it is on another disk, connect that and try again")
            }
            io::ErrorKind::NotFound => refuse("does not exist"),
            _ => refuse(&format!("cannot be opened: {error}")),
        })?;
        if !self.is_inside(&resolved) {
            let roots = self.roots().join(", ");
            return Err(refuse(&format!("is outside this host's `projects`, which are {roots}")));
        }
        if !resolved.is_dir() {
            return Err(refuse("is a file, not a folder"));
        }
        resolved.into_os_string().into_string().map_err(|_| refuse("has a path that is not UTF-8"))
    }

    /// Checks that a conversation may start, and gives its folder's real path.
    pub(crate) fn check_start(&self, agent: &str, cwd: &str) -> Result<String> {
        if self.agent(agent).is_none() {
            let (host, known) =
                (&self.label, self.agents.iter().map(|a| &*a.name).collect::<Vec<_>>().join(", "));
            let message = format!("The agent {agent:?} is unknown. The host {host} has: {known}.");
            return Err(Error::bad_request(message));
        }
        self.resolve(cwd)
    }

    pub(crate) fn folder(&self, given: &str) -> Result<Folder> {
        let path = self.resolve(given)?;
        let entries = fs::read_dir(&path).map_err(|error| {
            Error::bad_request(format!("The folder {given:?} cannot be read: {error}."))
        })?;
        let leads_inside = |symlink: &Path| {
            symlink.canonicalize().is_ok_and(|to| to.is_dir() && self.is_inside(&to))
        };
        let is_folder = |entry: &fs::DirEntry| {
            entry
                .file_type()
                .is_ok_and(|kind| kind.is_dir() || kind.is_symlink() && leads_inside(&entry.path()))
        };
        let names = entries
            .flatten()
            .filter(is_folder)
            .filter_map(|entry| entry.file_name().into_string().ok());
        let mut children: Vec<_> = names.filter(|name| !name.starts_with('.')).collect();
        children.sort_by_cached_key(|name| name.to_lowercase());
        children.truncate(LISTED_FOLDERS);
        let parent = Path::new(&path).parent().filter(|parent| self.is_inside(parent));
        Ok(Folder { parent: parent.map(|parent| parent.to_string_lossy().into()), path, children })
    }
}
