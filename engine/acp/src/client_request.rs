//! The requests that Atlas serves without a person: for files, and for terminals.

use std::path::PathBuf;

use agent_client_protocol_schema::v1::{self as schema, CLIENT_METHOD_NAMES as CLIENT};
use atlas_keeper::wire::{Program, Task};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{RpcError, json};

/// The largest request about a terminal. No system allows a command more arguments and variables.
const TERMINAL_REQUEST_BYTES: usize = 4 << 20;

/// A request from the agent that Atlas serves without a person.
pub enum ClientRequest {
    File(FileTask),
    Terminal(Task),
}

pub enum FileTask {
    /// A read of at most `limit` lines from `line` on, which counts from 1.
    Read {
        path: PathBuf,
        line: Option<u32>,
        limit: Option<u32>,
    },
    Write {
        path: PathBuf,
        content: String,
    },
}

/// The kind of a request, as far as a Stop has to know it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ClientRequestKind {
    /// A write to a file, or the start of a command.
    Work,
    /// A wait for a command's end.
    Wait,
    Other,
}

impl ClientRequestKind {
    pub(super) fn of(method: &str) -> Option<Self> {
        let others = [
            CLIENT.fs_read_text_file,
            CLIENT.terminal_output,
            CLIENT.terminal_kill,
            CLIENT.terminal_release,
        ];
        if [CLIENT.fs_write_text_file, CLIENT.terminal_create].contains(&method) {
            Some(Self::Work)
        } else if method == CLIENT.terminal_wait_for_exit {
            Some(Self::Wait)
        } else {
            others.contains(&method).then_some(Self::Other)
        }
    }
}

impl ClientRequest {
    /// Reads the request on a line in full. Unlike the tolerant reader, it refuses a flawed one,
    /// which must not be carried out in part.
    pub fn read(line: &[u8]) -> Result<Self, RpcError> {
        fn typed<T: DeserializeOwned>(params: &str) -> Result<T, RpcError> {
            (json::parse_whole(params).and_then(serde_json::from_value))
                .map_err(|error| RpcError::invalid(format!("{:.500}", error.to_string())))
        }
        let line =
            str::from_utf8(line).map_err(|_| RpcError::invalid("The request is not UTF-8."))?;
        let [method, params] = json::pick(line, ["method", "params"]);
        let request = method.and_then(json::string).zip(params);
        let (method, params) = request.ok_or_else(RpcError::invalid_params)?;
        if method == CLIENT.fs_read_text_file {
            let schema::ReadTextFileRequest { path, line, limit, .. } = typed(params)?;
            return Ok(Self::File(FileTask::Read { path, line, limit }));
        } else if method == CLIENT.fs_write_text_file {
            let schema::WriteTextFileRequest { path, content, .. } = typed(params)?;
            return Ok(Self::File(FileTask::Write { path, content }));
        } else if line.len() > TERMINAL_REQUEST_BYTES {
            let limit = TERMINAL_REQUEST_BYTES >> 20;
            return Err(RpcError::invalid(format!("The limit is {limit} MiB.")));
        } else if method == CLIENT.terminal_create {
            let request: schema::CreateTerminalRequest = typed(params)?;
            return Ok(Self::Terminal(Task::Start(Program {
                command: request.command,
                args: request.args,
                env: request.env.into_iter().map(|it| (it.name, it.value)).collect(),
                cwd: request.cwd,
                kept_bytes: request.output_byte_limit,
            })));
        }
        let id = typed::<schema::TerminalOutputRequest>(params)?.terminal_id.to_string();
        Ok(Self::Terminal(match method {
            _ if method == CLIENT.terminal_output => Task::Output(id),
            _ if method == CLIENT.terminal_wait_for_exit => Task::Wait(id),
            _ if method == CLIENT.terminal_kill => Task::Kill(id),
            _ => Task::Release(id),
        }))
    }
}
