//! Hearing other instances, through Postgres's `LISTEN`.

use std::convert::Infallible;

use atlas_model::timing::{IDLE_POLL, POLL};
use sqlx::{
    Executor,
    postgres::{PgListener, PgPoolOptions},
};
use tokio::time::{sleep, timeout};

use crate::{Result, Store, StoreError};

/// The channel that [`super::Dialect::notify`] names.
const CHANNEL: &str = "atlas";

impl Store {
    /// Passes on the wake-ups of other instances. While it cannot hear them, it wakes everyone
    /// once a second.
    pub async fn listen(self) {
        let url = self.0.readers.connect_options().database_url.to_string();
        let mut complained = false;
        loop {
            let Err(error) = self.hear(&url, &mut complained).await;
            if !std::mem::replace(&mut complained, true) {
                tracing::warn!(%error, "wake-ups from other instances are lost; polling meanwhile");
            }
            self.0.bus.wake_all();
            sleep(POLL).await;
        }
    }

    async fn hear(&self, url: &str, complained: &mut bool) -> Result<Infallible> {
        let wait = self.0.wait;
        let options = PgPoolOptions::new().max_connections(1).acquire_timeout(POLL * 3);
        let mut listener = PgListener::connect_with(&options.connect_lazy(url)?).await?;
        listener.eager_reconnect(false);
        timeout(wait, listener.listen(CHANNEL)).await.map_err(|_| StoreError::Timeout)??;
        *complained = false;
        self.0.bus.wake_all();
        loop {
            // A connection that was cut in silence shows only when it is used.
            let Ok(heard) = timeout(IDLE_POLL * 3, listener.try_recv()).await else {
                let ping = timeout(wait, listener.execute("")).await;
                ping.map_err(|_| StoreError::Timeout)??;
                continue;
            };
            let closed = || sqlx::Error::Io(std::io::ErrorKind::ConnectionAborted.into());
            self.0.bus.hear(heard?.ok_or_else(closed)?.payload());
        }
    }
}
