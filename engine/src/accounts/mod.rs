//! Users and their secrets. Only a secret's hash is ever stored.

mod attempts;
mod code;
mod pairing;
mod qr;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use atlas_model::{
    Result, Timing, lock,
    timing::{STOP_LOGIN_WAIT, USE_GRAIN, as_millis, now},
};
use atlas_protocol::{Error, ErrorKind, Login, LoginId, UserId};
use atlas_store::{Admission, Credential, Principal, Store, Subscription, Topic, User};
use atlas_system::{data_folder::DataFolder, secret::mint_secret};
use attempts::Attempts;
use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};
pub use pairing::NewPairing;
pub use qr::Qr;
use sha2::{Digest, Sha256};

use crate::startup::{Location, StartError};

/// The user that a new installation has.
pub const FIRST_USER: &str = "owner";

/// A browser that is logging in.
pub struct Device {
    pub name: String,
    /// The secret of the cookie that it holds, whose login ends when the new cookie replaces it.
    pub cookie: Option<String>,
}

#[derive(Clone)]
pub struct Accounts {
    pub(crate) store: Store,
    /// The logins that were good when last checked, by hash. Only Stop trusts them unchecked.
    verified: Arc<Mutex<HashMap<(Credential, String), Principal>>>,
    attempts: Arc<Attempts>,
}

/// A secret's hash. A secret is 256 random bits, so a fast hash without salt protects it fully.
fn hash(secret: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(secret))
}

fn no_login() -> Error {
    Error::new(ErrorKind::NotFound, "There is no such login.")
}

impl Accounts {
    /// Opens an installation's accounts, which works beside a running server.
    pub async fn open(location: &Location) -> Result<Self, StartError> {
        Self::open_in(&DataFolder::open(&location.data_dir)?, location, &Timing::default()).await
    }

    pub(crate) async fn open_in(
        folder: &DataFolder,
        location: &Location,
        timing: &Timing,
    ) -> Result<Self, StartError> {
        let _setting_up = folder.lock_for_setup().await?;
        let store = Store::open(folder.path(), location.database_url.as_deref(), timing).await?;
        if store.user_named(FIRST_USER.into()).await?.is_none() {
            store.add_user(FIRST_USER.into()).await?;
        }
        Ok(Self { store, verified: Arc::default(), attempts: Arc::default() })
    }

    /// Ends this process's use of the database, which for SQLite leaves one whole file.
    pub async fn close(&self) -> Result<()> {
        Ok(self.store.close().await.map(drop)?)
    }

    pub async fn add_user(&self, name: &str) -> Result<User> {
        atlas_model::check_name("user", name).map_err(Error::bad_request)?;
        let added = self.store.add_user(name.into()).await?;
        added.ok_or_else(|| Error::conflict(format!("There is a user named {name:?} already.")))
    }

    pub async fn user_named(&self, name: &str) -> Result<User> {
        atlas_model::check_name("user", name).map_err(Error::bad_request)?;
        self.store.user_named(name.into()).await?.ok_or_else(|| {
            let message = format!("There is no user named {name:?}. `atlas user add` adds one.");
            Error::new(ErrorKind::NotFound, message)
        })
    }

    /// Makes a login link, and gives its secret, which cannot be had again.
    pub async fn issue_link(&self, user: UserId) -> Result<String> {
        self.issue(user, Credential::Link, "").await
    }

    /// Makes a token, and gives its secret, which cannot be had again.
    pub async fn issue_token(&self, user: UserId, name: &str) -> Result<String> {
        let name = name.trim();
        atlas_model::check_name("token", name).map_err(Error::bad_request)?;
        self.issue(user, Credential::Token, name).await
    }

    async fn issue(&self, user: UserId, kind: Credential, name: &str) -> Result<String> {
        let secret = mint_secret()?;
        self.store.add_login(user, kind, hash(&secret), name.into()).await?;
        Ok(secret)
    }

