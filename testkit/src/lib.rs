//! A harness for testing the real `atlas` binary from outside. Whatever goes wrong in it panics,
//! which fails the test.

mod atlas;
mod check;
mod client;
mod cluster;
mod conversation;
mod database;
mod noisy;
mod postgres;
mod process;
mod proxy;
mod repository;
mod script;
mod setup;
pub mod soak;
mod splice;
mod sql;
mod viewer;
mod wait;

pub use atlas::Atlas;
pub use check::{assert_has, succeeded};
pub use client::Client;
pub use cluster::Cluster;
pub use conversation::{Conversation, Logged};
pub use database::{Database, Store};
pub use postgres::Postgres;
pub use process::{Process, Signal};
pub use proxy::{Link, Proxy};
pub use repository::Repository;
pub use script::{ABORTED, NOT_FOUND, assert_words, new_turn, sleeper};
pub use setup::{METRICS_TOKEN, Received, Setup, binary};
pub use viewer::{FeedSocket, Viewer, open_feed};
pub use wait::{PATIENCE, SHORT_LEASE, any_moment, eventually, until, until_raced};

/// Makes two tests, `NAME::sqlite` and `NAME::postgres`, of each `async fn NAME(store: Store)`.
#[macro_export]
macro_rules! on_both_databases {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            #[tokio::test]
            async fn sqlite() {
                super::$name($crate::Store::Sqlite).await;
            }

            #[tokio::test]
            async fn postgres() {
                super::$name($crate::Store::Postgres).await;
            }
        }
    )+};
}
