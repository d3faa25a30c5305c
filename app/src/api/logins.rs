//! Devices and tokens.

use atlas_protocol::{LoginId, Pairing, PairingState};
#[cfg(feature = "ssr")]
use leptos::prelude::expect_context;
use leptos::server;

use super::{ApiError, Call, Text};
#[cfg(feature = "ssr")]
use super::{Caller, POLL_WAIT, Site};

#[server(endpoint = "logins", protocol = Call)]
pub async fn logins() -> Result<Vec<atlas_protocol::Login>, ApiError> {
    let Caller { engine, user, login_id, .. } = expect_context();
    Ok(engine.accounts.logins(user.id, login_id).await?)
}

#[server(endpoint = "revoke", protocol = Call)]
pub async fn revoke(login: LoginId) -> Result<(), ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.accounts.revoke(user, login).await?)
}

/// Revokes the cookie or token that the request came with.
#[server(endpoint = "log_out", protocol = Call)]
pub async fn log_out() -> Result<(), ApiError> {
    revoke(expect_context::<Caller>().login_id).await
}

#[server(endpoint = "create_token", protocol = Call)]
pub async fn create_token(name: String) -> Result<Text, ApiError> {
    let (engine, user) = Caller::current();
    Ok(Text { text: engine.accounts.issue_token(user, &name).await? })
}

#[server(endpoint = "pair", protocol = Call)]
pub async fn pair() -> Result<Pairing, ApiError> {
    let Caller { engine, user, login_id, .. } = expect_context();
    let unknown = || atlas_protocol::Error::bad_request("The request has no valid Host header.");
    let site = expect_context::<Option<Site>>().ok_or_else(unknown)?;
    Ok(site.pairing(engine.accounts.pair(user.id, Some(login_id)).await?)?)
}

/// Answers once the state is not the known one, or else after a while.
#[server(name = FollowPairing, endpoint = "pairing", protocol = Call)]
pub async fn pairing(id: LoginId, known: Option<PairingState>) -> Result<PairingState, ApiError> {
    let (engine, user) = Caller::current();
    let change = engine.accounts.follow_pairing(user, id, known);
    let Some(known) = known else { return Ok(change.await?) };
    Ok(tokio::time::timeout(POLL_WAIT, change).await.unwrap_or(Ok(known))?)
}