    /// Spends a link, and gives the secret of a cookie for the device.
    pub async fn redeem_link(&self, secret: &str, device: Device) -> Result<String> {
        // A read first, so that wrong links never queue for the writer that turns need.
        let found =
            self.attempts.make(self.store.principal(Credential::Link, hash(secret))).await?;
        let refusal = "This login link has been used, has expired, or is not whole.";
        self.redeem(found.map(|link| Admission::Link(link.login)), device, refusal).await
    }

    /// Spends a link or a pairing, and gives the new cookie's secret. It is a browser's one way in.
    async fn redeem(&self, by: Option<Admission>, device: Device, refusal: &str) -> Result<String> {
        let (cookie, replaced) = (mint_secret()?, device.cookie.as_deref().map(hash));
        if let Some(by) = by
            && self.store.redeem(by, hash(&cookie), device.name, replaced.clone()).await?
        {
            if let Some(replaced) = replaced {
                lock(&self.verified).remove(&(Credential::Cookie, replaced));
            }
            return Ok(cookie);
        }
        Err(Error::new(ErrorKind::Unauthorized, refusal))
    }

    /// The user's devices and tokens, newest first.
    pub async fn logins(&self, user: UserId, current: LoginId) -> Result<Vec<Login>> {
        Ok(self.store.logins(user, current).await?)
    }

    pub async fn revoke(&self, user: UserId, login: LoginId) -> Result<()> {
        lock(&self.verified).retain(|_, known| (known.user.id, known.login) != (user, login));
        self.store.remove_login(user, login).await?.then_some(()).ok_or_else(no_login)
    }

    pub async fn rename_login(&self, user: UserId, login: LoginId, name: &str) -> Result<()> {
        let name = name.trim();
        atlas_model::check_name("login", name).map_err(Error::bad_request)?;
        self.store.rename_login(user, login, name.into()).await?.then_some(()).ok_or_else(no_login)
    }

    /// A subscription to changes of the user's logins and pairings, on any instance.
    pub fn watch(&self, user: UserId) -> Subscription {
        self.store.subscribe(Topic::Logins(user))
    }

    pub async fn authenticate(&self, kind: Credential, secret: &str) -> Result<Principal> {
        let (principal, note_use) = self.verify(kind, secret).await?;
        note_use.await;
        Ok(principal)
    }

    /// As [`Self::authenticate`], but a database that does not answer holds no Stop up.
    pub async fn authenticate_for_stop(&self, kind: Credential, secret: &str) -> Result<Principal> {
        let known = lock(&self.verified).get(&(kind, hash(secret))).cloned();
        let verify = async {
            let (principal, note_use) = self.verify(kind, secret).await?;
            // It ends by itself, since the store bounds every wait.
            tokio::spawn(note_use);
            Result::Ok(principal)
        };
        let Some(known) = known else { return verify.await };
        match tokio::time::timeout(STOP_LOGIN_WAIT, verify).await {
            Ok(Err(error)) if error.kind != ErrorKind::Unavailable => Err(error),
            _ => Ok(known),
        }
    }

    /// Checks a secret, and gives the work of storing this use, which is none after a recent one.
    async fn verify(
        &self,
        kind: Credential,
        secret: &str,
    ) -> Result<(Principal, impl Future<Output = ()> + use<>)> {
        let key = (kind, hash(secret));
        let known = lock(&self.verified).contains_key(&key);
        let look_up = self.store.principal(kind, key.1.clone());
        let principal = if known { look_up.await? } else { self.attempts.make(look_up).await? };
        let mut verified = lock(&self.verified);
        let noted = verified.remove(&key).and_then(|known| known.used_at);
        let Some(mut principal) = principal else {
            let message = format!("This {} is not valid. It may have been revoked.", kind.name());
            return Err(Error::new(ErrorKind::Unauthorized, message));
        };
        // What this instance noted counts too, so a write that fails is not tried by each request.
        let recent =
            principal.used_at.max(noted).filter(|used| now() - used < as_millis(USE_GRAIN));
        principal.used_at = recent.or(Some(now()));
        verified.insert(key, principal.clone());
        let (store, login) = (self.store.clone(), principal.login);
        Ok((principal, async move {
            if recent.is_none()
                && let Err(error) = store.note_use(login).await
            {
                tracing::debug!(%error, "the use of a login was not stored");
            }
        }))
    }
}
