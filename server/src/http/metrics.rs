//! `GET /metrics`. It has a token of its own, because a login is a shell on the machine, and
//! because the figures tell of all users' work.

use std::sync::Arc;

use anyhow::{Result, ensure};
use atlas_engine::METRICS_TYPE;
use atlas_protocol::{Error, ErrorKind};
use axum::{
    extract::State,
    http::{HeaderMap, header::CONTENT_TYPE},
    response::IntoResponse,
};
use subtle::ConstantTimeEq;

use super::{HttpError, Server, access::bearer, assets};

/// The least length of the token. Guesses at it are not counted, so it must be too long to guess.
const SHORTEST_TOKEN: usize = 32;

#[derive(Clone)]
pub struct MetricsToken(Arc<str>);

impl MetricsToken {
    /// Checks a token. The flag's parser does not, since its error would quote the value.
    pub fn new(token: &str) -> Result<Self> {
        let (token, advice) = (token.trim(), "`openssl rand -hex 32` makes one.");
        ensure!(
            token.len() >= SHORTEST_TOKEN && token.bytes().all(|byte| byte.is_ascii_graphic()),
            "The metrics token needs at least {SHORTEST_TOKEN} ASCII characters, and no spaces. \
             {advice}"
        );
        ensure!(
            !token.starts_with("atlas_"),
            "The metrics token looks like a login, with which a scraper could run commands. \
             Give it a secret of its own: {advice}"
        );
        Ok(Self(token.into()))
    }

    fn opens(&self, headers: &HeaderMap) -> bool {
        bearer(headers).is_some_and(|given| given.as_bytes().ct_eq(self.0.as_bytes()).into())
    }
}

pub async fn scrape(
    State(server): State<Server>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, HttpError> {
    if !server.metrics_token.is_some_and(|token| token.opens(&headers)) {
        let message = "Metrics take no login. Start Atlas with ATLAS_METRICS_TOKEN, and send that \
                       as `Authorization: Bearer TOKEN`.";
        return Err(Error::new(ErrorKind::Unauthorized, message).into());
    }
    let page =
        atlas_engine::metrics_page(&server.engine.hosts, assets::build().0, server.limits.taken());
    Ok(([(CONTENT_TYPE, METRICS_TYPE)], page))
}
