//! Hosts and their leases.

use atlas_model::{Timing, timing::as_millis};
use atlas_protocol::{HostId, HostInfo};
use uuid::Uuid;

use super::{
    Result, Store, StoreError,
    connection::{Connection, Parameters},
};

/// A host's right to write. It ends when the host starts again, or its lease is expired.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fence {
    pub host: HostId,
    epoch: i64,
}

#[derive(Clone, Debug)]
pub struct HostRow {
    pub id: HostId,
    pub info: HostInfo,
    pub responsive: bool,
}

#[derive(Debug)]
pub enum Registration {
    Granted(Fence),
    /// Another host has this label, and may be alive.
    LabelInUse,
    /// Another process has taken this host over.
    Superseded,
}

/// Whether a host's agents are provably dead. Keepers end their trees before the lease can lapse.
pub(super) fn provably_dead(lease_until: i64, now: i64) -> bool {
    lease_until < now
}

impl Store {
    /// Begins a transaction that commits only while the fence holds.
    pub(super) async fn write_as(&self, fence: Fence) -> Result<Connection> {
        let mut db = self.write().await?;
        let holds = db.exists(self.0.dialect.fence(), &[&fence.host, &fence.epoch]).await?;
        holds.then_some(db).ok_or(StoreError::Fenced)
    }

    /// Takes the host's lease under a new epoch. Whoever has just locked the data folder takes over
    /// `from_anyone`; an instance whose lease was expired returns only if nobody else has.
    pub async fn register(
        &self,
        host: HostId,
        instance: Uuid,
        from_anyone: bool,
        info: &HostInfo,
        timing: &Timing,
    ) -> Result<Registration> {
        let mut db = self.write().await?;
        let now = db.now().await?;
        let sql = "UPDATE hosts SET label = id WHERE label = $1 AND id <> $2 RETURNING lease_until";
        let namesake = db.first(sql, &[&info.host, &host]).await?;
        if namesake.is_some_and(|lease_until| !provably_dead(lease_until, now)) {
            return Ok(Registration::LabelInUse);
        }
        let sql = "INSERT INTO hosts
                     (id, label, instance, epoch, responsive_until, lease_until, offer, stop_wait)
                   VALUES ($1, $2, $3, 1, 0, 0, $4, $6)
                   ON CONFLICT (id) DO UPDATE
                   SET label = $2, instance = $3, epoch = hosts.epoch + 1, offer = $4, stop_wait = $6
                   WHERE hosts.instance = $3 OR $5 = 1
                   RETURNING epoch";
        let stop_wait = as_millis(timing.stop_wait());
        let values: Parameters = &[&host, &info.host, &instance, info, &from_anyone, &stop_wait];
        let epoch = match db.first(sql, values).await {
            Ok(Some(epoch)) => epoch,
            Ok(None) => return Ok(Registration::Superseded),
            Err(StoreError::Refused(error))
                if error.as_database_error().is_some_and(|error| error.is_unique_violation()) =>
            {
                return Ok(Registration::LabelInUse);
            }
            Err(error) => return Err(error),
        };
        extend(&mut db, host, timing).await?;
        db.commit().await?;
        Ok(Registration::Granted(Fence { host, epoch }))
    }

    pub async fn renew(&self, fence: Fence, timing: &Timing) -> Result<()> {
        let mut db = self.write_as(fence).await?;
        extend(&mut db, fence.host, timing).await?;
        db.commit().await
    }

    /// Gives the lease up. Only for a host none of whose agents lives.
    pub async fn release_lease(&self, fence: Fence) -> Result<()> {
        let mut db = self.write_as(fence).await?;
        let sql = "UPDATE hosts SET responsive_until = 0, lease_until = 0 WHERE id = $1";
        db.run(sql, &[&fence.host]).await?;
        db.commit().await
    }

    pub async fn hosts(&self) -> Result<Vec<HostRow>> {
        let mut db = self.read().await?;
        let now = db.now().await?;
        let sql = "SELECT id, offer, responsive_until FROM hosts ORDER BY label";
        let host = |(id, info, until): (_, _, i64)| HostRow { id, info, responsive: until >= now };
        Ok(db.all(sql, &[]).await?.into_iter().map(host).collect())
    }
}

async fn extend(db: &mut Connection, host: HostId, timing: &Timing) -> Result<()> {
    let now = db.now().await?;
    let [responsive, lease] = [timing.responsive(), timing.lease].map(|span| now + as_millis(span));
    let sql = "UPDATE hosts SET responsive_until = $2, lease_until = $3 WHERE id = $1";
    db.run(sql, &[&host, &responsive, &lease]).await.map(drop)
}
