//! The demo's line to its ACP client.

use std::{
    io::{self, BufRead, Write},
    sync::mpsc::{Receiver, RecvTimeoutError, sync_channel},
    thread,
    time::Duration,
};

use serde_json::{Value, json};

use super::failure;

/// Why a turn ends early.
pub enum Interruption {
    Cancelled,
    ClientLeft,
}

impl From<io::Error> for Interruption {
    fn from(_: io::Error) -> Self {
        Self::ClientLeft
    }
}

pub struct Client {
    messages: Receiver<Value>,
    requests_sent: u64,
}

impl Client {
    /// Starts a thread that reads until stdin ends, so that a cancel is heard in mid-sentence.
    pub fn on_stdio() -> Self {
        let (sender, messages) = sync_channel(16);
        thread::spawn(move || {
            let lines = io::stdin().lock().split(b'\n').map_while(Result::ok);
            lines.flat_map(|line| serde_json::from_slice(&line)).try_for_each(|it| sender.send(it))
        });
        Self { messages, requests_sent: 0 }
    }

    pub fn next_request(&self) -> Option<Value> {
        self.messages.iter().find(is_request)
    }

    /// Lets time pass within a turn. Gives an answer, if one comes meanwhile.
    pub fn listen(&self, session: &str, time: Duration) -> Result<Option<Value>, Interruption> {
        let message = match self.messages.recv_timeout(time) {
            Ok(message) => message,
            Err(RecvTimeoutError::Timeout) => return Ok(None),
            Err(RecvTimeoutError::Disconnected) => return Err(Interruption::ClientLeft),
        };
        if message["method"] == "session/cancel" && message["params"]["sessionId"] == session {
            return Err(Interruption::Cancelled);
        }
        if is_request(&message) {
            send(failure(&message["id"], -32603, "The demo does one thing at a time."))?;
        }
        Ok(message.get("method").is_none().then_some(message))
    }

    pub fn ask(
        &mut self,
        session: &str,
        method: &str,
        params: Value,
    ) -> Result<Value, Interruption> {
        self.requests_sent += 1;
        send(json!({ "id": self.requests_sent, "method": method, "params": params }))?;
        loop {
            if let Some(mut answer) = self.listen(session, Duration::MAX)?
                && answer["id"] == self.requests_sent
            {
                return Ok(answer["result"].take());
            }
        }
    }
}

pub fn send(mut message: Value) -> io::Result<()> {
    message["jsonrpc"] = "2.0".into();
    writeln!(io::stdout(), "{message}")
}

fn is_request(message: &Value) -> bool {
    message.get("method").is_some() && message.get("id").is_some()
}
