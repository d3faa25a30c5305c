//! A proxy in front of Postgres that commits the network's faults.

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use memchr::memmem;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, BufWriter};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream, UnixStream};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::watch;
use tokio::time::sleep;
use url::Url;

use crate::{Database, Postgres, until};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Link {
    Open,
    /// Closes every connection, and each new one.
    Cut,
    /// Connections stay open, and nothing passes until the link changes.
    BlackHole,
    /// Holds each `COMMIT` back for this long.
    SlowCommits(Duration),
    /// Closes each connection that has sent `LISTEN`, and leaves the others alone.
    NoListener,
}

pub struct Proxy {
    /// The database's URL by way of this proxy. It turns TLS off, so that messages can be read.
    pub url: String,
    shared: Arc<Shared>,
    /// Its own, so that it works while the test blocks. A connection left in mid-login would hold
    /// up every `DROP DATABASE` on the server.
    runtime: Option<Runtime>,
}

struct Shared {
    link: watch::Sender<Link>,
    trap: Mutex<Option<Trap>>,
    statements: Option<Mutex<Vec<String>>>,
    server: Server,
}

enum Server {
    Port(SocketAddr),
    Socket(PathBuf),
}

/// What happens to the first `COMMIT` of a transaction that has carried the text.
#[derive(Clone)]
struct Trap {
    text: String,
    fault: CommitFault,
}

#[derive(Clone, Copy)]
enum CommitFault {
    ReplyLost,
    LinkCut,
    Withheld,
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

impl Proxy {
    pub async fn before(database: &Database) -> Self {
        let server = database.url.socket_addrs(|| Some(5432)).expect("the server's address")[0];
        Self::start(database.url.clone(), Server::Port(server), Some(Mutex::default())).await
    }

    /// For long runs, so it keeps no statements.
    pub(crate) async fn before_own(postgres: &Postgres) -> Self {
        Self::start(postgres.url().parse().expect("a URL"), Server::Socket(postgres.socket()), None)
            .await
    }

    async fn start(mut url: Url, server: Server, statements: Option<Mutex<Vec<String>>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a port");
        let listener = listener.into_std().expect("a socket");
        url.set_host(Some("127.0.0.1")).expect("a host");
        url.set_port(Some(listener.local_addr().expect("a port").port())).expect("a port");
        url.set_query(Some("sslmode=disable"));
        let link = watch::Sender::new(Link::Open);
        let shared = Arc::new(Shared { link, trap: None.into(), statements, server });
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let (runtime, state) = (runtime.expect("a runtime"), shared.clone());
        runtime.spawn(async move {
            let listener = TcpListener::from_std(listener).expect("a socket");
            while let Ok((client, _)) = listener.accept().await {
                let state = state.clone();
                tokio::spawn(async move { Connection::new(&state).connect(client).await });
            }
        });
        Self { url: url.into(), shared, runtime: Some(runtime) }
    }

    pub fn set(&self, link: Link) {
        self.shared.link.send_replace(link);
    }

    /// Waits until there is a listener to cut, and then sets [`Link::NoListener`].
    pub async fn cut_listener(&self) {
        until("a listener", async || self.statements().iter().any(|sql| is_listen(sql))).await;
        self.set(Link::NoListener);
    }

    /// The next transaction that carries this text commits, but its connection closes in place
    /// of the reply.
    pub fn swallow_commit_reply(&self, text: &str) {
        self.set_trap(text, CommitFault::ReplyLost);
    }

    /// The next transaction that carries this text commits, and the link is cut before the reply.
    pub fn cut_after_commit(&self, text: &str) {
        self.set_trap(text, CommitFault::LinkCut);
    }

    /// The next transaction that carries this text never gets its `COMMIT`, and so keeps its locks
    /// for as long as the server lets it.
    pub fn withhold_commit(&self, text: &str) {
        self.set_trap(text, CommitFault::Withheld);
    }

    fn set_trap(&self, text: &str, fault: CommitFault) {
        *self.shared.trap.lock().expect("the trap") = Some(Trap { text: text.into(), fault });
    }

    /// Waits until that transaction has come.
    pub async fn sprung(&self) {
        until("the trapped COMMIT", async || self.shared.trap.lock().expect("the trap").is_none())
            .await;
    }

    /// Takes the trap away, and says whether it was still set.
    pub(crate) fn disarm(&self) -> bool {
        self.shared.trap.lock().expect("the trap").take().is_some()
    }

    /// The SQL of every statement that has passed.
    pub fn statements(&self) -> Vec<String> {
        let statements = self.shared.statements.as_ref().expect("a proxy that keeps them");
        statements.lock().expect("the statements").clone()
    }
}

struct Connection<'a> {
    shared: &'a Shared,
    listens: AtomicBool,
    swallows: AtomicBool,
}

