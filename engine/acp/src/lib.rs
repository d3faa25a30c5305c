//! The Agent Client Protocol: the one reader of its lines, the writer of Atlas's own, and what
//! Atlas knows of particular agents.
//!
//! No other crate knows ACP's JSON or the types of its schema. This one knows no I/O and no store.

mod capabilities;
mod client_request;
mod elicitation;
mod json;
mod mcp;
mod presets;
mod prompt;
mod read;
mod request;
mod response;
pub mod secrets;
mod session_config;
mod sessions;

pub use capabilities::{AgentCapabilities, Protocol};
pub use client_request::{ClientRequest, ClientRequestKind, FileTask};
pub use elicitation::Elicitation;
pub use mcp::{McpServer, Transport};
pub use presets::{Agent, Extension, Goals, Loading, Plugin, Preset, Steering};
pub use prompt::PromptBlocks;
pub use read::*;
pub use request::{AgentRequest, Opening, cancel, withdraw};
pub use response::{FileResult, RequestId, RpcError};
pub use session_config::{ConfigOptions, OptionChoice, SessionConfig, SessionInfo, SessionUpdate};
