//! Where notifications go: push subscriptions and webhooks. Also the key that signs a push.

use std::collections::BTreeSet;

use atlas_model::timing::now;
use atlas_protocol::{HostId, LoginId, PUSH_DEVICES, PushKeys, UserId};

use crate::{Result, Store, connection::Connection, field::struct_row};

pub struct Endpoint {
    pub url: String,
    pub keys: PushKeys,
}

struct_row!(Endpoint { url, keys });

/// The user's targets, each with whether it is a webhook.
pub(super) async fn of(db: &mut Connection, user: UserId) -> Result<Vec<(String, bool)>> {
    let sql = "SELECT l.id, CAST(0 AS BIGINT) FROM push_subscriptions s JOIN logins l ON l.id = s.login_id
               WHERE l.user_id = $1 AND (l.expires_at IS NULL OR l.expires_at >= $2)
               UNION SELECT w.target, 1 FROM webhooks w JOIN users u ON u.name = w.user_name WHERE u.id = $1";
    db.all(sql, &[&user, &now()]).await
}

impl Store {
    pub async fn push_key(&self) -> Result<Option<Vec<u8>>> {
        self.read().await?.first("SELECT secret FROM push_key", &[]).await
    }

    /// Stores a key, and gives the one that holds: another instance's, if that one was first.
    pub async fn offer_push_key(&self, secret: Vec<u8>) -> Result<Vec<u8>> {
        let mut db = self.write().await?;
        db.insert_all("push_key (id, secret)", &[[&1_i64, &secret]]).await?;
        let secret = db.one("SELECT secret FROM push_key", &[]).await?;
        db.commit().await.map(|()| secret)
    }

    /// Stores a login's subscription, or says false if the user has too many.
    pub async fn add_endpoint(&self, user: UserId, login: LoginId, new: Endpoint) -> Result<bool> {
        let mut db = self.write().await?;
        // A browser that logs in anew keeps its endpoint, and must not be told everything twice.
        let sql = "DELETE FROM push_subscriptions WHERE login_id = $1 OR endpoint = $2";
        db.run(sql, &[&login, &new.url]).await?;
        let devices = of(&mut db, user).await?.iter().filter(|(_, webhook)| !webhook).count();
        if devices as u64 >= PUSH_DEVICES {
            return Ok(false);
        }
        let into = "push_subscriptions (login_id, endpoint, keys)";
        db.insert_all(into, &[[&login, &new.url, &new.keys]]).await?;
        db.commit().await.map(|()| true)
    }

    pub async fn endpoint(&self, login: LoginId) -> Result<Option<Endpoint>> {
        let sql = "SELECT endpoint, keys FROM push_subscriptions WHERE login_id = $1";
        self.read().await?.first(sql, &[&login]).await
    }

    /// Removes a login's subscription: with `url`, only if it has not subscribed elsewhere since.
    pub async fn remove_endpoint(&self, login: LoginId, url: Option<String>) -> Result<()> {
        let sql = "DELETE FROM push_subscriptions WHERE login_id = $1 AND endpoint = COALESCE($2, endpoint)";
        self.run(sql, &[&login, &url]).await.map(drop)
    }

    /// Replaces the instance's targets, each of which comes with its user's name.
    pub async fn register_webhooks(
        &self,
        instance: HostId,
        targets: &[(String, String)],
    ) -> Result<()> {
        // A server must start on a full disk too, so nothing is written without need.
        let sql = "SELECT target, user_name FROM webhooks WHERE instance = $1";
        let known: Vec<(String, String)> = self.read().await?.all(sql, &[&instance]).await?;
        if BTreeSet::from_iter(&known) == BTreeSet::from_iter(targets) {
            return Ok(());
        }
        let mut db = self.write().await?;
        db.run("DELETE FROM webhooks WHERE instance = $1", &[&instance]).await?;
        for (target, user) in targets {
            db.insert_all("webhooks (instance, target, user_name)", &[[&instance, target, user]])
                .await?;
        }
        db.commit().await
    }
}
