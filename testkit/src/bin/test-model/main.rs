//! A stand-in model on loopback, so that real agents run with no account and no network.

mod dialect;
mod gemini;
mod refusal;
mod reply;

use std::convert::Infallible;
use std::fs::File;
use std::io::Write;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::StatusCode;
use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::serve::ListenerExt;
use axum::{Json, Router};
use clap::Parser;
use futures::{StreamExt, stream};
use rustix::process::{Signal, set_parent_process_death_signal};
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::time::{Instant, sleep_until};

use crate::dialect::Dialect;
use crate::refusal::refuse;
use crate::reply::Reply;

#[derive(Parser)]
struct Flags {
    /// 0 lets the system pick. The model's URL is printed on stdout
    #[arg(long, default_value_t = 0)]
    port: u16,
    /// Appends each request to this file, as a line of JSON
    #[arg(long)]
    log: Option<PathBuf>,
    /// Ends when the process that started it does
    #[arg(long)]
    die_with_parent: bool,
}

type Log = Option<Arc<File>>;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let flags = Flags::parse();
    if flags.die_with_parent {
        set_parent_process_death_signal(Some(Signal::KILL))?;
    }
    let log = flags.log.map(|path| File::options().create(true).append(true).open(path));
    let route = |dialect| post(move |log, request| answer(dialect, log, request));
    let routes = Router::new()
        .route("/v1/chat/completions", route(Dialect::Chat))
        .route("/v1/messages", route(Dialect::Messages))
        .route("/v1/responses", route(Dialect::Responses))
        .route("/v1beta/models/{call}", post(answer_gemini))
        .layer(DefaultBodyLimit::disable())
        .with_state(log.transpose()?.map(Arc::new));
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, flags.port)).await?;
    println!("http://{}", listener.local_addr()?);
    let listener = listener.tap_io(|socket| socket.set_nodelay(true).expect("a TCP socket"));
    Ok(axum::serve(listener, routes).await?)
}

async fn answer_gemini(log: State<Log>, call: Path<String>, request: Json<Value>) -> Response {
    answer(Dialect::Gemini, log, Json(gemini::as_chat(&call, &request))).await
}

async fn answer(dialect: Dialect, State(log): State<Log>, Json(request): Json<Value>) -> Response {
    if let Some(mut log) = log.as_deref()
        && let Err(error) = log.write_all(format!("{request}\n").as_bytes())
    {
        return refuse(StatusCode::BAD_REQUEST, &format!("cannot log the request: {error}"));
    }
    let reply = match Reply::to(&request) {
        Ok(reply) => reply,
        Err(refusal) => return refusal.response(dialect),
    };
    if request["stream"] != true {
        return refuse(StatusCode::BAD_REQUEST, "this model only streams");
    }
    let (start, pace) = (Instant::now(), reply.pace);
    let events = dialect.events(&request["model"], &reply).into_iter().zip(0..);
    let paced = stream::iter(events).then(move |(data, index)| async move {
        if !pace.is_zero() {
            sleep_until(start + pace * index).await;
        }
        let event = data["type"].as_str().into_iter().fold(Event::default(), Event::event);
        Ok::<_, Infallible>(event.data(data.as_str().map_or_else(|| data.to_string(), Into::into)))
    });
    Sse::new(paced).into_response()
}
