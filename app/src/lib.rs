//! Atlas's page: rendered on the server, then hydrated in the browser.

// A view is one deeply nested type.
#![recursion_limit = "256"]

pub mod api;
mod browser;
mod changes;
mod conversation;
mod devices;
mod document;
mod drafts;
mod erase;
mod errors;
#[cfg(test)]
mod examples;
mod feed;
mod files;
mod folder_watch;
mod history;
mod inspector;
mod latest;
mod layout;
mod lazy;
mod list;
mod notifications;
mod outbox;
mod page;
mod palette;
mod pane;
mod press;
mod retry;
mod route;
mod search;
mod sessions;
mod start;
mod stop;
mod transcript;
mod widgets;

pub use document::*;
