//! A connection on which every wait is bounded, and a transaction that wakes others as it commits.

use std::time::Duration;

use atlas_protocol::ConversationId;
use atlas_system::metrics::METRICS;
use futures::StreamExt;
use sqlx::{
    Any, AnyConnection, AnyPool, AssertSqlSafe, Executor, SqlSafeStr, any::AnyRow,
    pool::PoolConnection,
};
use tokio::time::timeout;

use super::{
    Packed, Result, Store, StoreError, Topic,
    field::{Columns, Query, Row, Value},
    packed::TAIL_BYTES,
};

pub type Parameters<'a> = &'a [&'a dyn Value];

pub struct Connection {
    store: Store,
    /// The pool's connection, which is `None` only during the drop.
    raw: Option<PoolConnection<Any>>,
    wait: Duration,
    /// Whether a statement was sent and its reply not read, so that the state is unknown.
    unanswered: bool,
    in_transaction: bool,
    wakes: Vec<(Topic, Option<Packed>)>,
}

impl Store {
    pub(super) async fn read(&self) -> Result<Connection> {
        self.connect(&self.0.readers).await
    }

    /// Begins a transaction, which is rolled back unless it is committed.
    pub(super) async fn write(&self) -> Result<Connection> {
        let mut db = self.connect(&self.0.writers).await?;
        let begins_wal = !self.is_shared() && db.wal_starts_over().await?;
        db.in_transaction = true;
        db.command(self.0.dialect.begin()).await?;
        if begins_wal {
            db.stamp().await?;
        }
        Ok(db)
    }

    /// Runs one statement as a transaction, and says how many rows it changed.
    pub(super) async fn run(&self, sql: &'static str, parameters: Parameters<'_>) -> Result<u64> {
        let mut db = self.write().await?;
        let changed = db.run(sql, parameters).await?;
        db.commit().await.map(|()| changed)
    }

    /// Begins a long read, to which the database stays as it is at the first query.
    pub(super) async fn read_consistently(&self) -> Result<Connection> {
        let mut db = self.read().await?;
        db.in_transaction = true;
        db.command(self.0.dialect.begin_snapshot()).await?;
        db.expect_bulk().await.map(|()| db)
    }

    async fn connect(&self, pool: &AnyPool) -> Result<Connection> {
        // Whatever it says, it is not about the statement.
        let raw = pool.acquire().await.map_err(|error| StoreError::Database(error.into()))?;
        Ok(Connection {
            store: self.clone(),
            raw: Some(raw),
            wait: self.0.wait,
            unanswered: false,
            in_transaction: false,
            wakes: Vec::new(),
        })
    }
}

fn query(sql: impl SqlSafeStr, parameters: Parameters) -> Query {
    parameters.iter().fold(sqlx::query(sql), |query, parameter| parameter.bind(query))
}

impl Connection {
    fn send(&mut self) -> (Duration, &mut AnyConnection) {
        METRICS.statements.inc();
        self.unanswered = true;
        (self.wait, self.raw.as_mut().expect("it is held until dropped"))
    }

    fn receive<T, E>(&mut self, reply: Result<sqlx::Result<T>, E>) -> Result<T> {
        let value = reply.map_err(|_| StoreError::Timeout)??;
        self.unanswered = false;
        Ok(value)
    }

    async fn command(&mut self, sql: &'static str) -> Result<()> {
        let (wait, raw) = self.send();
        let reply = timeout(wait, raw.execute(sql)).await;
        self.receive(reply).map(drop)
    }

    /// Runs a statement, and says how many rows it changed.
    pub async fn run(&mut self, sql: impl SqlSafeStr, parameters: Parameters<'_>) -> Result<u64> {
        let (wait, raw) = self.send();
        let reply = timeout(wait, raw.execute(query(sql, parameters))).await;
        Ok(self.receive(reply)?.rows_affected())
    }

    pub async fn all<R: Row>(
        &mut self,
        sql: impl SqlSafeStr,
        parameters: Parameters<'_>,
    ) -> Result<Vec<R>> {
        let (wait, raw) = self.send();
        let reply = timeout(wait, raw.fetch_all(query(sql, parameters))).await;
        self.receive(reply)?.iter().map(|row| Columns::of(row).read()).collect()
    }

    pub async fn first<R: Row>(
        &mut self,
        sql: &'static str,
        parameters: Parameters<'_>,
    ) -> Result<Option<R>> {
        Ok(self.all(sql, parameters).await?.into_iter().next())
    }

    pub async fn one<R: Row>(
        &mut self,
        sql: &'static str,
        parameters: Parameters<'_>,
    ) -> Result<R> {
        self.first(sql, parameters).await?.ok_or(StoreError::Damaged("a reference"))
    }

    /// Whether the query gives any row.
    pub async fn exists(&mut self, sql: &'static str, parameters: Parameters<'_>) -> Result<bool> {
        Ok(self.first::<()>(sql, parameters).await?.is_some())
    }

    /// Runs a query and hands over the rows as they arrive, so there may be any number.
    pub async fn each(
        &mut self,
        sql: String,
        parameters: Parameters<'_>,
        mut take: impl AsyncFnMut(AnyRow) -> Result<()>,
    ) -> Result<()> {
        let (wait, raw) = self.send();
        let mut rows = raw.fetch(query(AssertSqlSafe(sql), parameters));
        while let Some(row) = timeout(wait, rows.next()).await.map_err(|_| StoreError::Timeout)? {
            take(row?).await?;
        }
        drop(rows);
        self.unanswered = false;
        Ok(())
    }

    pub async fn insert_all<const N: usize>(
        &mut self,
        into: &'static str,
        rows: &[[&dyn Value; N]],
    ) -> Result<()> {
        self.insert_rows(into, N, rows.as_flattened()).await
    }

    /// Inserts many rows with few statements, whose sizes are few enough to stay prepared.
    pub async fn insert_rows(
        &mut self,
        into: &str,
        width: usize,
        mut values: Parameters<'_>,
    ) -> Result<()> {
        while !values.is_empty() {
            let rows = match (values.len() / width).min(128) {
                few @ ..8 => few,
                many => many - many % 8,
            };
            let (some, rest) = values.split_at(rows * width);
            let tuple =
                |row| (1..=width).map(|i| format!("${}", row * width + i)).collect::<Vec<_>>();
            let tuples: Vec<_> = (0..rows).map(|row| tuple(row).join(",")).collect();
            let sql = format!(
                "INSERT INTO {into} VALUES ({}) ON CONFLICT DO NOTHING",
                tuples.join("),(")
            );
            self.run(AssertSqlSafe(sql), some).await?;
            values = rest;
        }
        Ok(())
    }

    /// Gives later statements the time that a very large frame needs on a slow network.
    pub async fn expect_bulk(&mut self) -> Result<()> {
        self.wait = self.store.0.bulk_wait;
        if let Some(sql) = self.store.0.dialect.allow_idle().filter(|_| self.in_transaction) {
            self.run(sql, &[&self.wait.as_millis().to_string()]).await?;
        }
        Ok(())
    }

    /// The database's clock, in milliseconds since the Unix epoch.
    pub async fn now(&mut self) -> Result<i64> {
        self.one(self.store.0.dialect.now(), &[]).await
    }

    /// Wakes the topic's subscribers, on every instance, once this transaction has committed.
    pub fn wake(&mut self, topic: Topic) {
        if !self.wakes.iter().any(|(known, _)| *known == topic) {
            self.wakes.push((topic, None));
        }
    }

    /// Like [`Self::wake`], for a log that has grown. Local subscribers get a small row itself.
    pub fn appended(&mut self, id: ConversationId, row: &Packed) {
        self.wakes.push((Topic::Frames(id), (row.size() <= TAIL_BYTES).then(|| row.clone())));
    }

    pub async fn commit(mut self) -> Result<()> {
        let store = self.store.clone();
        if let Some(notify) = store.0.dialect.notify() {
            let topics: Vec<_> = self.wakes.iter().map(|(topic, _)| *topic).collect();
            for payload in store.0.bus.payloads(&topics) {
                self.run(notify, &[&payload]).await?;
            }
        }
        self.command("COMMIT").await?;
        self.in_transaction = false;
        Ok(())
    }

    fn give_back(&self, mut raw: PoolConnection<Any>) {
        if self.unanswered {
            return drop(raw.detach());
        }
        let roll_back = self.in_transaction;
        // The pool pings a returned connection, and alone it would wait for ever on a cut one.
        tokio::spawn(timeout(self.store.0.wait, async move {
            if roll_back && raw.execute("ROLLBACK").await.is_err() {
                drop(raw.detach());
            } else {
                raw.return_to_pool().await;
            }
        }));
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // First, or the next writer would wait for it behind all the tasks that are woken.
        if let Some(raw) = self.raw.take() {
            self.give_back(raw);
        }
        // Also after a commit whose outcome is unknown: a needless wake-up costs one read.
        // But a row is passed on only when it is known to be stored.
        let stored = !self.in_transaction;
        let wakes = self.wakes.drain(..).map(|(topic, row)| (topic, row.filter(|_| stored)));
        self.store.0.bus.wake(wakes);
    }
}
