//! The rows of host calls, by which any instance reaches a host's files and processes. They carry
//! the content of files, so none outlives its answer.

use std::time::Duration;

use atlas_model::timing::as_millis;
use atlas_protocol::HostId;
use uuid::Uuid;

use super::{Fence, Result, Store, Topic};

impl Store {
    pub async fn post_call(
        &self,
        id: Uuid,
        host: HostId,
        body: String,
        wait: Duration,
    ) -> Result<()> {
        let mut db = self.write().await?;
        let now = db.now().await?;
        let sql = "INSERT INTO requests (id, host_id, expires_at, body) VALUES ($1, $2, $3, $4)";
        db.run(sql, &[&id, &host, &(now + as_millis(wait)), &body]).await?;
        db.wake(Topic::Requests(host));
        db.commit().await
    }

    /// The host calls that have no reply, and whose caller has not given up.
    pub async fn open_calls(&self, host: HostId) -> Result<Vec<(Uuid, String)>> {
        let mut db = self.read().await?;
        let now = db.now().await?;
        let sql = "SELECT id, body FROM requests WHERE host_id = $1 AND reply IS NULL AND expires_at >= $2";
        db.all(sql, &[&host, &now]).await
    }

    /// Claims a host call, and says whether this attempt may serve it. None may once it is gone.
    pub async fn claim_call(&self, fence: Fence, id: Uuid, attempt: Uuid) -> Result<bool> {
        let mut db = self.write_as(fence).await?;
        let sql =
            "UPDATE requests SET claimed_by = $2 WHERE id = $1 AND COALESCE(claimed_by, $2) = $2";
        let claimed = db.run(sql, &[&id, &attempt]).await? == 1;
        db.commit().await.map(|()| claimed)
    }

    /// Stores a reply, of which the first counts. The caller has the time `kept` to fetch it.
    pub async fn reply(&self, id: Uuid, reply: &str, kept: Duration) -> Result<()> {
        let mut db = self.write().await?;
        let expiry = db.now().await? + as_millis(kept);
        let sql = "UPDATE requests SET body = '', reply = $2, expires_at = $3
                   WHERE id = $1 AND reply IS NULL";
        db.run(sql, &[&id, &reply, &expiry]).await?;
        db.wake(Topic::Reply(id));
        db.commit().await
    }

    /// The host call's reply, if it has one. The outer `None` is for a row that is gone.
    pub async fn reply_to(&self, id: Uuid) -> Result<Option<Option<String>>> {
        let sql = "SELECT reply FROM requests WHERE id = $1";
        self.read().await?.first(sql, &[&id]).await
    }

    pub async fn delete_call(&self, id: Uuid) -> Result<()> {
        self.run("DELETE FROM requests WHERE id = $1", &[&id]).await.map(drop)
    }

    /// Deletes the host calls that their callers have left behind.
    pub async fn delete_expired_calls(&self) -> Result<()> {
        let mut db = self.write().await?;
        let now = db.now().await?;
        db.run("DELETE FROM requests WHERE expires_at < $1", &[&now]).await?;
        db.commit().await
    }
}
