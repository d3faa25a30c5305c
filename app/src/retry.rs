//! Repeats a request for as long as Atlas cannot be reached.

use std::time::Duration;

use atlas_protocol::ErrorKind;

use crate::{api::ApiError, browser};

/// The usual time between two tries.
pub const PAUSE: Duration = Duration::from_secs(1);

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
