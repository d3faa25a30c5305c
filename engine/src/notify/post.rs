//! One request to a service, and what its answer means. The server makes the connection.

use std::time::Duration;

use atlas_model::Result;
use futures::future::BoxFuture;
use http::{Request, Response, StatusCode, header::RETRY_AFTER};
use tokio::time::timeout;
use url::Url;

use super::{EgressPolicy, Notifier};

/// A function that sends a request and follows no redirect. It gives the start of the answer, or
/// why there is none.
pub type Post =
    fn(Request<Vec<u8>>, EgressPolicy) -> BoxFuture<'static, Result<Response<Vec<u8>>, String>>;

pub struct HttpClient {
    /// Where browsers find this Atlas.
    pub address: Url,
    pub post: Post,
}

pub struct Failure {
    /// A sentence, which holds no secret.
    pub cause: String,
    /// The least pause before another try, if one may work.
    pub again: Option<Duration>,
}

impl Failure {
    pub fn permanent(cause: impl ToString) -> Self {
        Self { cause: cause.to_string(), again: None }
    }

    pub fn transient(cause: impl ToString) -> Self {
        Self { cause: cause.to_string(), again: Some(Duration::ZERO) }
    }

    pub fn of_answer(cause: String, answer: &Response<Vec<u8>>) -> Self {
        let status = answer.status();
        let passes = status.is_server_error()
            || matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT);
        let seconds =
            answer.headers().get(RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
        Self { cause, again: passes.then(|| Duration::from_secs(seconds.unwrap_or(0))) }
    }
}

impl Notifier {
    pub(super) async fn post(
        &self,
        who: &str,
        request: http::Result<Request<Vec<u8>>>,
        policy: EgressPolicy,
    ) -> Result<Response<Vec<u8>>, Failure> {
        let request = request
            .map_err(|error| Failure::permanent(format!("{who} cannot be called: {error}.")))?;
        let host = request.uri().host().unwrap_or_default().to_owned();
        match timeout(self.timing.notification_wait(), (self.http_client.post)(request, policy))
            .await
        {
            Ok(Ok(answer)) => Ok(answer),
            // A certificate's error names the host, which some hooks keep their secret in.
            Ok(Err(cause)) => Err(format!("cannot be reached: {}", cause.replace(&host, "…"))),
            Err(_) => Err("did not answer in time".into()),
        }
        .map_err(|cause: String| Failure::transient(format!("{who} {cause}.")))
    }
}
