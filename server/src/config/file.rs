//! The config file as it is written, and errors that point into it.

use std::{
    collections::BTreeMap,
    fmt::Display,
    fs,
    num::NonZeroUsize,
    ops::Range,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Error, Result, anyhow};
use serde::{Deserialize, Deserializer, de::Error as _};
use toml::Spanned;

use super::notifications::{NotificationTable, WebhookTables};

/// The longest time-out. It is less than a month, which catches `2M` (months) written for `2m`.
const LONGEST_TIMEOUT: Duration = Duration::from_hours(30 * 24);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub projects: Option<Spanned<Vec<Spanned<String>>>>,
    pub max_agents: Option<NonZeroUsize>,
    pub host_agents: Option<bool>,
    pub agents: Option<BTreeMap<String, AgentTable>>,
    pub mcp: BTreeMap<String, Spanned<McpTable>>,
    pub notifications: NotificationTable,
    #[serde(deserialize_with = "super::notifications::tables")]
    pub webhooks: WebhookTables,
    pub timeouts: Timeouts,
    pub snapshots: Snapshots,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table with `max_age` or `max_mib`")]
pub struct Snapshots {
    #[serde(deserialize_with = "age")]
    pub max_age: Duration,
    pub max_mib: NonZeroUsize,
}

impl Default for Snapshots {
    fn default() -> Self {
        let max_mib = NonZeroUsize::new(2048).expect("it is not zero");
        Self { max_age: Duration::from_hours(30 * 24), max_mib }
    }
}

