//! Users, and the hashes of their secrets.

mod pairings;

use std::time::Duration;

use atlas_model::timing::{COOKIE_LIFETIME, LINK_LIFETIME, as_millis, now};
use atlas_protocol::{Login, LoginId, UserId};
use uuid::Uuid;

use super::{Result, Store, Topic, connection::Connection, field::struct_row};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct User {
    pub id: UserId,
    pub name: String,
}

/// The user and the login that a secret stands for.
#[derive(Clone, Debug)]
pub struct Principal {
    pub user: User,
    pub login: LoginId,
    pub used_at: Option<i64>,
}

struct_row!(User { id, name });
struct_row!(Principal { user, login, used_at });

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Credential {
    /// A link, which is good for one login.
    Link,
    Cookie,
    Token,
}

impl Credential {
    pub fn lifetime(self) -> Option<Duration> {
        match self {
            Self::Link => Some(LINK_LIFETIME),
            Self::Cookie => Some(COOKIE_LIFETIME),
            Self::Token => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Link => "link",
            Self::Cookie => "cookie",
            Self::Token => "token",
        }
    }
}

/// What a browser spends to log in. Its new login takes the same id.
#[derive(Clone, Copy)]
pub enum Admission {
    Link(LoginId),
    Pairing(LoginId),
}

impl Store {
    /// Adds a user, or gives `None` if the name is taken.
    pub async fn add_user(&self, name: String) -> Result<Option<User>> {
        let id = UserId(Uuid::new_v4());
        let sql =
            "INSERT INTO users (id, name, created_at) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
        let added = self.run(sql, &[&id, &name, &now()]).await? == 1;
        Ok(added.then_some(User { id, name }))
    }

    pub async fn user_named(&self, name: String) -> Result<Option<User>> {
        self.read().await?.first("SELECT id, name FROM users WHERE name = $1", &[&name]).await
    }

    pub async fn has_user(&self, user: UserId) -> Result<bool> {
        self.read().await?.exists("SELECT id FROM users WHERE id = $1", &[&user]).await
    }

    pub async fn add_login(
        &self,
        user: UserId,
        kind: Credential,
        hash: String,
        name: String,
    ) -> Result<()> {
        let mut db = self.write().await?;
        db.run("DELETE FROM logins WHERE expires_at < $1", &[&now()]).await?;
        insert_login(&mut db, LoginId(Uuid::new_v4()), user, kind, hash, name).await?;
        db.commit().await
    }

    /// Spends a link or pairing on a cookie, and says whether it was still there. The login of the
    /// `replaced` cookie ends with that, whoever's it is, and takes its pairing and subscription
    /// along.
    pub async fn redeem(
        &self,
        by: Admission,
        cookie: String,
        name: String,
        replaced: Option<String>,
    ) -> Result<bool> {
        let mut db = self.write().await?;
        let (id, spent) = match by {
            Admission::Link(id) => {
                let sql = "DELETE FROM logins WHERE id = $1 AND kind = $2 RETURNING user_id";
                (id, db.first(sql, &[&id, &Credential::Link.name()]).await?)
            }
            Admission::Pairing(id) => {
                let sql = "DELETE FROM pairings WHERE id = $1 RETURNING user_id";
                (id, db.first(sql, &[&id]).await?)
            }
        };
        let Some(user) = spent else { return Ok(false) };
        let sql = "DELETE FROM logins WHERE hash = $1 AND kind = $2 RETURNING user_id";
        if let Some(replaced) = replaced
            && let Some(former) = db.first(sql, &[&replaced, &Credential::Cookie.name()]).await?
        {
            db.wake(Topic::Logins(former));
        }
        let name = unused_name(&mut db, user, name).await?;
        insert_login(&mut db, id, user, Credential::Cookie, cookie, name).await?;
        db.commit().await.map(|()| true)
    }

    /// Renames a login, and says whether the user has it.
    pub async fn rename_login(&self, user: UserId, login: LoginId, name: String) -> Result<bool> {
        let sql = "UPDATE logins SET name = $3 WHERE id = $1 AND user_id = $2";
        Ok(self.run(sql, &[&login, &user, &name]).await? == 1)
    }

    /// Removes a login, and says whether the user had it.
    pub async fn remove_login(&self, user: UserId, login: LoginId) -> Result<bool> {
        let mut db = self.write().await?;
        let sql = "DELETE FROM logins WHERE id = $1 AND user_id = $2";
        let removed = db.run(sql, &[&login, &user]).await? == 1;
        db.wake(Topic::Logins(user));
        db.commit().await.map(|()| removed)
    }

    pub async fn principal(&self, kind: Credential, hash: String) -> Result<Option<Principal>> {
        let sql = "SELECT u.id, u.name, l.id, l.used_at FROM logins l JOIN users u ON u.id = l.user_id
                   WHERE l.hash = $1 AND l.kind = $2 AND (l.expires_at IS NULL OR l.expires_at >= $3)";
        self.read().await?.first(sql, &[&hash, &kind.name(), &now()]).await
    }

    pub async fn note_use(&self, login: LoginId) -> Result<()> {
        self.run("UPDATE logins SET used_at = $1 WHERE id = $2", &[&now(), &login]).await.map(drop)
    }

    pub async fn logins(&self, user: UserId, current: LoginId) -> Result<Vec<Login>> {
        let sql = "SELECT id, kind, name, created_at, used_at FROM logins
                   WHERE user_id = $1 AND kind <> $2 AND (expires_at IS NULL OR expires_at >= $3)
                   ORDER BY created_at DESC, id";
        let rows = self.read().await?.all(sql, &[&user, &Credential::Link.name(), &now()]).await?;
        let login = |(id, kind, name, created_at, used_at): (_, String, _, _, _)| {
            let token = kind == Credential::Token.name();
            Login { id, token, name, created_at, used_at, current: id == current }
        };
        Ok(rows.into_iter().map(login).collect())
    }
}

/// The name, with a number after it if another of the user's logins has it.
async fn unused_name(db: &mut Connection, user: UserId, name: String) -> Result<String> {
    let taken: Vec<String> = db.all("SELECT name FROM logins WHERE user_id = $1", &[&user]).await?;
    let (mut unused, mut number) = (name.clone(), 1);
    while taken.contains(&unused) {
        number += 1;
        unused = format!("{name} ({number})");
    }
    Ok(unused)
}

async fn insert_login(
    db: &mut Connection,
    id: LoginId,
    user: UserId,
    kind: Credential,
    hash: String,
    name: String,
) -> Result<()> {
    let sql = "INSERT INTO logins (id, hash, user_id, kind, name, created_at, used_at, expires_at)
               VALUES ($1, $2, $3, $4, $5, $6, $7, $8)";
    let now = now();
    let used_at = (kind == Credential::Cookie).then_some(now);
    let expires_at = kind.lifetime().map(|lifetime| now + as_millis(lifetime));
    let kind = kind.name();
    db.wake(Topic::Logins(user));
    db.run(sql, &[&id, &hash, &user, &kind, &name, &now, &used_at, &expires_at]).await.map(drop)
}
