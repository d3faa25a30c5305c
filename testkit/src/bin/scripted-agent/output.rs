//! The lines that the agent writes.

use std::io::{self, Write};
use std::process;

use serde_json::{Value, json};

use crate::Agent;

impl Agent {
    pub fn write(&self, bytes: &[u8]) -> io::Result<()> {
        let mut stdout = io::stdout().lock();
        stdout.write_all(bytes)?;
        stdout.flush()
    }

    pub fn send(&self, mut message: Value) -> io::Result<()> {
        message["jsonrpc"] = "2.0".into();
        self.write(format!("{message}{}", self.line_end()).as_bytes())
    }

    pub fn update(&self, update: Value) -> io::Result<()> {
        let params = json!({"sessionId": self.session().id, "update": update});
        self.send(json!({"method": "session/update", "params": params}))
    }

    /// What stands before and after the JSON of an update. Streams reuse the two halves, so that
    /// an update costs no serialising.
    pub fn update_around(&self) -> (String, String) {
        let session = &self.session().id;
        let head = format!(
            r#"{{"jsonrpc":"2.0","method":"session/update","params":{{"sessionId":"{session}","update":"#
        );
        (head, ["}}", self.line_end()].concat())
    }

    /// The same for the JSON string of a text chunk.
    pub fn chunk_around(&self, kind: &str) -> (String, String) {
        let (head, tail) = self.update_around();
        let id = match self.speaks_version_2() {
            true => {
                format!(r#""messageId":"{kind}-{}-{}","#, process::id(), self.session().message)
            }
            false => String::new(),
        };
        let head =
            format!(r#"{head}{{"sessionUpdate":"{kind}",{id}"content":{{"type":"text","text":"#);
        (head, ["}}", &tail].concat())
    }

    pub fn chunk(&self, kind: &str, text: &str) -> io::Result<()> {
        let (head, tail) = self.chunk_around(kind);
        self.write(format!("{head}{}{tail}", Value::from(text)).as_bytes())
    }

    fn line_end(&self) -> &'static str {
        if self.flags.crlf { "\r\n" } else { "\n" }
    }
}

/// Expands `\n`, `\r`, `\\` and `\xNN`. Other backslashes stay, so JSON's own escapes pass through.
pub fn unescape(text: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut rest = text.as_bytes();
    while let Some(&first) = rest.first() {
        let hex = || u8::from_str_radix(str::from_utf8(rest.get(2..4)?).ok()?, 16).ok();
        let (byte, length) = match rest {
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b'r', ..] => (b'\r', 2),
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', b'x', ..] => hex().map_or((first, 1), |byte| (byte, 4)),
            _ => (first, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    bytes
}
