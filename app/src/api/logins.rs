//! Devices and tokens.

use atlas_protocol::{Login, LoginId, Pairing, PairingState};

use super::prelude::*;

#[server(endpoint = "logins", protocol = Call)]
pub async fn logins() -> Result<Vec<Login>> {
    Ok(engine().accounts.logins(user(), caller().login_id).await?)
}

#[server(endpoint = "revoke", protocol = Call)]
pub async fn revoke(login: LoginId) -> Result<()> {
    Ok(engine().accounts.revoke(user(), login).await?)
}

#[server(endpoint = "rename_login", protocol = Call)]
pub async fn rename_login(login: LoginId, name: String) -> Result<()> {
    Ok(engine().accounts.rename_login(user(), login, &name).await?)
}

/// Revokes the cookie or token that the request came with.
#[server(endpoint = "log_out", protocol = Call)]
pub async fn log_out() -> Result<()> {
    revoke(caller().login_id).await
}

#[server(endpoint = "create_token", protocol = Call)]
pub async fn create_token(name: String) -> Result<Text> {
    Ok(Text { text: engine().accounts.issue_token(user(), &name).await? })
}

#[server(endpoint = "pair", protocol = Call)]
pub async fn pair() -> Result<Pairing> {
    let unknown = || Error::bad_request("The request has no valid Host header.");
    let site = expect_context::<Option<super::Site>>().ok_or_else(unknown)?;
    Ok(site.pairing(engine().accounts.pair(user(), Some(caller().login_id)).await?)?)
}

/// Answers once the state is not the known one, or else after a while.
#[server(name = FollowPairing, endpoint = "pairing", protocol = Call)]
pub async fn pairing(id: LoginId, known: Option<PairingState>) -> Result<PairingState> {
    let engine = engine();
    let change = engine.accounts.follow_pairing(user(), id, known);
    let Some(known) = known else { return Ok(change.await?) };
    Ok(tokio::time::timeout(super::POLL_WAIT, change).await.unwrap_or(Ok(known))?)
}
