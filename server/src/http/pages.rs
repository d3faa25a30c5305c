//! Renders the pages.

use atlas_app::{Boot, LoginForm, login_page, shell};
use atlas_protocol::{ConversationId, Cursor, Error, ErrorKind};
use axum::{
    extract::{Path, State, rejection::PathRejection},
    http::{HeaderMap, StatusCode, Uri, header::REFRESH},
    response::{Html, IntoResponse, Response},
};
use leptos::{
    IntoView,
    nonce::Nonce,
    prelude::{Owner, provide_context},
};
use uuid::Uuid;

use super::{
    Server, assets,
    cookie::DestinationCookie,
    destination::Destination,
    error::status,
    headers::{SECRET_ADDRESS, page_policy},
};

pub async fn home(State(server): State<Server>, uri: Uri, headers: HeaderMap) -> Response {
    app(&server, &headers, &uri, None).await.unwrap_or_else(refused)
}

pub async fn conversation(
    State(server): State<Server>,
    id: Result<Path<ConversationId>, PathRejection>,
    uri: Uri,
    headers: HeaderMap,
) -> Response {
    // A malformed id names no conversation, and neither does the nil one.
    let id = id.map_or(ConversationId(Uuid::nil()), |id| id.0);
    app(&server, &headers, &uri, Some(id)).await.unwrap_or_else(refused)
}

async fn app(
    server: &Server,
    headers: &HeaderMap,
    uri: &Uri,
    conversation: Option<ConversationId>,
) -> Result<Response, Error> {
    let user = match server.caller(headers).await {
        Err(error) if error.kind == ErrorKind::Unauthorized => {
            let wanted = uri.path_and_query().and_then(|it| Destination::parse(it.as_str()));
            let cookie = DestinationCookie::new(server, headers).replace(headers, wanted);
            return Ok((status(&error), cookie, login(LoginForm::Ask(None))).into_response());
        }
        caller => caller?.user,
    };
    let mut subscriber =
        server.engine.feeds.follow(user.id, Cursor { conversation, ..Cursor::default() });
    let (update, hosts) = tokio::try_join!(subscriber.next(), server.engine.hosts.list())?;
    let status = if update.missing { StatusCode::NOT_FOUND } else { StatusCode::OK };
    let boot = Boot { user: user.name, update, hosts };
    Ok((status, render(|| shell(boot, &assets::urls()))).into_response())
}

pub fn login(form: LoginForm) -> Response {
    (SECRET_ADDRESS, render(|| login_page(&assets::urls(), form))).into_response()
}

pub fn refused(error: Error) -> Response {
    // The page comes back by itself once the database does.
    let retry = (error.kind == ErrorKind::Unavailable).then_some([(REFRESH, "3")]);
    (status(&error), retry, login(LoginForm::Ask(Some(error.message)))).into_response()
}

fn render<V: IntoView>(view: impl FnOnce() -> V) -> Response {
    let nonce = Nonce::new();
    let html = Owner::new().with(|| {
        provide_context(nonce.clone());
        view().to_html()
    });
    (page_policy(&nonce), Html(html)).into_response()
}
