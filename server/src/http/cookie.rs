//! The cookie that keeps a browser logged in, and the one that says where it goes once it is.

use std::time::Duration;

use atlas_engine::Credential;
use axum::{
    http::{
        HeaderMap, HeaderName,
        header::{COOKIE, HOST, SET_COOKIE},
        uri::Authority,
    },
    response::AppendHeaders,
};
use cookie::{Cookie, SameSite};

use super::{Server, destination::Destination};
use crate::address::Address;

/// The time that a person has to fetch a login link, and still arrive where they were going.
const DESTINATION_LIFETIME: Duration = Duration::from_secs(15 * 60);

pub struct LoginCookie {
    name: String,
    secure: bool,
}

impl LoginCookie {
    /// Names the cookie after the port, since browsers share cookies between a host name's ports.
    /// It is the port that the browser sees, on which all instances behind one address agree.
    pub fn new(server: &Server, headers: &HeaderMap) -> Self {
        let secure = server.public_url.as_ref().is_some_and(Address::is_https);
        let port = match &server.public_url {
            Some(address) => address.port(),
            None => headers
                .get(HOST)
                .and_then(|host| Authority::try_from(host.as_bytes()).ok()?.port_u16()),
        };
        // Browsers let no other subdomain set a cookie with this prefix.
        let prefix = if secure { "__Host-" } else { "" };
        let port = port.map(|port| format!("-{port}")).unwrap_or_default();
        Self { name: format!("{prefix}atlas{port}"), secure }
    }

    pub fn read(&self, headers: &HeaderMap) -> Option<String> {
        // Other programs on this host name may have set cookies that are not ASCII.
        let lines = headers.get_all(COOKIE).into_iter();
        lines
            .flat_map(|line| Cookie::split_parse(String::from_utf8_lossy(line.as_bytes())))
            .flatten()
            .find(|cookie| cookie.name() == self.name)
            .map(|cookie| cookie.value().to_owned())
    }

    pub fn set(self, secret: String) -> [(HeaderName, String); 1] {
        self.header(secret, Credential::Cookie.lifetime().unwrap_or(Duration::MAX))
    }

    pub fn clear(self) -> [(HeaderName, String); 1] {
        self.header(String::new(), Duration::ZERO)
    }

    fn header(self, value: String, lifetime: Duration) -> [(HeaderName, String); 1] {
        let cookie = Cookie::build((self.name, value))
            .path("/")
            .http_only(true)
            .secure(self.secure)
            // With `Strict`, a link from another site would open the login page.
            .same_site(SameSite::Lax)
            .max_age(lifetime.try_into().unwrap_or(cookie::time::Duration::MAX));
        [(SET_COOKIE, cookie.to_string())]
    }
}

/// The cookie that holds a [`Destination`] for a login by a link, which cannot name one.
pub struct DestinationCookie(LoginCookie);

impl DestinationCookie {
    pub fn new(server: &Server, headers: &HeaderMap) -> Self {
        let LoginCookie { name, secure } = LoginCookie::new(server, headers);
        Self(LoginCookie { name: name + "-next", secure })
    }

    pub fn read(&self, headers: &HeaderMap) -> Option<Destination> {
        Destination::parse(&self.0.read(headers)?)
    }

    /// The header that sets it, or else clears any that the request has.
    pub fn replace(
        self,
        headers: &HeaderMap,
        new: Option<Destination>,
    ) -> AppendHeaders<Vec<(HeaderName, String)>> {
        let header = match new {
            Some(new) => Some(self.0.header(new.as_str().into(), DESTINATION_LIFETIME)),
            None => self.0.read(headers).map(|_| self.0.clear()),
        };
        AppendHeaders(header.into_iter().flatten().collect())
    }
}
