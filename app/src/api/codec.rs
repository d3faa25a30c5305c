//! How a server function's arguments and refusals cross the wire.

use atlas_protocol::Error;
use leptos::server_fn::{
    ContentType, Protocol,
    client::Client,
    codec::JsonEncoding,
    error::{FromServerFnError, ServerFnErrorErr},
    request::Req,
    response::TryRes,
    server::Server,
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use super::exchange::{garbled, post, read, unreachable};

const JSON: &str = JsonEncoding::CONTENT_TYPE;

/// A refusal by the server, or the failure to reach it, which has the kind `Unavailable`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(transparent)]
#[error(transparent)]
pub struct ApiError(#[from] pub Error);

impl FromServerFnError for ApiError {
    type Encoder = JsonEncoding;

    fn from_server_fn_error(error: ServerFnErrorErr) -> Self {
        match error {
            ServerFnErrorErr::Request(_) => unreachable(),
            other => garbled(other),
        }
    }
}

/// A `POST` of JSON. The page has one copy of the exchange for all calls, where Leptos's own protocol
/// would be inlined into each caller.
pub struct Call;

impl<I, O, C, S> Protocol<I, O, C, S, ApiError> for Call
where
    I: Serialize + DeserializeOwned + Send,
    O: Serialize + DeserializeOwned + 'static,
    C: Client<ApiError> + 'static,
    S: Server<ApiError>,
{
    const METHOD: http::Method = http::Method::POST;

    async fn run_server<F, R>(request: S::Request, function: F) -> Result<S::Response, ApiError>
    where
        F: Fn(I) -> R + Send,
        R: Future<Output = Result<O, ApiError>> + Send,
    {
        let arguments = arguments(&request.try_into_bytes().await?).map_err(Error::bad_request)?;
        let reply = function(arguments).await?;
        S::Response::try_from_string(JSON, serde_json::to_string(&reply).map_err(garbled)?)
    }

    fn run_client(path: &str, arguments: I) -> impl Future<Output = Result<O, ApiError>> + Send {
        read(post(path, serde_json::to_string(&arguments).expect("arguments are plain data")))
    }
}

/// Reads a call's arguments from a JSON object, so that each refusal names its field.
fn arguments<T: DeserializeOwned + Serialize>(body: &[u8]) -> Result<T, String> {
    let fields = Value::Object(fields(body)?);
    let arguments: T = serde_path_to_error::deserialize(&fields).map_err(|error| {
        match error.path().iter().next() {
            Some(_) => format!("The field `{}` is wrong: {}.", error.path(), error.inner()),
            None => format!("The request is incomplete: {}.", error.inner()),
        }
    })?;
    // Ignoring a misspelt `turn` would let a Stop hit some other turn.
    let known = serde_json::to_value(&arguments).map_err(|error| error.to_string())?;
    let mut names = fields.as_object().into_iter().flat_map(Map::keys);
    match names.find(|name| known.get(name).is_none()) {
        Some(name) => Err(format!("This call has no field `{name}`.")),
        None => Ok(arguments),
    }
}

fn fields(body: &[u8]) -> Result<Map<String, Value>, String> {
    if body.is_empty() {
        return Ok(Map::new());
    }
    let mut fields: Map<String, Value> = serde_json::from_slice(body)
        .map_err(|error| format!("The body is not a JSON object: {error}."))?;
    // A malformed id names no conversation, and neither does the nil one: both get one answer.
    if let Some(Value::String(id)) = fields.get_mut("conversation")
        && id.parse::<uuid::Uuid>().is_err()
    {
        *id = uuid::Uuid::nil().to_string();
    }
    Ok(fields)
}
