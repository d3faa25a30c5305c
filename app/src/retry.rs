//! Repeats a request for as long as Atlas cannot be reached.

use std::time::Duration;

use atlas_protocol::{Error, ErrorKind};

use crate::{api::ApiError, browser};

/// The usual time between two tries.
pub const PAUSE: Duration = Duration::from_secs(1);

/// The time for one try, which is enough to upload the largest prompt over a poor connection.
const TIMEOUT: Duration = Duration::from_secs(30);

/// Makes one try, and gives it up if the answer takes too long.
pub async fn in_time<T>(request: impl Future<Output = Result<T, ApiError>>) -> Result<T, ApiError> {
    let late = || Err(Error::unavailable("Atlas did not answer in time.").into());
    browser::within(TIMEOUT, request).await.unwrap_or_else(late)
}

/// Gives the first success or refusal. The request must be safe to repeat.
pub async fn while_unavailable<T>(
    pause: Duration,
    request: impl AsyncFn() -> Result<T, ApiError>,
) -> Result<T, ApiError> {
    loop {
        match request().await {
            Err(error) if error.0.kind == ErrorKind::Unavailable => browser::sleep(pause).await,
            outcome => return outcome,
        }
    }
}
