//! A Postgres URL, from the forms that libpq takes to one that sqlx does.

use std::{env, str::FromStr};

use sqlx::postgres::PgSslMode;
use url::{ParseError, Position, Url};

use crate::OpenError;

/// A file of no certificates. sqlx trusts the system's beside those that it is given.
const NO_CERTIFICATES: &str = "/dev/null";

pub struct PostgresUrl {
    pub url: Url,
    /// The URL without its user, password or options, for messages.
    pub name: String,
}

impl PostgresUrl {
    /// Parses a URL, which no error quotes.
    pub fn parse(text: &str) -> Result<Self, OpenError> {
        let url = match Url::parse(text) {
            Err(ParseError::EmptyHost) => without_host(text),
            url => url.ok(),
        };
        let url = url.filter(|url| ["postgres", "postgresql"].contains(&url.scheme()));
        let mut url = url.filter(|url| !has_spilt_password(url)).ok_or(OpenError::DatabaseUrl)?;
        let host = parameter(&url, "host").map(|host| format!("?host={host}")).unwrap_or_default();
        let name = format!("postgres://{}{host}", &url[Position::BeforeHost..Position::AfterPath]);
        match settle_tls(&mut url) {
            Ok(()) => Ok(Self { url, name }),
            Err(cause) => Err(OpenError::Database { name, cause: cause.into() }),
        }
    }

    /// The files that TLS needs, each with the parameter that names it.
    pub fn files(&self) -> impl Iterator<Item = (&'static str, String)> {
        let named = |key| Some((key, setting(&self.url, key)?));
        let is_inline = |value: &str| value.trim_start().starts_with("-----BEGIN");
        let all = ["sslrootcert", "sslcert", "sslkey"].into_iter().filter_map(named);
        all.filter(move |(_, value)| !is_inline(value))
    }
}

/// Parses a URL such as `postgres://me@/db?host=/run/postgresql`, where a user or a port stands
/// beside no host. A URL's grammar forbids that, so they are moved into parameters.
fn without_host(text: &str) -> Option<Url> {
    let (scheme, rest) = text.split_once("://")?;
    let (authority, rest) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    let (login, port) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
    let moved = [("user", user), ("password", password), ("port", port.trim_start_matches(':'))];
    // They are percent-encoded already, apart from what is special only in a query.
    let moved = moved.into_iter().filter(|(_, value)| !value.is_empty()).map(|(key, value)| {
        format!("{key}={}&", value.replace('&', "%26").replace('+', "%2B").replace('#', "%23"))
    });
    Url::parse(&format!("{scheme}://{path}?{}{query}", moved.collect::<String>())).ok()
}

/// Whether a bare `/`, `?` or `#` ended the password early, so its parts pass for a port and more.
fn has_spilt_password(url: &Url) -> bool {
    let is_spilt = |text: &str| url.username().is_empty() && text.contains('@');
    [url.path(), url.fragment().unwrap_or_default()].into_iter().any(is_spilt)
        || url.query_pairs().any(|(key, _)| is_spilt(&key))
}

fn settle_tls(url: &mut Url) -> Result<(), &'static str> {
    let modes = "its `sslmode` must be disable, allow, prefer, require, verify-ca or verify-full.";
    let mode = setting(url, "sslmode").map(|mode| PgSslMode::from_str(&mode));
    let mode = mode.transpose().map_err(|_| modes)?;
    if setting(url, "sslrootcert").as_deref() != Some("system") {
        return Ok(());
    }
    if mode.is_some_and(|mode| !matches!(mode, PgSslMode::VerifyFull)) {
        return Err("`sslrootcert=system` needs `sslmode=verify-full`, since anyone can get a \
                    certificate that the system trusts. Set that, or leave `sslmode` out.");
    }
    // The last of a name counts.
    url.query_pairs_mut()
        .append_pair("sslrootcert", NO_CERTIFICATES)
        .append_pair("sslmode", "verify-full");
    Ok(())
}

fn parameter(url: &Url, key: &str) -> Option<String> {
    url.query_pairs().filter(|(name, _)| name == key).last().map(|(_, value)| value.into())
}

/// A parameter, or else the variable that stands in for it.
fn setting(url: &Url, key: &str) -> Option<String> {
    let variable = || env::var(format!("PG{}", key.to_uppercase())).ok();
    parameter(url, key).or_else(variable).filter(|value| !value.is_empty())
}
