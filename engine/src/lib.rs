//! The engine: the store, the supervisors of agents, and the feeds. It knows no route and no page.

mod accounts;
mod acp;
pub mod blocking;
mod checkup;
mod compute;
mod conversation;
mod data_folder;
mod disk;
mod engine;
mod feed;
mod files;
mod git;
mod host;
mod inspector;
mod list;
mod mentions;
mod metrics;
mod notify;
mod presets;
mod prompt;
mod quarantine;
mod search;
mod session;
mod stop;
mod store;
mod supervisor;
mod timing;
pub mod transfer;
mod turn_log;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use accounts::{Accounts, Credential, Device, Holder, Invitation, Qr, User};
pub use acp::{Abilities, McpServer, Transport, secrets::SecretValues};
pub use checkup::{Checkup, Usage};
pub use compute::compute;
pub use engine::{Engine, Location, Settings, Shutdown, StartError};
pub use feed::Follower;
pub use git::Scope;
pub use host::{HostSettings, Project};
pub use metrics::METRICS_TYPE;
pub use notify::{NotificationSettings, Outside, Reach, Webhook, WebhookFormat};
pub use presets::{Agent, Preset};
pub use supervisor::Trial;
pub use timing::Timing;

pub type Result<T, E = atlas_protocol::Error> = std::result::Result<T, E>;

fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("Atlas's own types have string keys and UTF-8 paths")
}

/// The maps behind these locks are whole after every statement, so a panic cannot damage one.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The name of a user, a host or a token, as it may be stored and shown.
fn check_name(what: &str, name: &str) -> Result<(), String> {
    let limit = atlas_protocol::limits::NAME_CHARS;
    if name.is_empty() || name.chars().count() > limit {
        Err(format!("A {what}'s name has 1 to {limit} characters."))
    } else if name.trim() != name || name.contains(char::is_control) {
        Err(format!("The {what}'s name {name:?} has control characters, or spaces at an end."))
    } else {
        Ok(())
    }
}
