//! The server's side of a keeper: starting one, talking to it, and reading its spool.

mod client;
mod launch;
mod spool;

pub use client::{KeeperClient, KeeperEvent, sweep, terminated};
pub use launch::{locate_mcp_servers, start};