fn age<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
    match toml::Value::deserialize(from)?.as_str().map(humantime::parse_duration) {
        Some(Ok(age)) if age.as_secs() > 0 => Ok(age),
        _ => Err(D::Error::custom(r#"expected a duration of at least a second, such as "90d""#)),
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with a `command`")]
pub struct AgentTable {
    pub command: Spanned<String>,
    pub args: Option<Vec<String>>,
    pub preset: Option<Spanned<String>>,
    #[serde(default, deserialize_with = "variables")]
    pub env: BTreeMap<String, String>,
    pub client_tools: Option<bool>,
    pub auth_method: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with a `command` or a `url`")]
pub struct McpTable {
    pub command: Option<Spanned<String>>,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default, deserialize_with = "variables")]
    pub env: BTreeMap<String, String>,
    pub url: Option<Spanned<String>>,
    pub transport: Option<RemoteTransport>,
    #[serde(default, deserialize_with = "variables")]
    pub headers: BTreeMap<String, String>,
    pub agents: Option<Vec<Spanned<String>>>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RemoteTransport {
    Http,
    Sse,
}

/// Reads a table of variables, with an error that shows how to write them.
fn variables<'de, D: Deserializer<'de>>(from: D) -> Result<BTreeMap<String, String>, D::Error> {
    let advice = r#"expected a string for each name, as in { NAME = "value" }"#;
    BTreeMap::deserialize(from).map_err(|_| D::Error::custom(advice))
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table of time-outs")]
pub struct Timeouts {
    pub idle: Option<Timeout>,
    pub stall: Option<Timeout>,
    #[serde(deserialize_with = "lease")]
    pub lease: Option<Timeout>,
    pub cancel: Option<Timeout>,
    pub start: Option<Timeout>,
}

#[derive(Clone, Copy)]
pub struct Timeout(pub Duration);

impl<'de> Deserialize<'de> for Timeout {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = toml::Value::deserialize(deserializer)?;
        match value.as_str().map(humantime::parse_duration) {
            Some(Ok(time)) if !time.is_zero() && time <= LONGEST_TIMEOUT => Ok(Self(time)),
            Some(Ok(_)) => Err(D::Error::custom("must be more than zero and at most 30 days")),
            _ => Err(D::Error::custom(r#"expected a duration such as "5s", "15m" or "4h""#)),
        }
    }
}

/// Reads a lease of at least a second. A shorter one would lapse between renewals and end agents.
fn lease<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Timeout>, D::Error> {
    match Timeout::deserialize(from)? {
        Timeout(time) if time.as_secs() == 0 => Err(D::Error::custom("must be at least \"1s\"")),
        lease => Ok(Some(lease)),
    }
}

#[derive(Default)]
pub struct File {
    path: PathBuf,
    text: String,
}

impl File {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = fs::read(path)
            .with_context(|| format!("Cannot read the config file {}", path.display()))?;
        let text = String::from_utf8(bytes).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            let line = valid.split(|byte| *byte == b'\n').count();
            anyhow!("{}, line {line}: this is not UTF-8. Save the file as UTF-8", path.display())
        })?;
        Ok(Self { path: std::path::absolute(path)?, text })
    }

    pub fn parse(&self) -> Result<Config> {
        let document = toml::Deserializer::parse(&self.text).map_err(|error| {
            let span = error.span().unwrap_or_default();
            self.error(span.clone(), self.key_on_line(span.start), error.message())
        })?;
        serde_path_to_error::deserialize(document).map_err(|error| {
            let key = error.path().to_string().replace(".$__serde_spanned_private_value", "");
            let cause = (without_value(error.inner().message()))
                .replace("a sequence", "a list in [ ]")
                .replace("a nonzero usize", "a whole number above zero");
            self.error(error.inner().span().unwrap_or_default(), &key, cause)
        })
    }

    /// An error that points at a line and a key. It never quotes the line, which may hold a secret.
    pub fn error(&self, span: Range<usize>, key: &str, cause: impl Display) -> Error {
        let line = self.before(span.start).matches('\n').count() + 1;
        let key = if key.is_empty() { String::new() } else { format!(", key `{key}`") };
        anyhow!("{}, line {line}{key}: {cause}", self.path.display())
    }

    /// Expands a leading `~`. A relative path starts at the config file's folder.
    pub fn resolve(&self, path: &str) -> PathBuf {
        match (Path::new(path).strip_prefix("~"), std::env::home_dir()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.path.parent().unwrap_or(&self.path).join(path),
        }
    }

    /// A program's command, with its path resolved: it starts in a conversation's folder, where a
    /// relative path means something else.
    pub fn program(&self, written: &Spanned<String>, key: &str) -> Result<String> {
        let mut command = written.get_ref().clone();
        if command.contains('/') {
            command = self.resolve(&command).to_string_lossy().into_owned();
        }
        if command.is_empty() || written.get_ref().contains(' ') && !Path::new(&command).is_file() {
            let cause = "expected one program, whose arguments go in `args`";
            return Err(self.error(written.span(), key, cause));
        }
        Ok(command)
    }

    fn before(&self, offset: usize) -> &str {
        &self.text[..self.text.floor_char_boundary(offset)]
    }

    /// The key on the line of a syntax error, where the parser knows none. What stands before a `=`
    /// may also be part of a value, so it counts only if it is spelled like a key of this file.
    fn key_on_line(&self, offset: usize) -> &str {
        let start = self.before(offset).rfind('\n').map_or(0, |newline| newline + 1);
        let line = self.text[start..].lines().next().unwrap_or_default();
        let key = line.split_once('=').map_or("", |(key, _)| key.trim());
        let is_like_key = key.chars().all(|c| c.is_ascii_lowercase() || "_.".contains(c));
        let is_in_value = toml::Deserializer::parse(self.before(start)).is_err();
        if is_like_key && !is_in_value { key } else { "" }
    }
}

/// A message of serde's, with what it expected but not what it found, which may be a secret.
fn without_value(message: &str) -> String {
    let quotes_value = ["invalid ", "unknown variant "].iter().any(|it| message.starts_with(it));
    match message.rsplit_once(", expected ") {
        Some((_, expected)) if quotes_value => format!("expected {expected}"),
        _ => message.into(),
    }
}
