//! The tables `notifications` and `webhooks`. No error here quotes a URL or a header's value.

use std::collections::BTreeMap;

use anyhow::Result;
use atlas_engine::{FIRST_USER, NotificationSettings, Webhook, WebhookFormat};
use axum::http::{HeaderMap, HeaderName, HeaderValue, Uri, header::AUTHORIZATION};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Deserializer, de::Error as _};
use toml::{Spanned, Value};
use url::Url;

use super::file::File;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table with `contact` or `allow`")]
pub struct NotificationTable {
    contact: Option<Spanned<String>>,
    allow: Vec<Spanned<String>>,
}

pub type WebhookTables = BTreeMap<String, Spanned<Value>>;

/// Reads the webhooks' tables as plain values, because serde's errors quote what they refuse.
pub fn tables<'de, D: Deserializer<'de>>(from: D) -> Result<WebhookTables, D::Error> {
    BTreeMap::deserialize(from).map_err(|_| D::Error::custom(TABLES))
}

pub fn settings(
    file: &File,
    table: NotificationTable,
    webhooks: WebhookTables,
) -> Result<NotificationSettings> {
    let contact = |written: Spanned<String>| {
        let url = Url::parse(written.get_ref()).ok();
        let is_mail = |url: &Url| url.scheme() == "mailto" && url.path().contains('@');
        url.filter(|url| is_mail(url) || url.scheme() == "https").ok_or_else(|| {
            let cause = r#"expected "mailto:NAME@DOMAIN" or an https URL"#;
            file.error(written.span(), "notifications.contact", cause)
        })
    };
    let origin = |written: &Spanned<String>| {
        let url = web_url(written.get_ref()).filter(|url| url.path() == "/");
        url.map(|url| url.origin()).ok_or_else(|| {
            let cause = r#"expected a scheme, a host and a port, as in "https://push.lan:8443""#;
            file.error(written.span(), "notifications.allow", cause)
        })
    };
    let hook = |(name, table): (&String, &Spanned<Value>)| {
        webhook(name, table.get_ref()).map_err(|(key, cause)| {
            file.error(table.span(), &format!("webhooks.{name}{key}"), cause)
        })
    };
    Ok(NotificationSettings {
        contact: table.contact.map(contact).transpose()?,
        allowed: table.allow.iter().map(origin).collect::<Result<_>>()?,
        webhooks: webhooks.iter().map(hook).collect::<Result<_>>()?,
    })
}

const TABLES: &str = "expected a table [webhooks.NAME] with a `url`";

fn web_url(text: &str) -> Option<Url> {
    let is_web = |url: &Url| matches!(url.scheme(), "http" | "https");
    Url::parse(text).ok().filter(|url| is_web(url) && url.as_str().parse::<Uri>().is_ok())
}

/// Reads one webhook's table. An error is the key below the webhook's, and the cause.
fn webhook(name: &str, table: &Value) -> Result<Webhook, (String, String)> {
    let table = table.as_table().ok_or((String::new(), TABLES.into()))?;
    let wrong = |key: &str, expected: &str| (format!(".{key}"), format!("expected {expected}"));
    if let Some(key) =
        table.keys().find(|key| !["url", "format", "users", "headers"].contains(&key.as_str()))
    {
        return Err(wrong(key, "only the keys `url`, `format`, `users` and `headers`"));
    }
    let mut url = (table.get("url").and_then(Value::as_str).and_then(web_url))
        .ok_or_else(|| wrong("url", "an http or https URL"))?;
    let format = optional::<WebhookFormat>(table.get("format"))
        .ok_or_else(|| wrong("format", r#""json", "ntfy", "slack" or "discord""#))?;
    let is_name = |name: &String| !name.contains(char::is_control);
    let users = optional::<Option<Vec<String>>>(table.get("users"))
        .map(|users| users.unwrap_or_else(|| vec![FIRST_USER.into()]))
        .filter(|users| !users.is_empty() && users.iter().all(is_name))
        .ok_or_else(|| wrong("users", r#"a list of users' names, as in ["owner"]"#))?;
    let mut headers = optional(table.get("headers")).and_then(headers).ok_or_else(|| {
        wrong("headers", r#"a line of text for each header, as in { Authorization = "Bearer …" }"#)
    })?;
    if let Some(login) = take_login(&mut url) {
        headers.entry(AUTHORIZATION).or_insert(login);
    }
    Ok(Webhook { name: name.into(), url, format, headers, users })
}

/// Reads an optional value: the default if it is absent, and `None` if it is wrong.
fn optional<T: Default + serde::de::DeserializeOwned>(value: Option<&Value>) -> Option<T> {
    value.map_or_else(|| Some(T::default()), |value| value.clone().try_into().ok())
}

fn headers(written: BTreeMap<String, String>) -> Option<HeaderMap> {
    let header = |(name, value): (String, String)| {
        Some((HeaderName::try_from(name).ok()?, HeaderValue::try_from(value).ok()?))
    };
    written.into_iter().map(header).collect()
}

/// Takes the login out of `https://NAME:PASSWORD@HOST`, as a header for Basic authentication.
fn take_login(url: &mut Url) -> Option<HeaderValue> {
    let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    url.set_username("").and_then(|()| url.set_password(None)).ok().filter(|()| login != ":")?;
    let login: Vec<u8> = percent_decode_str(&login).collect();
    format!("Basic {}", BASE64_STANDARD.encode(login)).try_into().ok()
}
