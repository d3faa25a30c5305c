//! The server functions: `POST /api/NAME`, for the page and for scripts alike.

#[cfg(feature = "ssr")]
mod caller;
mod changes;
mod codec;
mod conversation;
mod feed;
mod files;
mod inspector;
mod list;
mod logins;
mod notifications;
mod prompts;
mod search;
mod session;
mod transcript;

#[cfg(feature = "ssr")]
pub use caller::{Caller, Login, Site};
pub use changes::*;
pub use codec::ApiError;
use codec::Call;
pub use conversation::*;
pub use feed::*;
pub use files::*;
pub use inspector::*;
pub use list::*;
pub use logins::*;
pub use notifications::*;
pub use prompts::*;
pub use search::*;
use serde::{Deserialize, Serialize};
pub use session::*;
pub use transcript::*;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Text<T = String> {
    pub text: T,
}
