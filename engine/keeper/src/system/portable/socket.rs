//! A short address for a socket in any folder.

use std::{
    fs::Permissions,
    io,
    os::unix::fs::{PermissionsExt, symlink},
    path::{self, Path, PathBuf},
};

use tempfile::TempDir;

/// The size of `sun_path` on macOS and the BSDs, which includes a NUL.
const ADDRESS_BYTES: usize = 104;

/// The address of the socket in a folder. A path that is too long for one goes through a link to
/// the folder, which lasts as long as this value. The socket itself stays in its folder.
pub struct SocketPath {
    path: PathBuf,
    _link_folder: Option<TempDir>,
}

impl SocketPath {
    pub fn new(folder: &Path) -> io::Result<Self> {
        let path = folder.join("socket");
        if path.as_os_str().len() < ADDRESS_BYTES {
            return Ok(Self { path, _link_folder: None });
        }
        // Not in `TMPDIR`, which may be long too. Nobody else can replace a link in this folder.
        let private = Permissions::from_mode(0o700);
        let link_folder =
            tempfile::Builder::new().prefix("atlas-").permissions(private).tempdir_in("/tmp")?;
        let link = link_folder.path().join("folder");
        symlink(path::absolute(folder)?, &link)?;
        Ok(Self { path: link.join("socket"), _link_folder: Some(link_folder) })
    }

    pub fn get(&self) -> PathBuf {
        self.path.clone()
    }
}

#[test]
fn a_folder_of_any_length_has_its_own_socket_at_a_short_address() {
    use std::{fs, os::unix::net::UnixDatagram};
    let scratch = tempfile::tempdir().unwrap();
    for length in (60..110).chain([250]) {
        let folder = scratch.path().join("x".repeat(length));
        fs::create_dir(&folder).unwrap();
        let address = SocketPath::new(&folder).unwrap();
        assert!(address.get().as_os_str().len() < ADDRESS_BYTES);
        let socket = UnixDatagram::bind(address.get()).unwrap();
        drop(address);
        assert!(folder.join("socket").exists());
        let sender = UnixDatagram::unbound().unwrap();
        sender.send_to(b"!", SocketPath::new(&folder).unwrap().get()).unwrap();
        assert_eq!(socket.recv(&mut [0; 2]).unwrap(), 1);
        assert!(folder.join("socket").exists(), "removing the link spares the folder");
    }
}
