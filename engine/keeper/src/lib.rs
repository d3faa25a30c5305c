//! The keeper: a small process that holds one agent's pipes and answers for all its descendants.
//!
//! It outlives the server, parses nothing that the agent says, and ends the whole tree when its
//! deadline passes. The server's side of the [`wire`] and the [`spool`] is here too.

mod agent;
#[cfg(test)]
mod fuzz;
mod lines;
mod relay;
mod server;
pub mod spool;
mod system;
mod terminal;
#[cfg(all(test, target_os = "linux"))]
mod tests;
mod tree;
mod usage;
pub mod wire;

pub use agent::stderr_left_in;
pub use relay::run;
pub use system::{SocketPath, memory_bytes, own_executable};
pub use tree::{sweep_command, sweep_strays};
pub use usage::work_done;
