//! What runs only beside the agents: the lease, the supervisors, the committer, and the handlers of
//! host calls. It knows no accounts, feeds or search.

pub mod calls;
mod changes;
mod committer;
mod compactor;
mod confined;
mod context;
mod detached;
mod epoch;
mod files;
mod keeper;
mod lease;
mod leftovers;
mod load;
mod mailbox;
mod mentions;
mod prompt;
mod sessions;
mod settings;
mod slots;
mod startup;
mod supervisor;
mod supervisors;
mod tasks;
mod watcher;

pub use context::{HostContext, Render};
pub use detached::AgentCheck;
pub use keeper::sweep;
pub use lease::{Host, HostError, Shutdown};
pub use load::Load;
pub use mailbox::LocalStop;
pub use settings::{HostSettings, Project};
