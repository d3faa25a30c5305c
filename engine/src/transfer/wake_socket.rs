//! SQLite has no `NOTIFY`, so an import tells a running server through a socket in the data folder.

use std::{
    convert::Infallible,
    fs, io,
    path::{Path, PathBuf},
};

use atlas_keeper::SocketPath;
use atlas_store::Store;
use atlas_system::blocking;
use tokio::net::UnixDatagram;

const FOLDER: &str = "bell";

pub async fn wake_server(data_dir: &Path) {
    let ringing = async {
        let wake_socket = SocketPath::new(&data_dir.join(FOLDER))?;
        UnixDatagram::unbound()?.send_to(b"\n", wake_socket.get()).await
    };
    if let Err(error) = ringing.await {
        tracing::debug!(%error, "no running server was told");
    }
}

/// Has everything on this instance read its rows again at each datagram on the wake socket.
pub async fn listen(data_dir: PathBuf, store: Store) {
    let listening = async {
        let folder = data_dir.join(FOLDER);
        let wake_socket = blocking::run(&data_dir, move || {
            if folder.exists() {
                fs::remove_dir_all(&folder)?;
            }
            fs::create_dir(&folder)?;
            UnixDatagram::bind(SocketPath::new(&folder)?.get())
        });
        let wake_socket = wake_socket.await??;
        loop {
            wake_socket.recv(&mut [0]).await?;
            store.wake_all();
        }
    };
    let Err::<Infallible, io::Error>(error) = listening.await;
    tracing::warn!(%error, "open pages will not show an import until something else changes");
}
