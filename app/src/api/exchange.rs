//! The page's side of a call: the request, and what to make of a reply that may be a proxy's.

use atlas_protocol::{Error, ErrorKind};
use futures::future::BoxFuture;
use js_sys::JSON;
use leptos::{prelude::*, server_fn::ServerFn};
use send_wrapper::SendWrapper;
use serde::de::DeserializeOwned;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{AbortController, RequestInit, Response};

use super::{ApiError, Poll};
use crate::{browser, press};

/// The `Accept` header of the page's calls. Any of them may cross the deletion of its conversation
/// by another device. That is no fault, so it gets a 204, and not the 404 that browsers log as one.
pub const PAGE_ACCEPT: &str = "application/json; caller=page";

/// The least time between two reloads for a proxy's login.
const LOGIN_MILLIS: i64 = 10_000;

type Reply<T> = BoxFuture<'static, Result<T, ApiError>>;

/// Posts JSON, and gives the text of a reply that is no refusal.
#[inline(never)]
pub fn post(path: &str, body: String) -> Reply<String> {
    let path = path.to_owned();
    Box::pin(SendWrapper::new(async move {
        let _waiting = press::Waiting::begin();
        let (status, text) = fetch(&path, &body).await.map_err(|_| unreachable())?;
        press::lifted().await;
        // Atlas redirects no call. Some proxies ask for their login with a 403, but only for the
        // feed's request can that have no other cause.
        let wants_login = matches!(status, 0 | 401) || status == 403 && path == Poll::PATH;
        match status {
            204 => Err(Error::no_conversation().into()),
            200 => Ok(text),
            _ if wants_login && own_refusal(&text).is_none() => {
                // The proxy answers the page's own address with its login.
                browser::reload_at_most_every(LOGIN_MILLIS, "login");
                Err(Error::unavailable("A proxy in front of Atlas asks for a login.").into())
            }
            _ => Err(refusal(status, &text)),
        }
    }))
}

#[inline(never)]
pub fn read<T: DeserializeOwned + 'static>(reply: Reply<String>) -> Reply<T> {
    Box::pin(async { serde_json::from_str(&reply.await?).map_err(garbled) })
}

/// A request that is aborted when it is dropped.
struct Abort(AbortController);

impl Drop for Abort {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// The reply's status and text. A redirect is not followed, and has the status 0.
async fn fetch(path: &str, body: &str) -> Result<(u16, String), JsValue> {
    let headers =
        [r#"{"content-type":"application/json","accept":""#, PAGE_ACCEPT, r#""}"#].concat();
    let options = [r#"{"method":"POST","redirect":"manual","headers":"#, &headers, "}"].concat();
    let options: RequestInit = JSON::parse(&options)?.unchecked_into();
    let abort = Abort(AbortController::new()?);
    options.set_body(&body.into());
    options.set_signal(Some(&abort.0.signal()));
    let response = JsFuture::from(window().fetch_with_str_and_init(path, &options)).await?;
    let response: Response = response.unchecked_into();
    let text = JsFuture::from(response.text()?).await?;
    Ok((response.status(), text.as_string().unwrap_or_default()))
}

fn own_refusal(text: &str) -> Option<ApiError> {
    serde_json::from_str(text).ok()
}

/// What an unwanted reply means. A proxy's is a refusal only if it is about this very request: many
/// answer 404 or 429 while Atlas is away.
pub fn refusal(status: u16, text: &str) -> ApiError {
    let by_proxy = |kind, why| {
        Error::new(kind, format!("A proxy in front of Atlas refused this{why} ({status}).")).into()
    };
    own_refusal(text).unwrap_or_else(|| match status {
        0 => unreachable(),
        413 => by_proxy(ErrorKind::TooLarge, " as too large"),
        400 | 403 | 406 | 414 | 415 | 422 | 431 => by_proxy(ErrorKind::Forbidden, ""),
        _ => garbled(()),
    })
}

pub(super) fn unreachable() -> ApiError {
    ApiError(Error::unavailable("Atlas cannot be reached."))
}

pub(super) fn garbled<E>(_: E) -> ApiError {
    ApiError(Error::unavailable("Atlas did not answer properly. Try again."))
}
