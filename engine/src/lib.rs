//! The engine: the store, the supervisors of agents, and the feeds. It knows no route and no page.

mod accounts;
mod checkup;
mod conversation;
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
mod prompt;
mod search;
mod session;
mod stop;
mod supervisor;
pub mod transfer;
mod turn_log;

pub use accounts::{Accounts, Device, Invitation, Qr};
pub use acp::{Abilities, Agent, McpServer, Preset, Transport, secrets::SecretValues};
use atlas_acp as acp;
pub use atlas_model::{Result, Timing, review::Scope};
pub use atlas_store::{Credential, Holder, User};
pub use atlas_system::{blocking, compute};
pub use checkup::{Checkup, Usage};
pub use engine::{Engine, Location, Settings, Shutdown, StartError};
pub use feed::Follower;
pub use host::{HostSettings, Project};
pub use metrics::METRICS_TYPE;
pub use notify::{NotificationSettings, Outside, Reach, Webhook, WebhookFormat};
pub use supervisor::AgentCheck;
