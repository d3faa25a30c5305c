//! The HTTP API, as the commands call it. Whatever another try may cure is `Unavailable`.

use std::{env, path::PathBuf, time::Duration};

use anyhow::ensure;
use atlas_engine::EgressPolicy;
use atlas_protocol::{ConversationId, Error, ErrorKind};
use axum::{
    body::{Body, to_bytes},
    http::{Method, Request, header::LOCATION},
};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::time::timeout;

use super::{
    Server,
    local::{self, Credentials},
};
use crate::{cli::Options, outbound};

const TOKEN: &str = "ATLAS_TOKEN";
/// The wait for an answer: longer than the server takes over a Stop, with its default time-outs.
const CALL_WAIT: Duration = Duration::from_mins(3);
/// The wait for a new conversation, whose worktree may have hooks to run.
const CREATE_WAIT: Duration = Duration::from_mins(12);
const ANSWER_BYTES: usize = 64 << 20;

pub struct Client {
    /// The address for links.
    site: String,
    endpoint: Endpoint,
}

enum Endpoint {
    Remote(Credentials),
    /// The server that holds a data folder. It is asked before each request, because one that
    /// restarts may move, and has a new token.
    Local {
        data_dir: PathBuf,
        user: String,
        token: Option<String>,
    },
}

impl Client {
    pub async fn connect(server: &Server, options: &Options) -> anyhow::Result<Self> {
        let token = env::var(TOKEN).ok().map(|it| it.trim().to_owned()).filter(|it| !it.is_empty());
        let is_whole = token.iter().all(|token| token.bytes().all(|byte| byte.is_ascii_graphic()));
        ensure!(is_whole, "{TOKEN} holds something that is not a token.");
        let endpoint = match (&server.url, token) {
            (Some(url), Some(token)) => {
                Endpoint::Remote(Credentials { url: url.to_string(), site: url.to_string(), token })
            }
            (Some(_), None) => anyhow::bail!(
                "--url needs a token in {TOKEN}. Make one under “Devices and tokens” in the page, \
                 or with `atlas token create` where that Atlas runs."
            ),
            (None, token) => {
                let (data_dir, user) = (options.location()?.data_dir, server.whose.user.clone());
                Endpoint::Local { data_dir, user, token }
            }
        };
        Ok(Self { site: endpoint.credentials().await?.site, endpoint })
    }

    pub fn is_local(&self) -> bool {
        matches!(self.endpoint, Endpoint::Local { .. })
    }

    pub fn link(&self, conversation: ConversationId) -> String {
        format!("{}/c/{conversation}", self.site)
    }

    pub async fn call<T: DeserializeOwned>(&self, name: &str, body: &Value) -> Result<T, Error> {
        let wait = if name == "create_conversation" { CREATE_WAIT } else { CALL_WAIT };
        let path = format!("/api/{name}");
        let answer = self.request(Method::POST, &path, body.to_string(), wait).await?;
        serde_json::from_slice(&self.whole(answer).await?).map_err(|error| {
            Error::conflict(format!(
                "{} does not answer as this version of Atlas: {error}.",
                self.site
            ))
        })
    }

    pub async fn get(&self, path: &str) -> Result<Body, Error> {
        self.request(Method::GET, path, String::new(), CALL_WAIT).await
    }

    async fn request(
        &self,
        method: Method,
        path: &str,
        body: String,
        wait: Duration,
    ) -> Result<Body, Error> {
        let Credentials { url, token, .. } = self.endpoint.credentials().await?;
        let request = Request::builder()
            .method(method)
            .uri(format!("{url}{path}"))
            .header("authorization", format!("Bearer {token}"))
            .header("content-type", "application/json")
            .body(body.into())
            .map_err(|error| Error::bad_request(error.to_string()))?;
        let unreachable =
            |cause| Error::unavailable(format!("Cannot reach Atlas at {url}: {cause}."));
        let answer = timeout(wait, outbound::send(request, EgressPolicy::Anywhere)).await;
        let answer = answer.map_err(|_| unreachable("it did not answer in time".into()))?;
        let (head, body) =
            answer.map_err(|error| unreachable(error.root_cause().to_string()))?.into_parts();
        if head.status.is_success() {
            return Ok(body);
        }
        Err(serde_json::from_slice(&self.whole(body).await?).unwrap_or_else(|_| {
            let moved = head.headers.get(LOCATION).and_then(|to| to.to_str().ok());
            let moved = moved.map(|to| format!(", to {to}")).unwrap_or_default();
            // A proxy answers so while the server behind it restarts.
            let passes = head.status.is_server_error();
            let kind = if passes { ErrorKind::Unavailable } else { ErrorKind::BadRequest };
            Error::new(
                kind,
                format!("Something other than Atlas at {url} answered {}{moved}.", head.status),
            )
        }))
    }

    async fn whole(&self, body: Body) -> Result<Vec<u8>, Error> {
        let bytes =
            timeout(CALL_WAIT, to_bytes(body, ANSWER_BYTES)).await.ok().and_then(Result::ok);
        let broken = || Error::unavailable(format!("The answer from {} broke off.", self.site));
        bytes.map(Vec::from).ok_or_else(broken)
    }
}

impl Endpoint {
    async fn credentials(&self) -> Result<Credentials, Error> {
        match self {
            Self::Remote(credentials) => Ok(credentials.clone()),
            Self::Local { data_dir, user, token } => {
                let credentials = local::credentials(data_dir, user).await?;
                Ok(Credentials { token: token.clone().unwrap_or(credentials.token), ..credentials })
            }
        }
    }
}
