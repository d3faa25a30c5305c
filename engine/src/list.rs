//! What users do with their list of conversations.

use atlas_protocol::{List, UserId};

use crate::{Engine, Result};

impl Engine {
    pub async fn conversations(&self, user: UserId, skip: u32) -> Result<List> {
        Ok(self.0.store.list(user, skip.into()).await?)
    }
}
