//! The server functions: `POST /api/NAME`, for the page and for scripts alike.

#[cfg(feature = "ssr")]
mod caller;
mod changes;
mod codec;
mod conversation;
mod exchange;
mod feed;
mod inspector;
mod list;
mod logins;
mod notifications;
mod prompts;
mod session;
mod tasks;

#[cfg(feature = "ssr")]
pub use caller::{Caller, Login, Site};
pub use changes::*;
pub use codec::ApiError;
pub use conversation::*;
#[cfg(feature = "ssr")]
pub use exchange::PAGE_ACCEPT;
pub(crate) use exchange::{post, read, refusal};
pub use feed::*;
pub use inspector::*;
pub use list::*;
pub use logins::*;
pub use notifications::*;
pub use prompts::*;
use serde::{Deserialize, Serialize};
pub use session::*;
pub use tasks::*;

/// What every file of server functions needs. Their bodies are compiled only for the server.
mod prelude {
    pub use leptos::server;
    #[cfg(feature = "ssr")]
    pub use {
        super::caller::{caller, engine, user},
        atlas_protocol::Error,
        leptos::prelude::expect_context,
    };

    pub use super::{Text, codec::Call};

    pub type Result<T, E = super::ApiError> = std::result::Result<T, E>;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Text<T = String> {
    pub text: T,
}
