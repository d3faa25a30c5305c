//! What any instance does, host or edge: accounts, prompts, Stop, feeds, search and notifications.
//! It reaches files and processes only through host calls, and knows no route and no page.

mod accounts;
mod changes;
mod checkup;
mod conversations;
mod engine;
mod feed;
mod files;
mod hosts;
mod inspector;
mod logs;
mod metrics;
mod notify;
mod prompts;
mod search;
mod sessions;
mod startup;
mod stop;
pub mod transfer;

pub use accounts::{Accounts, Device, FIRST_USER, NewPairing, Qr};
pub use atlas_acp::{
    Agent, AgentCapabilities, McpServer, Preset, Transport, secrets::SecretValues,
};
pub use atlas_host::{AgentCheck, HostSettings, Project, Shutdown};
pub use atlas_model::{Result, Timing, review::Scope};
pub use atlas_store::{Credential, Principal, User};
pub use atlas_system::{blocking, compute};
pub use checkup::{Checkup, Usage};
pub use engine::{Engine, Settings};
pub use feed::Subscriber;
pub use metrics::{METRICS_TYPE, metrics_page};
pub use notify::{EgressPolicy, HttpClient, NotificationSettings, Webhook, WebhookFormat};
pub use startup::{Location, StartError};
