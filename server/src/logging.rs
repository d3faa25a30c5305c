//! The server's log on standard error: one line an event, as text or JSON, whatever it holds.

use std::{
    env,
    fmt::{self, Debug},
    io::stderr,
    os::fd::AsFd,
    panic,
    time::SystemTime,
};

use clap::ValueEnum;
use serde_json::Value;
use tracing::{Event, Level, Subscriber, field::Field, field::Visit};
use tracing_subscriber::{
    filter::Targets,
    fmt::{FmtContext, FormatEvent, FormatFields, format::Writer},
    prelude::*,
    registry::LookupSpan,
};

/// How the names of Atlas's own crates begin.
const OWN: &str = "atlas";

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

impl LogFormat {
    /// Whether a program reads the stream, and not a person at a terminal.
    pub fn is_collected(self, stream: impl AsFd) -> bool {
        self == Self::Json || is_journal(stream)
    }
}

pub fn start(format: LogFormat, level: Level) {
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(stderr)
        // A log that nobody reads any more is no reason to stop serving.
        .log_internal_errors(false)
        .event_format(Lines { format, journal: is_journal(stderr()) });
    let wanted = Targets::new().with_default(level.min(Level::WARN)).with_target(OWN, level);
    tracing_subscriber::registry().with(lines).with(wanted).init();
    // A message that was put together at the time may quote what a user wrote.
    panic::set_hook(Box::new(|panic| {
        let cause = panic.payload().downcast_ref::<&str>();
        let at = panic.location().map(ToString::to_string);
        tracing::error!(at, cause, "a task has panicked, which is a bug in Atlas");
    }));
}

/// Whether the stream is systemd's journal. The variable names the stream, since programs that
/// write elsewhere inherit it too.
fn is_journal(stream: impl AsFd) -> bool {
    let own = rustix::fs::fstat(stream).map(|file| format!("{}:{}", file.st_dev, file.st_ino));
    own.is_ok_and(|own| env::var("JOURNAL_STREAM") == Ok(own))
}

struct Lines {
    format: LogFormat,
    journal: bool,
}

impl<S, N> FormatEvent<S, N> for Lines
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(&self, _: &FmtContext<S, N>, mut out: Writer, event: &Event) -> fmt::Result {
        let (level, source) = (*event.metadata().level(), event.metadata().target());
        let mut fields = Fields::default();
        event.record(&mut fields);
        let Fields { message, mut others } = fields;
        if !source.starts_with(OWN) {
            // A library's fields may hold secrets: sqlx's quote the database's URL and `.pgpass`.
            others = vec![("library", source.into())];
        }
        if self.journal {
            write!(out, "<{}>", priority(level))?;
        }
        let time = humantime::format_rfc3339_millis(SystemTime::now());
        match self.format {
            LogFormat::Json => {
                let (level, message) = (level.as_str().to_lowercase(), Value::from(message));
                write!(out, r#"{{"time":"{time}","level":"{level}","message":{message}"#)?;
                others.iter().try_for_each(|(name, value)| write!(out, r#","{name}":{value}"#))?;
                write!(out, "}}")?;
            }
            LogFormat::Text => {
                if !self.journal {
                    write!(out, "{time} {level:>5} ")?;
                }
                write!(out, "{}", one_line(&message))?;
                others
                    .iter()
                    .try_for_each(|(name, value)| write!(out, " {name}={}", word(value)))?;
            }
        }
        writeln!(out)
    }
}

/// A level as syslog numbers it. The journal takes that off the front of the line.
fn priority(level: Level) -> u8 {
    match level {
        Level::ERROR => 3,
        Level::WARN => 4,
        Level::INFO => 6,
        _ => 7,
    }
}

/// Escapes what could start another line, or steer a terminal.
fn one_line(text: &str) -> String {
    let shown = |c: char| match c {
        '"' | '\'' | '\\' => c.to_string(),
        _ => c.escape_debug().to_string(),
    };
    text.chars().map(shown).collect()
}

/// Quotes a value unless it is one plain word, so that it cannot pass for further fields.
fn word(value: &Value) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "-_./:".contains(c);
    match value {
        Value::String(text) if !text.is_empty() && text.chars().all(plain) => text.clone(),
        Value::String(text) => format!("{text:?}"),
        other => other.to_string(),
    }
}

#[derive(Default)]
struct Fields {
    message: String,
    others: Vec<(&'static str, Value)>,
}

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.record_str(field, &format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        match field.name() {
            "message" => self.message = value.into(),
            name => self.others.push((name, value.into())),
        }
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.others.push((field.name(), value.into()));
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.others.push((field.name(), value.into()));
    }
}

#[test]
fn no_text_can_forge_a_line_or_a_field() {
    let forgery = "a\r\nERROR \u{1b}[2J\u{85}\u{2028}\u{202e}\" turn=é";
    assert_eq!(one_line(forgery), r#"a\r\nERROR \u{1b}[2J\u{85}\u{2028}\u{202e}" turn=é"#);
    assert_eq!(word(&forgery.into()), r#""a\r\nERROR \u{1b}[2J\u{85}\u{2028}\u{202e}\" turn=é""#);
    assert_eq!(["", "a b", "a-1"].map(|text| word(&text.into())), [r#""""#, r#""a b""#, "a-1"]);
}
