//! The stated limits. Past one, Atlas refuses at once and names it.

use std::time::Duration;

/// The size of one prompt's text.
pub const PROMPT_BYTES: usize = 1 << 20;

/// The size of all of one conversation's drafts.
pub const DRAFT_BYTES: usize = 2 << 20;

/// The number of one conversation's drafts, and of the changes to them in one call.
pub const DRAFTS: usize = 1000;

/// The size of one line from an agent.
pub const FRAME_BYTES: usize = 64 << 20;

/// The prompts waiting in one conversation.
pub const QUEUED_PROMPTS: usize = 100;

/// The length of the name of a user, a host or a token.
pub const NAME_CHARS: usize = 64;

/// The permission requests that one agent has open.
pub const OPEN_PERMISSIONS: usize = 100;

/// The options of one permission request.
pub const PERMISSION_OPTIONS: usize = 50;

/// What Atlas holds of an open permission request: its id, and its options' ids and kinds.
pub const PERMISSION_BYTES: usize = 16 << 10;

/// The lists, quotes and emphasis that are shown inside one another.
pub const MARKDOWN_DEPTH: usize = 24;

/// The HTTP connections to one instance, apart from its WebSockets.
pub const CONNECTIONS: usize = 4096;

/// The WebSockets and long polls on one instance.
pub const FEEDS: usize = 10_000;

/// The WebSockets and long polls of one user.
pub const FEEDS_PER_USER: usize = 2500;

/// A request's line and headers.
pub const HEADER_BYTES: usize = 64 << 10;

/// The time for a request's headers to arrive, and again for its body. It also ends a connection
/// that is idle between requests, so it is longer than proxies and clients keep one.
pub const REQUEST_WAIT: Duration = Duration::from_secs(120);

/// The wrong links, tokens and cookies that one instance gets in a minute.
pub const FAILED_LOGINS: u32 = 300;

/// What a host sets aside in its data folder, to record with once the disk is full.
pub const RESERVE_BYTES: u64 = 16 << 20;
