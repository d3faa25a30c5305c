//! How a command finds the server that holds its data folder, and gets in with no set-up.
//!
//! The server listens on a Unix socket in that folder, which only the folder's owner can reach. It
//! answers a user's name with its address and a token. A socket cannot outlive its server, so no
//! token is ever sent to a port that something else has taken since.

use std::{
    collections::HashMap,
    convert::Infallible,
    fs,
    future::pending,
    io::ErrorKind,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Result;
use atlas_engine::{Accounts, Credential, blocking};
use atlas_keeper::SocketPath;
use atlas_protocol::{Error, ErrorKind as Kind};
use axum::serve::Listener;
use serde::{Deserialize, Serialize};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{UnixListener, UnixStream},
    time::timeout,
};

use crate::address::Address;

/// The folder of the socket, which also has the id of the token last given to each user.
const FOLDER: &str = "commands";
const TOKEN_NAME: &str = "Commands on the server";
const NAME_WAIT: Duration = Duration::from_secs(2);
const ANSWER_WAIT: Duration = Duration::from_secs(30);

#[derive(Clone, Serialize, Deserialize)]
pub struct Credentials {
    pub url: String,
    /// The address for links.
    pub site: String,
    pub token: String,
}

/// Binds the socket, and gives the future that answers on it. Only for the server that holds the
/// data folder's lock. `addresses` are the server's own and the one for links.
pub fn serve(
    data_dir: &Path,
    accounts: Accounts,
    addresses: [&Address; 2],
) -> impl Future<Output = Infallible> + use<> {
    let (folder, addresses) = (data_dir.join(FOLDER), addresses.map(Address::to_string));
    let listener = bind(&folder).inspect_err(|error| {
        tracing::warn!("`atlas ask` needs --url here: no socket in {}: {error}", folder.display());
    });
    let mut issuer = TokenIssuer { folder, accounts, addresses, tokens: HashMap::new() };
    async move {
        let Ok(mut listener) = listener else { return pending().await };
        loop {
            let (stream, _) = Listener::accept(&mut listener).await;
            if let Err(error) = issuer.attend(stream).await {
                tracing::debug!("A command left without its answer: {error}");
            }
        }
    }
}

fn bind(folder: &Path) -> std::io::Result<UnixListener> {
    fs::create_dir_all(folder)?;
    let socket = SocketPath::new(folder)?;
    match fs::remove_file(socket.get()) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        _ => UnixListener::bind(socket.get()),
    }
}

struct TokenIssuer {
    folder: PathBuf,
    accounts: Accounts,
    addresses: [String; 2],
    /// The tokens, by user's name. They are never written down, so each server makes its own.
    tokens: HashMap<String, String>,
}

impl TokenIssuer {
    async fn attend(&mut self, mut stream: UnixStream) -> Result<()> {
        let mut name = String::new();
        timeout(NAME_WAIT, (&mut stream).take(1024).read_to_string(&mut name)).await??;
        let [url, site] = self.addresses.clone();
        let credentials = self.token(name).await.map(|token| Credentials { url, site, token });
        Ok(stream.write_all(&serde_json::to_vec(&credentials)?).await?)
    }

    /// The user's token. A new one revokes the last, so restarts leave a user with only one.
    async fn token(&mut self, name: String) -> Result<String, Error> {
        let accounts = &self.accounts;
        if let Some(token) = self.tokens.get(&name) {
            // Checked as for a Stop, so that `atlas stop` works while the database is away.
            match accounts.authenticate_for_stop(Credential::Token, token).await {
                Err(error) if error.kind == Kind::Unauthorized => {}
                held => return held.map(|_| token.clone()),
            }
        }
        let user = accounts.user_named(&name).await?.id;
        let file = self.folder.join(user.to_string());
        let path = file.clone();
        let last = blocking::wait(&self.folder, || fs::read_to_string(path)).await;
        if let Some(last) = last.ok().and_then(|id| id.parse().ok())
            && let Err(error) = accounts.revoke(user, last).await
            && error.kind != Kind::NotFound
        {
            return Err(error);
        }
        let token = accounts.issue_token(user, TOKEN_NAME).await?;
        let login = accounts.authenticate(Credential::Token, &token).await?.login;
        let path = file.clone();
        let writing = blocking::wait(&self.folder, move || fs::write(path, login.to_string()));
        if let Err(error) = writing.await {
            tracing::warn!("Cannot write {}: {error}", file.display());
        }
        self.tokens.insert(name, token.clone());
        Ok(token)
    }
}

/// Asks the data folder's server for its address and a token. An absent one is `Unavailable`.
pub async fn credentials(data_dir: &Path, user: &str) -> Result<Credentials, Error> {
    let ask = async {
        let socket = SocketPath::new(&data_dir.join(FOLDER))?;
        let (mut stream, mut answer) = (UnixStream::connect(socket.get()).await?, Vec::new());
        stream.write_all(user.as_bytes()).await?;
        stream.shutdown().await?;
        timeout(ANSWER_WAIT, stream.read_to_end(&mut answer)).await??;
        std::io::Result::Ok(serde_json::from_slice::<Result<Credentials, Error>>(&answer)?)
    };
    let folder = data_dir.display();
    ask.await.map_err(|error| {
        Error::unavailable(match error.kind() {
            ErrorKind::NotFound | ErrorKind::ConnectionRefused => format!(
                "No Atlas is running on the data folder {folder}. Start one with `atlas`, or name \
                 another with --data-dir or --url."
            ),
            _ => format!("The Atlas on the data folder {folder} cannot be reached: {error}."),
        })
    })?
}
