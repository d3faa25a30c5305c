//! The server's life, from binding its port to shutting down.

use std::{
    io::{ErrorKind, stdout},
    net::SocketAddr,
    sync::Arc,
};

use anyhow::{Result, anyhow, bail};
use atlas_engine::{Engine, FIRST_USER, HttpClient, Shutdown};
use atlas_protocol::limits::{CONNECTIONS, FEEDS, REQUEST_WAIT};
use rustix::process::{Resource, getrlimit, setrlimit};
use tokio::{
    net::TcpListener,
    signal::unix::{Signal, SignalKind, signal},
    task::spawn_blocking,
};

use crate::{
    address::Address,
    cli::Options,
    client::local,
    config, connections,
    http::{self, MetricsToken},
    outbound, print,
};

/// The limit on open files that the server asks for. Viewers and agents take them, but agents
/// inherit the limit and some programs loop over all of it, so it is not as high as it could be.
const DESCRIPTORS: u64 = 65_536;

pub async fn run(options: Options) -> Result<()> {
    let settings = config::settings(&options)?;
    let metrics_token = options.metrics_token.as_deref().map(MetricsToken::new).transpose()?;
    let data_dir = settings.location.data_dir.clone();
    let descriptors = raise_descriptor_limit();
    // The port comes first: a server that cannot serve must not take up anyone's turns.
    let listener = bind(options.listen).await?;
    let listening = listener.local_addr()?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let own = Address::of_listener(listening)?;
    let address = options.public_url.clone().unwrap_or_else(|| own.clone());
    let http_client = HttpClient { address: address.url(), post: outbound::post };
    tracing::info!(
        version = env!("CARGO_PKG_VERSION"),
        host = settings.host.as_ref().map(|host| &host.label),
        data = %data_dir.display(),
        database = if settings.location.database_url.is_some() { "postgres" } else { "sqlite" },
        "Atlas is starting"
    );
    for missing in config::missing_projects(&settings) {
        tracing::warn!("{missing}");
    }
    let engine = Arc::new(Engine::start(settings, http_client).await?);

    let (remembered, folder) = (address.clone(), data_dir.clone());
    spawn_blocking(move || remembered.remember(&folder)).await??;
    let accounts = &engine.accounts;
    let commands = local::serve(&data_dir, accounts.clone(), [&own, &address]);
    let ready = format!("Atlas is listening on http://{listening}");
    // Output that is collected is read by people who may not log in.
    if options.log_format.is_collected(stdout()) {
        tracing::info!("{ready} (`atlas login-link` prints a link to log in with)");
    } else {
        let secret = accounts.issue_link(accounts.user_named(FIRST_USER).await?.id).await?;
        print(&format!("{ready}\nLog in as {FIRST_USER}: {}", address.login_link(&secret)))?;
    }

    // A quarter of the descriptors is left for agents and the database.
    let feeds = FEEDS.min(descriptors / 2);
    let router = http::router(engine.clone(), options.public_url, metrics_token, feeds);
    let most = CONNECTIONS.min(descriptors / 4);
    // It serves on through the shutdown, so that open pages see how their turns end.
    let served = tokio::select! {
        never = connections::serve(listener, router, most, REQUEST_WAIT) => match never {},
        never = commands => match never {},
        cause = engine.failed() => Err(anyhow!(cause)),
        result = shut_down(&engine, &mut terminate, &mut interrupt) => result,
    };
    if let Err(error) = accounts.close().await {
        tracing::warn!(%error, "the database could not be closed; keep atlas.db-wal with it");
    }
    served
}

async fn shut_down(engine: &Engine, terminate: &mut Signal, interrupt: &mut Signal) -> Result<()> {
    let how = tokio::select! {
        _ = terminate.recv() => {
            tracing::info!("Shutting down. Agents go on, for the next server to take up.");
            Shutdown::KeepAgents
        }
        _ = interrupt.recv() => {
            tracing::info!("Shutting down, and ending the agents.");
            Shutdown::EndAgents
        }
    };
    tokio::select! {
        () = engine.shut_down(how) => Ok(()),
        _ = interrupt.recv() => bail!("Left without waiting. Any agents end within the lease."),
    }
}

async fn bind(address: SocketAddr) -> Result<TcpListener> {
    TcpListener::bind(address).await.map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => anyhow!(
            "{address} is already in use. If Atlas is running there, `atlas login-link` gets you \
             in. Otherwise choose another port with --listen."
        ),
        _ => anyhow!("Cannot listen on {address}: {error}. Choose another address with --listen."),
    })
}

/// Raises the limit on open files, and gives the one that then holds.
fn raise_descriptor_limit() -> usize {
    let mut limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.map_or(DESCRIPTORS, |maximum| maximum.min(DESCRIPTORS));
    limit.current = limit.current.map(|current| current.max(wanted));
    if let Err(error) = setrlimit(Resource::Nofile, limit) {
        tracing::warn!("Cannot raise the limit on open files to {wanted}: {error}");
    }
    getrlimit(Resource::Nofile).current.and_then(|it| it.try_into().ok()).unwrap_or(usize::MAX)
}
