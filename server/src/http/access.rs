//! Who a request comes from, and whether another site's page made it.

use atlas_app::api::{Caller, Login, Site};
use atlas_engine::{Credential, Principal};
use atlas_protocol::{Error, ErrorKind};
use axum::{
    extract::FromRequestParts,
    http::{
        HeaderMap, HeaderName,
        header::{AUTHORIZATION, HOST, ORIGIN, UPGRADE},
        request::Parts,
    },
};

use super::{HttpError, Server, cookie::LoginCookie};
use crate::address::Address;

impl FromRequestParts<Server> for Caller {
    type Rejection = HttpError;

    async fn from_request_parts(parts: &mut Parts, server: &Server) -> Result<Self, HttpError> {
        Ok(server.caller(&parts.headers).await?)
    }
}

impl Server {
    pub async fn caller(&self, headers: &HeaderMap) -> Result<Caller, Error> {
        let login = self.login(headers)?;
        let principal = self.engine.accounts.authenticate(login.kind, &login.secret).await?;
        Ok(self.caller_of(principal, login))
    }

    pub async fn caller_for_stop(&self, headers: &HeaderMap) -> Result<Caller, Error> {
        let login = self.login(headers)?;
        let principal =
            self.engine.accounts.authenticate_for_stop(login.kind, &login.secret).await?;
        Ok(self.caller_of(principal, login))
    }

    fn caller_of(&self, principal: Principal, login: Login) -> Caller {
        Caller {
            engine: self.engine.clone(),
            user: principal.user,
            login,
            login_id: principal.login,
        }
    }

    /// The public address, or else the one by which this request came.
    pub fn site(&self, headers: &HeaderMap) -> Option<Site> {
        let by_origin = || text(headers, ORIGIN)?.parse().ok();
        let by_host = || format!("http://{}", text(headers, HOST)?).parse().ok();
        self.public_url.clone().or_else(by_origin).or_else(by_host).as_ref().map(Address::site)
    }

    fn login(&self, headers: &HeaderMap) -> Result<Login, Error> {
        let bearer = bearer(headers).map(|token| (Credential::Token, token.to_owned()));
        // A browser adds its cookie to any site's requests, and lets any site open a socket.
        let exposed = bearer.is_none() || headers.contains_key(UPGRADE);
        let cookie = || Some((Credential::Cookie, LoginCookie::new(self, headers).read(headers)?));
        let (kind, secret) = bearer.or_else(cookie).ok_or_else(|| {
            let message = "You are not logged in. Open a link from `atlas login-link`, or send a \
                           token from `atlas token create` as `Authorization: Bearer TOKEN`.";
            Error::new(ErrorKind::Unauthorized, message)
        })?;
        if exposed {
            self.check_origin(headers)?;
        }
        Ok(Login { kind, secret })
    }

    /// Refuses a request from another site's page. Browsers name the origin of every POST and
    /// socket, so a request without one is no forgery.
    pub fn check_origin(&self, headers: &HeaderMap) -> Result<(), Error> {
        let Some(origin) = headers.get(ORIGIN) else { return Ok(()) };
        let origin = String::from_utf8_lossy(origin.as_bytes());
        let own = origin.parse::<Address>().is_ok_and(|origin| match &self.public_url {
            // At the public address the scheme counts too: a page over http could be anyone's.
            Some(public) if public.authority() == origin.authority() => *public == origin,
            _ => text(headers, HOST) == Some(origin.authority()),
        });
        if own {
            return Ok(());
        }
        let message = format!(
            "This request came from a page at {origin}, which is not Atlas's address. If you \
             reach Atlas there through a proxy, start it with --public-url."
        );
        Err(Error::new(ErrorKind::Forbidden, message))
    }
}

pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = text(headers, AUTHORIZATION)?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

pub fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}
