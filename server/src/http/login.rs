//! Trades a one-time link or code for a cookie.

use atlas_app::LoginForm;
use atlas_engine::Device;
use atlas_protocol::{Error, ErrorKind};
use axum::{
    Form,
    extract::{State, rejection::FormRejection},
    http::{HeaderMap, HeaderName, Method, header::USER_AGENT},
    response::{IntoResponse, Redirect, Response},
};
use serde::Deserialize;

use super::{
    Server, TryQuery,
    access::text,
    cookie::{DestinationCookie, LoginCookie},
    destination::Destination,
    device_name,
    error::status,
    pages,
};

/// How the programs that fetch a link to show its preview name themselves.
const PREVIEWERS: [&str; 4] = ["bot", "externalhit", "preview", "whatsapp"];

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fields {
    /// The link's secret or, in the form, whatever was typed or pasted.
    link: String,
    pair: String,
    traits: Option<String>,
}

/// The query that the form is posted with.
#[derive(Deserialize)]
pub struct Next {
    /// The address that the form was shown in place of.
    next: String,
}

pub async fn open(
    State(server): State<Server>,
    method: Method,
    headers: HeaderMap,
    query: Result<Form<Fields>, FormRejection>,
) -> Response {
    let Fields { link, pair, .. } = query.map(|query| query.0).unwrap_or_default();
    if !pair.is_empty() {
        return pages::login(LoginForm::Confirm(format!("pair={pair}")));
    }
    if link.is_empty() {
        return pages::login(LoginForm::Ask(None));
    }
    if is_prefetch(&headers) {
        // A browser discards a prefetch that failed, and asks again when the link is opened.
        return pages::refused(Error::unavailable("Open this link to log in."));
    }
    if method == Method::HEAD || is_preview(&headers) {
        return pages::login(LoginForm::Ask(Some("To log in, paste your link here.".to_owned())));
    }
    match redeem(&server, &headers, &format!("link={link}"), None, None).await {
        // People open their link again, from the terminal or a bookmark.
        Err(_) if server.caller(&headers).await.is_ok() => Redirect::to("/").into_response(),
        result => result.unwrap_or_else(pages::refused),
    }
}

/// Takes a pasted link or a code, for where links do not open, as in an app on the Home Screen.
pub async fn paste(
    State(server): State<Server>,
    headers: HeaderMap,
    query: TryQuery<Next>,
    form: Result<Form<Fields>, FormRejection>,
) -> Response {
    let result = async {
        server.check_origin(&headers)?;
        let form = form.map_err(|rejection| Error::bad_request(rejection.body_text()))?;
        let next = query.ok().and_then(|query| Destination::parse(&query.next));
        redeem(&server, &headers, &form.link, form.traits.as_deref(), next).await
    };
    result.await.unwrap_or_else(pages::refused)
}

async fn redeem(
    server: &Server,
    headers: &HeaderMap,
    given: &str,
    traits: Option<&str>,
    next: Option<Destination>,
) -> Result<Response, Error> {
    let accounts = &server.engine.accounts;
    let cookie = LoginCookie::new(server, headers);
    let name = device_name::of(text(headers, USER_AGENT).unwrap_or_default(), traits);
    let device = Device { name, cookie: cookie.read(headers) };
    let secret = match given.trim().rsplit_once('=') {
        Some((key, link)) if key.ends_with("pair") => accounts.redeem_pairing(link, device).await,
        Some((_, link)) => accounts.redeem_link(link, device).await,
        None if given.contains('_') => accounts.redeem_link(given.trim(), device).await,
        None => match accounts.redeem_code(given, device).await {
            Err(error) if error.kind == ErrorKind::Unauthorized => {
                let form =
                    LoginForm::Correct { notice: error.message.clone(), typed: given.into() };
                return Ok((status(&error), pages::login(form)).into_response());
            }
            result => result,
        },
    }?;
    let remembered = DestinationCookie::new(server, headers);
    let next = next.or_else(|| remembered.read(headers));
    let redirect = Redirect::to(next.as_ref().map_or("/", Destination::as_str));
    Ok((cookie.set(secret), remembered.replace(headers, None), redirect).into_response())
}

fn is_prefetch(headers: &HeaderMap) -> bool {
    let purpose = |name| text(headers, HeaderName::from_static(name));
    ["sec-purpose", "purpose"].into_iter().filter_map(purpose).any(|it| it.contains("prefetch"))
}

fn is_preview(headers: &HeaderMap) -> bool {
    let agent = text(headers, USER_AGENT).unwrap_or_default().to_ascii_lowercase();
    PREVIEWERS.iter().any(|word| agent.contains(word))
}
