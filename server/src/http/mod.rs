//! Every route that the server answers.

mod access;
mod assets;
mod attachments;
mod calls;
mod content;
mod cookie;
mod destination;
mod device_name;
mod downloads;
mod error;
mod feed;
mod feed_limits;
mod files;
mod headers;
mod heartbeat;
mod login;
mod metrics;
mod pages;
mod turn_log;

use std::sync::Arc;

use atlas_engine::Engine;
use atlas_protocol::{Error, ErrorKind};
use axum::{
    Router,
    extract::{
        DefaultBodyLimit, Path, Query, State,
        rejection::{PathRejection, QueryRejection},
    },
    http::{Method, StatusCode},
    middleware::map_response,
    response::IntoResponse,
    routing::{MethodRouter, get, post},
};
use leptos::server_fn::axum::server_fn_paths;
use tower_http::compression::{CompressionLayer, CompressionLevel, predicate::SizeAbove};

pub use self::metrics::MetricsToken;
use self::{error::HttpError, feed_limits::FeedLimits, heartbeat::Heartbeats};
use crate::address::Address;

const CALLS: &str = "/api/{call}";

/// Extractors that leave it to their handler to say what is wrong.
type TryPath<T> = Result<Path<T>, PathRejection>;
type TryQuery<T> = Result<Query<T>, QueryRejection>;

#[derive(Clone)]
struct Server {
    engine: Arc<Engine>,
    public_url: Option<Address>,
    metrics_token: Option<MetricsToken>,
    heartbeats: Arc<Heartbeats>,
    limits: Arc<FeedLimits>,
}

type Route = (&'static str, MethodRouter<Server>);

/// The routes whose responses are compressed as they are sent.
fn compressed_routes() -> Vec<Route> {
    vec![
        ("/", get(pages::home)),
        ("/c/{id}", get(pages::conversation)),
        ("/login", get(login::open).post(login::paste).layer(DefaultBodyLimit::max(4096))),
        ("/api/feed", get(feed::open)),
        ("/api/diagram", post(content::diagram)),
        (CALLS, post(calls::call).layer(DefaultBodyLimit::max(calls::BODY_BYTES))),
        ("/api/conversations/{id}/frames", get(downloads::frames)),
        ("/api/conversations/{id}/frames/{seq}", get(downloads::frame)),
        ("/api/conversations/{id}/frames/{seq}/media/{index}", get(content::media)),
        ("/api/conversations/{id}/text/{first}/{last}/{piece}", get(content::text)),
        ("/api/conversations/{id}/transcript.md", get(downloads::transcript)),
        ("/healthz", get(health)),
        ("/metrics", get(metrics::scrape)),
    ]
}

/// The routes of files, which may be compressed already, and of streams that must not be held back.
fn plain_routes() -> Vec<Route> {
    vec![
        ("/api/conversations/{id}/file", get(files::download)),
        ("/api/conversations/{id}/attachments", post(attachments::upload)),
        (
            "/api/conversations/{id}/attachments/{attachment}",
            get(attachments::download).delete(attachments::discard),
        ),
        ("/api/conversations/{id}/turns/{turn}/follow", get(turn_log::follow)),
        ("/service-worker.js", get(assets::service_worker)),
        ("/assets/{*name}", get(assets::serve)),
    ]
}

/// Every path that the router answers, with each call by itself.
pub fn paths() -> impl Iterator<Item = &'static str> {
    let routes = compressed_routes().into_iter().chain(plain_routes()).map(|(path, _)| path);
    routes.filter(|path| *path != CALLS).chain(server_fn_paths().map(|(path, _)| path))
}

pub fn router(
    engine: Arc<Engine>,
    public_url: Option<Address>,
    metrics_token: Option<MetricsToken>,
    most_feeds: usize,
) -> Router {
    let limits = Arc::new(FeedLimits::new(most_feeds));
    let compression = CompressionLayer::new()
        .quality(CompressionLevel::Precise(3))
        .compress_when(SizeAbove::new(1024));
    let add = |router: Router<Server>, (path, route): Route| router.route(path, route);
    let compressed = compressed_routes().into_iter().fold(Router::new(), add).layer(compression);
    plain_routes()
        .into_iter()
        .fold(compressed, add)
        .method_not_allowed_fallback(wrong_method)
        .fallback(async || nothing_here())
        .layer(map_response(headers::harden))
        .with_state(Server {
            engine,
            public_url,
            metrics_token,
            heartbeats: Arc::default(),
            limits,
        })
}

async fn health(State(server): State<Server>) -> Result<&'static str, HttpError> {
    // Anyone may ask, so the cause goes to the log and not into the answer.
    server.engine.healthy().await.map_err(|error| {
        tracing::warn!("The health check failed: {error}");
        Error::unavailable("Atlas cannot reach its database.")
    })?;
    Ok("ok\n")
}

async fn wrong_method(method: Method) -> impl IntoResponse {
    let message =
        format!("This address does not take {method}. The Allow header says what it takes.");
    (StatusCode::METHOD_NOT_ALLOWED, HttpError(Error::bad_request(message)))
}

fn nothing_here() -> HttpError {
    HttpError(Error::new(ErrorKind::NotFound, "There is nothing at this address."))
}
