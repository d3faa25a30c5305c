//! Devices and tokens.

use leptos::server;

#[cfg(feature = "ssr")]
use super::Caller;
use super::{ApiError, Arguments};

/// Revokes the cookie or token that the request came with.
#[server(endpoint = "log_out", input = Arguments)]
pub async fn log_out() -> Result<(), ApiError> {
    let caller = leptos::prelude::expect_context::<Caller>();
    Ok(caller.engine.accounts().revoke(&caller.login.secret).await?)
}
