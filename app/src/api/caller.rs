//! Who is calling, and where. The server verifies the login, and provides both to each function.

use std::sync::Arc;

use atlas_engine::{Credential, Engine, NewPairing, Qr, User};
use atlas_protocol::{Error, LoginId, Pairing, UserId};
use leptos::prelude::expect_context;

/// The cookie or token that a request came with.
#[derive(Clone)]
pub struct Login {
    pub kind: Credential,
    pub secret: String,
}

#[derive(Clone)]
pub struct Caller {
    pub engine: Arc<Engine>,
    pub user: User,
    pub login: Login,
    pub login_id: LoginId,
}

impl Caller {
    /// Checks that the login still holds, for a request that lasts.
    pub async fn verify(&self) -> Result<(), Error> {
        self.engine.accounts.authenticate(self.login.kind, &self.login.secret).await.map(drop)
    }
}

/// The caller of the server function that is running.
pub fn caller() -> Caller {
    expect_context()
}

pub fn engine() -> Arc<Engine> {
    caller().engine
}

pub fn user() -> UserId {
    caller().user.id
}

/// The address at which a caller finds Atlas.
#[derive(Clone)]
pub struct Site {
    pub address: String,
    /// Set if the address leads only to the caller's own machine.
    pub loopback_port: Option<u16>,
}

impl Site {
    pub fn pairing(&self, NewPairing { id, link, code }: NewPairing) -> Result<Pairing, Error> {
        let link = format!("{}/login?pair={link}", self.address);
        let remedy = self.loopback_port.map(|port| {
            format!("atlas --listen 0.0.0.0:{port} --public-url http://ADDRESS:{port}")
        });
        let qr = if remedy.is_none() { Some(Qr::of(&link)?.svg()) } else { None };
        Ok(Pairing { id, code, link, qr, remedy })
    }
}
