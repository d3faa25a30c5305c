//! Pairing: a link and a code, either of which lets one device in.
//!
//! The code is short, so it is good for a fixed number of guesses. The link cannot be guessed, so
//! nothing that a stranger does takes it away.

use atlas_model::{Result, timing::IDLE_POLL};
use atlas_protocol::{LoginId, PairingState, UserId};
use atlas_store::Admission;
use atlas_system::secret::mint_secret;
use uuid::Uuid;

use super::{Device, code::Code, hash};
use crate::accounts::Accounts;

/// The secrets of a new pairing, which cannot be had again.
pub struct NewPairing {
    pub id: LoginId,
    pub link: String,
    pub code: String,
}

impl Accounts {
    /// Makes a pairing, which ends with the login that made it, or when that makes another.
    pub async fn pair(&self, user: UserId, made_by: Option<LoginId>) -> Result<NewPairing> {
        let (id, link, code) = (LoginId(Uuid::new_v4()), mint_secret()?, Code::mint()?);
        self.store.add_pairing(id, user, made_by, hash(&link), code.hash()).await?;
        Ok(NewPairing { id, link, code: code.to_string() })
    }

    /// Spends a pairing by its link, and gives the secret of a cookie for the device.
    pub async fn redeem_pairing(&self, link: &str, device: Device) -> Result<String> {
        let found = self.attempts.make(self.store.pairing_with_link(hash(link))).await?;
        self.redeem(
            found.map(Admission::Pairing),
            device,
            "This pairing has been used or has expired. Make a new one.",
        )
        .await
    }

    /// Spends a pairing by its code, and gives the secret of a cookie for the device.
    pub async fn redeem_code(&self, typed: &str, device: Device) -> Result<String> {
        let code = Code::read(typed);
        let guess = async {
            let Ok(code) = &code else { return Ok(None) };
            self.store.guess_pairing(code.hash()).await
        };
        let found = self.attempts.make(guess).await?;
        code?;
        self.redeem(
            found.map(Admission::Pairing),
            device,
            "This code is wrong, or is no longer good.",
        )
        .await
    }

    /// Waits until the pairing's state is not the known one. Cancel-safe.
    pub async fn follow_pairing(
        &self,
        user: UserId,
        id: LoginId,
        known: Option<PairingState>,
    ) -> Result<PairingState> {
        let mut changes = self.watch(user);
        loop {
            let state = self.store.pairing_state(user, id).await?;
            if Some(state) != known {
                return Ok(state);
            }
            // Nothing wakes it when it expires.
            changes.wait_up_to(IDLE_POLL).await;
        }
    }
}
