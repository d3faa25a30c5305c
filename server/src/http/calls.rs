//! Runs a server function for a caller, and gives its refusal the right status.

use atlas_app::api::{self, Caller};
use atlas_protocol::{Error, ErrorKind, StopOutcome, Stopped, limits::PROMPT_BYTES};
use axum::{
    Json,
    body::{Body, Bytes, to_bytes},
    extract::{FromRequest, Request, State},
    http::{StatusCode, header::ACCEPT, request::Parts},
    response::{IntoResponse, Response},
};
use leptos::{
    prelude::provide_context,
    server_fn::{ServerFn, axum::server_fn_paths},
};

use super::{HttpError, Server, access::text, assets, cookie::LoginCookie, heartbeat};

/// The largest body: it fits the longest prompt, even if JSON takes six bytes for each of its own.
pub const BODY_BYTES: usize = 6 * PROMPT_BYTES + (64 << 10);

/// The calls that only wait for news. Each holds a feed permit, and ends with its login.
const WAITING: [&str; 2] = [api::Poll::PATH, api::FollowPairing::PATH];

pub async fn call(State(server): State<Server>, request: Request) -> Result<Response, HttpError> {
    if WAITING.contains(&request.uri().path()) {
        return Ok(run(server, request).await?);
    }
    // A dropped connection drops this future, and must not leave a command half done. The task
    // ends by itself, since the engine bounds every wait.
    let failed = |_| Error::unavailable("Atlas failed on this request. Its log has the cause.");
    Ok(tokio::spawn(run(server, request)).await.map_err(failed)??)
}

async fn run(server: Server, request: Request) -> Result<Response, Error> {
    let (head, body) = request.into_parts();
    let path = head.uri.path();
    let caller = if path == api::Stop::PATH {
        match server.caller_for_stop(&head.headers).await {
            Err(error) if error.kind == ErrorKind::Unavailable => {
                let unconfirmed = Stopped { outcome: StopOutcome::Unconfirmed, running: None };
                return Ok(Json(unconfirmed).into_response());
            }
            caller => caller?,
        }
    } else {
        server.caller(&head.headers).await?
    };
    require_known(path)?;
    let answer = async { dispatch(&server, &caller, head.clone(), read(&head, body).await?).await };
    let response = if WAITING.contains(&path) {
        let _permit = server.limits.take(caller.user.id)?;
        let heartbeat = server.heartbeats.of(&caller).await;
        tokio::select! { answer = answer => answer?, end = heartbeat::end_of(heartbeat) => return Err(end) }
    } else {
        let is_from_page = text(&head.headers, ACCEPT) == Some(api::PAGE_ACCEPT);
        match answer.await {
            Err(error) if is_from_page && error == Error::no_conversation() => {
                StatusCode::NO_CONTENT.into_response()
            }
            answer => answer?,
        }
    };
    if path == api::LogOut::PATH {
        return Ok((LoginCookie::new(&server, &head.headers).clear(), response).into_response());
    }
    Ok(response)
}

fn require_known(path: &str) -> Result<(), Error> {
    let mut known: Vec<_> = server_fn_paths().map(|(path, _)| path).collect();
    if known.contains(&path) {
        return Ok(());
    }
    known.sort_unstable();
    let message = format!("There is no such call. These exist: {}", known.join(" "));
    Err(Error::new(ErrorKind::NotFound, message))
}

async fn read(head: &Parts, body: Body) -> Result<Bytes, Error> {
    Bytes::from_request(Request::from_parts(head.clone(), body), &()).await.map_err(|rejection| {
        if rejection.status() != StatusCode::PAYLOAD_TOO_LARGE {
            return Error::bad_request(rejection.body_text());
        }
        let message =
            format!("The request is too large. A prompt may hold {} MiB.", PROMPT_BYTES >> 20);
        Error::new(ErrorKind::TooLarge, message)
    })
}

async fn dispatch(
    server: &Server,
    caller: &Caller,
    mut head: Parts,
    body: Bytes,
) -> Result<Response, Error> {
    // Leptos takes a request that accepts HTML for a form's, and answers with a redirect.
    head.headers.remove(ACCEPT);
    let (caller, site) = (caller.clone(), server.site(&head.headers));
    let request = Request::from_parts(head, body.into());
    let provide = move || {
        provide_context(caller.clone());
        provide_context(site.clone());
        provide_context(assets::build());
    };
    let response =
        leptos_axum::handle_server_fns_with_context(provide, request).await.into_response();
    if response.status().is_success() {
        return Ok(response);
    }
    // Leptos answers every error with 500. Its body is ours, and holds the true kind.
    let body = to_bytes(response.into_body(), usize::MAX).await.unwrap_or_default();
    Err(serde_json::from_slice(&body)
        .unwrap_or_else(|_| Error::unavailable(String::from_utf8_lossy(&body))))
}
