//! The regular files inside one folder, and nothing else, whatever a path or a symlink says.

use std::{
    ffi::OsString,
    fs::{self, File, Metadata},
    io::{self, ErrorKind, Write},
    os::unix::fs::{MetadataExt, fchown},
    path::{Path, PathBuf},
};

use cap_std::{
    ambient_authority,
    fs::{Dir, OpenOptions, OpenOptionsExt},
};
use rustix::fs::OFlags;

pub struct Confined {
    /// The folder. All is opened through it, so a symlink that appears after a check leads nowhere.
    dir: Dir,
    root: PathBuf,
    hidden: Vec<PathBuf>,
}

fn refusal(why: &str) -> io::Error {
    io::Error::new(ErrorKind::PermissionDenied, why)
}

fn own_file() -> io::Error {
    refusal("it is one of Atlas's own files")
}

/// The path without symlinks. Its end need not exist.
fn real(path: &Path) -> io::Result<PathBuf> {
    let mut error = ErrorKind::NotFound.into();
    for existing in path.ancestors() {
        match existing.canonicalize() {
            Ok(real) => {
                let rest = path.strip_prefix(existing).map_err(io::Error::other)?;
                return Ok(real.components().chain(rest.components()).collect());
            }
            Err(cause) if cause.kind() != ErrorKind::NotFound || existing.file_name().is_none() => {
                return Err(cause);
            }
            Err(_) if existing.is_symlink() => return Err(refusal("a symlink leads nowhere")),
            Err(cause) => error = cause,
        }
    }
    Err(error)
}

impl Confined {
    /// Opens a folder. What is `hidden`, or below that, is refused even inside it.
    pub fn open<'a>(folder: &Path, hidden: impl IntoIterator<Item = &'a Path>) -> io::Result<Self> {
        let root = folder.canonicalize()?;
        let hidden = hidden.into_iter().map(|path| real(path).unwrap_or(path.into())).collect();
        Ok(Self { dir: Dir::open_ambient_dir(&root, ambient_authority())?, root, hidden })
    }

    /// Where the absolute path really leads, from the folder.
    fn locate(&self, path: &Path) -> io::Result<PathBuf> {
        if !path.is_absolute() {
            return Err(refusal("the path must be absolute"));
        }
        let path = real(path)?;
        let outside = || refusal(&format!("it is outside the folder {}", self.root.display()));
        let inside = path.strip_prefix(&self.root).map_err(|_| outside())?;
        if self.hidden.iter().any(|hidden| path.starts_with(hidden)) {
            return Err(own_file());
        }
        Ok(Path::new(".").join(inside))
    }

    /// Refuses what is hidden, and what lies right in it, under any name: a hard link, or a symlink
    /// that appeared after `locate`.
    fn refuse_own(&self, facts: &Metadata) -> io::Result<()> {
        let inside = self.hidden.iter().flat_map(fs::read_dir).flatten().flatten();
        let own = self.hidden.iter().cloned().chain(inside.map(|entry| entry.path()));
        let is_same = |other: Metadata| (other.dev(), other.ino()) == (facts.dev(), facts.ino());
        if own.flat_map(fs::metadata).any(is_same) { Err(own_file()) } else { Ok(()) }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Where a path leads, from the folder, and what is there.
    pub fn look(&self, path: &Path) -> io::Result<(PathBuf, cap_std::fs::Metadata)> {
        let inside = self.locate(path)?;
        Ok((inside.components().skip(1).collect(), self.dir.metadata(inside)?))
    }

    /// The names in a subfolder, each with whether it leads to a folder that can be listed too.
    pub fn list(&self, path: &Path) -> io::Result<Vec<(OsString, bool)>> {
        let inside = self.locate(path)?;
        let (dir, path) = (self.dir.open_dir(&inside)?, self.root.join(inside));
        self.refuse_own(&dir.try_clone()?.into_std_file().metadata()?)?;
        let mut names = Vec::new();
        for entry in dir.entries()? {
            let (kind, name) = entry.and_then(|it| Ok((it.file_type()?, it.file_name())))?;
            let path = path.join(&name);
            let is_folder = match kind.is_dir() || kind.is_file() {
                true => kind.is_dir(),
                false => self.look(&path).is_ok_and(|(_, facts)| facts.is_dir()),
            };
            names.extend((!self.hidden.contains(&path)).then_some((name, is_folder)));
        }
        Ok(names)
    }

    fn open_file(&self, inside: &Path, options: &mut OpenOptions) -> io::Result<(File, Metadata)> {
        let irregular = || refusal("it is not a regular file");
        // Looked at first, since merely opening a device can act on it.
        if !self.dir.metadata(inside)?.is_file() {
            return Err(irregular());
        }
        options.custom_flags((OFlags::NONBLOCK | OFlags::NOCTTY).bits().cast_signed());
        let file = self.dir.open_with(inside, options)?.into_std();
        let facts = file.metadata()?;
        self.refuse_own(&facts)?;
        if facts.is_file() { Ok((file, facts)) } else { Err(irregular()) }
    }

    pub fn read(&self, path: &Path) -> io::Result<File> {
        Ok(self.open_file(&self.locate(path)?, OpenOptions::new().read(true))?.0)
    }

    /// Puts the whole content in place or changes nothing, by way of a file named `draft` beside
    /// it. A repeat with the same name clears away what an interrupted try has left.
    pub fn replace(&self, path: &Path, content: &[u8], draft: &str) -> io::Result<()> {
        let inside = self.locate(path)?;
        // A rename would also replace a file that is read-only.
        let old = match self.open_file(&inside, OpenOptions::new().write(true)) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            opened => Some(opened?.1),
        };
        inside.parent().map_or(Ok(()), |parent| self.dir.create_dir_all(parent))?;
        let draft = inside.with_file_name(draft);
        let clear = || match self.dir.remove_file(&draft) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed,
        };
        clear()?;
        let written = self.write_draft(&draft, content, old);
        written.and_then(|()| self.dir.rename(&draft, &self.dir, &inside)).and(clear())
    }

    fn write_draft(&self, draft: &Path, content: &[u8], old: Option<Metadata>) -> io::Result<()> {
        let mode = if old.is_some() { 0o600 } else { 0o666 };
        let mut options = OpenOptions::new();
        let mut file =
            self.dir.open_with(draft, options.write(true).create_new(true).mode(mode))?.into_std();
        file.write_all(content)?;
        if let Some(old) = old {
            match fchown(&file, Some(old.uid()), Some(old.gid())) {
                // Only root may give a file away.
                Err(error) if error.kind() == ErrorKind::PermissionDenied => {}
                changed => changed?,
            }
            file.set_permissions(old.permissions())?;
        }
        file.sync_all()
    }
}