impl<'a> Connection<'a> {
    fn new(shared: &'a Shared) -> Self {
        Self { shared, listens: false.into(), swallows: false.into() }
    }

    async fn connect(&self, client: TcpStream) -> io::Result<()> {
        self.link_becomes(|link| link != Link::BlackHole).await;
        client.set_nodelay(true)?;
        match &self.shared.server {
            Server::Port(address) => {
                let server = TcpStream::connect(address).await?;
                server.set_nodelay(true)?;
                self.relay(client, server).await
            }
            Server::Socket(path) => self.relay(client, UnixStream::connect(path).await?).await,
        }
    }

    async fn relay(
        &self,
        mut client: TcpStream,
        server: impl AsyncRead + AsyncWrite,
    ) -> io::Result<()> {
        let (from_client, to_client) = client.split();
        let (from_server, to_server) = tokio::io::split(server);
        tokio::select! {
            biased;
            () = self.link_becomes(|link| self.is_cut(link)) => Ok(()),
            result = self.requests(from_client, to_server) => result,
            result = self.replies(from_server, to_client) => result,
        }
    }

    fn is_cut(&self, link: Link) -> bool {
        link == Link::Cut || (link == Link::NoListener && self.listens.load(SeqCst))
    }

    async fn link_becomes(&self, wanted: impl Fn(Link) -> bool) {
        self.shared.link.subscribe().wait_for(|&link| wanted(link)).await.expect("a live proxy");
    }

    async fn requests(
        &self,
        client: ReadHalf<'_>,
        server: impl AsyncWrite + Unpin,
    ) -> io::Result<()> {
        let (mut client, mut server) = (BufReader::new(client), BufWriter::new(server));
        let (mut prepared, mut carried) = (HashMap::new(), false);
        // Every message but the first has a type byte before its length.
        let mut header = 4;
        loop {
            let mut message = vec![0; header];
            client.read_exact(&mut message).await?;
            let length = u32::from_be_bytes(*message.last_chunk().expect("a length")) as usize;
            message.resize(header + length - 4, 0);
            client.read_exact(&mut message[header..]).await?;
            header = 5;
            self.link_becomes(|link| link != Link::BlackHole).await;

            let sql = statement(&message, &mut prepared).unwrap_or_default();
            self.listens.fetch_or(is_listen(&sql), SeqCst);
            let link = *self.shared.link.borrow();
            if self.is_cut(link) {
                return Ok(());
            }
            let trap = self.shared.trap.lock().expect("the trap").clone();
            carried |= trap.is_some_and(|t| memmem::find(&message, t.text.as_bytes()).is_some());
            if sql == "COMMIT" {
                let trap = self.shared.trap.lock().expect("the trap").take_if(|_| carried);
                match (trap.map(|trap| trap.fault), link) {
                    (Some(CommitFault::ReplyLost), _) => self.swallows.store(true, SeqCst),
                    (Some(CommitFault::LinkCut), _) => {
                        server.write_all(&message).await?;
                        server.flush().await?;
                        self.shared.link.send_replace(Link::Cut);
                        return Ok(());
                    }
                    (Some(CommitFault::Withheld), _) => std::future::pending().await,
                    (None, Link::SlowCommits(delay)) => sleep(delay).await,
                    (None, _) => {}
                }
            }
            carried &= sql != "COMMIT" && sql != "ROLLBACK";
            if let Some(statements) = self.shared.statements.as_ref().filter(|_| !sql.is_empty()) {
                statements.lock().expect("the statements").push(sql);
            }
            server.write_all(&message).await?;
            if client.buffer().is_empty() {
                server.flush().await?;
            }
        }
    }

    async fn replies(
        &self,
        mut server: impl AsyncRead + Unpin,
        mut client: WriteHalf<'_>,
    ) -> io::Result<()> {
        let mut buffer = vec![0; 64 << 10];
        loop {
            let length = server.read(&mut buffer).await?;
            self.link_becomes(|link| link != Link::BlackHole).await;
            if length == 0 || self.swallows.load(SeqCst) {
                return Ok(());
            }
            client.write_all(&buffer[..length]).await?;
        }
    }
}

fn is_listen(sql: &str) -> bool {
    sql.starts_with("LISTEN")
}

/// The SQL that a message runs: a simple query's own, or that of the statement that it binds.
fn statement(message: &[u8], prepared: &mut HashMap<String, String>) -> Option<String> {
    let mut strings = message.get(5..)?.split(|&b| b == 0).map(String::from_utf8_lossy);
    match message[0] {
        b'Q' => Some(strings.next()?.into()),
        b'B' => prepared.get(&*strings.nth(1)?).cloned(),
        b'P' => {
            prepared.insert(strings.next()?.into(), strings.next()?.into());
            None
        }
        _ => None,
    }
}
