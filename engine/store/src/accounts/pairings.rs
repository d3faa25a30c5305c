//! Pairings, and the count of guesses at their codes.

use atlas_model::timing::{PAIRING_LIFETIME, as_millis, now};
use atlas_protocol::{CODE_GUESSES, LoginId, PairingState, UserId};

use crate::{Result, Store, Topic, connection::Connection};

impl Store {
    /// Stores a pairing, in place of any that the same login made before.
    pub async fn add_pairing(
        &self,
        id: LoginId,
        user: UserId,
        made_by: Option<LoginId>,
        link: String,
        code: String,
    ) -> Result<()> {
        let mut db = self.write().await?;
        let sql = "DELETE FROM pairings WHERE expires_at < $1 OR made_by = $2";
        db.run(sql, &[&now(), &made_by]).await?;
        let sql = "INSERT INTO pairings (id, user_id, made_by, link_hash, code_hash, last_guess, expires_at)
                   VALUES ($1, $2, $3, $4, $5, (SELECT made FROM guesses) + $6, $7)";
        let (guesses, expires_at) = (i64::from(CODE_GUESSES), now() + as_millis(PAIRING_LIFETIME));
        db.run(sql, &[&id, &user, &made_by, &link, &code, &guesses, &expires_at]).await?;
        db.wake(Topic::Logins(user));
        db.commit().await
    }

    pub async fn pairing_with_link(&self, link: String) -> Result<Option<LoginId>> {
        let sql = "SELECT id FROM pairings WHERE link_hash = $1 AND expires_at >= $2";
        self.read().await?.first(sql, &[&link, &now()]).await
    }

    /// Numbers a guess, and gives the pairing whose code it is, unless that has had its share.
    pub async fn guess_pairing(&self, code: String) -> Result<Option<LoginId>> {
        // While no code is good, guesses stay away from the writer that turns need.
        let sql =
            "SELECT id FROM pairings, guesses WHERE last_guess > made AND expires_at >= $1 LIMIT 1";
        if !self.read().await?.exists(sql, &[&now()]).await? {
            return Ok(None);
        }
        let mut db = self.write().await?;
        let guess = number_guess(&mut db).await?;
        let sql = "SELECT id FROM pairings WHERE code_hash = $1 AND last_guess >= $2 AND expires_at >= $3";
        let found = db.first(sql, &[&code, &guess, &now()]).await?;
        // No answer leaves before its guess is stored.
        db.commit().await.map(|()| found)
    }

    pub async fn pairing_state(&self, user: UserId, id: LoginId) -> Result<PairingState> {
        let mut db = self.read().await?;
        // The pairing first: it turns into the login, which could happen between the two reads.
        let sql = "SELECT last_guess - made FROM pairings, guesses
                   WHERE id = $1 AND user_id = $2 AND expires_at >= $3";
        if let Some(left) = db.first::<i64>(sql, &[&id, &user, &now()]).await? {
            return Ok(if left > 0 { PairingState::Open } else { PairingState::LinkOnly });
        }
        let sql = "SELECT id FROM logins WHERE id = $1 AND user_id = $2";
        let is_paired = db.exists(sql, &[&id, &user]).await?;
        Ok(if is_paired { PairingState::Paired } else { PairingState::Over })
    }
}

/// Counts a guess and gives its number. It wakes the users whose code has now had its last one.
async fn number_guess(db: &mut Connection) -> Result<i64> {
    let guess = db.one("UPDATE guesses SET made = made + 1 RETURNING made", &[]).await?;
    for user in db.all("SELECT user_id FROM pairings WHERE last_guess = $1", &[&guess]).await? {
        db.wake(Topic::Logins(user));
    }
    Ok(guess)
}
