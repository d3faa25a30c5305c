//! Every route that the server answers.

mod access;
mod assets;
mod attachments;
mod calls;
mod content;
mod cookie;
mod device_name;
mod downloads;
mod feed;
mod files;
mod headers;
mod login;
mod metrics;
mod pages;
mod pulse;
mod refusal;
mod seats;
mod turn_log;

use std::sync::Arc;

use atlas_engine::Engine;
use atlas_protocol::{Error, ErrorKind};
use axum::{
    Router,
    extract::{DefaultBodyLimit, State},
    http::{Method, StatusCode},
    middleware::map_response,
    response::IntoResponse,
    routing::{get, post},
};
use tower_http::compression::{CompressionLayer, CompressionLevel, predicate::SizeAbove};

pub use self::metrics::MetricsToken;
use self::{pulse::Pulses, refusal::Refusal, seats::Seats};
use crate::address::Address;

#[derive(Clone)]
struct Server {
    engine: Arc<Engine>,
    public_url: Option<Address>,
    metrics_token: Option<MetricsToken>,
    pulses: Arc<Pulses>,
    seats: Arc<Seats>,
}

pub fn router(
    engine: Arc<Engine>,
    public_url: Option<Address>,
    metrics_token: Option<MetricsToken>,
    most_feeds: usize,
) -> Router {
    let seats = Arc::new(Seats::new(most_feeds));
    let compression = CompressionLayer::new()
        .quality(CompressionLevel::Precise(3))
        .compress_when(SizeAbove::new(1024));
    Router::new()
        .route("/", get(pages::home))
        .route("/c/{id}", get(pages::conversation))
        .route("/login", get(login::open).post(login::paste).layer(DefaultBodyLimit::max(4096)))
        .route("/api/feed", get(feed::open))
        .route("/api/{call}", post(calls::call).layer(DefaultBodyLimit::max(calls::BODY_BYTES)))
        .route("/api/conversations/{id}/frames", get(downloads::frames))
        .route("/api/conversations/{id}/frames/{seq}", get(downloads::frame))
        .route("/api/conversations/{id}/frames/{seq}/media/{index}", get(content::media))
        .route("/api/conversations/{id}/text/{first}/{last}/{piece}", get(content::text))
        .route("/api/conversations/{id}/transcript.md", get(downloads::transcript))
        .route("/healthz", get(health))
        .route("/metrics", get(metrics::scrape))
        .layer(compression)
        .route("/api/conversations/{id}/file", get(files::download))
        .route("/api/conversations/{id}/attachments", post(attachments::upload))
        .route(
            "/api/conversations/{id}/attachments/{attachment}",
            get(attachments::download).delete(attachments::discard),
        )
        .route("/api/conversations/{id}/turns/{turn}/follow", get(turn_log::follow))
        .route("/service-worker.js", get(assets::service_worker))
        .route("/assets/{name}", get(assets::serve))
        .method_not_allowed_fallback(wrong_method)
        .fallback(async || nothing_here())
        .layer(map_response(headers::harden))
        .with_state(Server { engine, public_url, metrics_token, pulses: Arc::default(), seats })
}

async fn health(State(server): State<Server>) -> Result<&'static str, Refusal> {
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
    (StatusCode::METHOD_NOT_ALLOWED, Refusal(Error::bad_request(message)))
}

fn nothing_here() -> Refusal {
    Refusal(Error::new(ErrorKind::NotFound, "There is nothing at this address."))
}
