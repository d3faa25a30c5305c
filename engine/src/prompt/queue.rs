//! Taking prompts in, and changing those that wait.

use atlas_protocol::{
    Accepted, ConversationId, Error, ErrorKind, Prompted, TurnId, UserId, WhenBusy,
    limits::PROMPT_BYTES,
};

use crate::{Engine, Result, disk, store::Revision};

fn check_prompt(text: &str) -> Result<()> {
    if text.len() > PROMPT_BYTES {
        let (size, limit) = (text.len(), PROMPT_BYTES >> 20);
        let message =
            format!("The prompt is too long: {size} bytes, and the limit is {limit} MiB.");
        Err(Error::new(ErrorKind::TooLarge, message))
    } else if text.trim().is_empty() {
        Err(Error::bad_request("The prompt's text is empty."))
    } else {
        Ok(())
    }
}

impl Engine {
    pub async fn prompt(
        &self,
        user: UserId,
        id: ConversationId,
        turn: TurnId,
        text: String,
        when_busy: WhenBusy,
    ) -> Result<Prompted> {
        check_prompt(&text)?;
        if turn.0.is_nil() {
            return Err(Error::bad_request("The nil UUID cannot name a turn. Mint a random one."));
        }
        // The repeat of a prompt that is stored already still learns how it stands.
        if self.0.host.as_ref().is_some_and(|host| host.has_full_disk())
            && Some(self.owned(user, id).await?.host) == self.0.feeds.here
            && self.0.store.prompt_text(user, id, turn).await?.is_none()
        {
            return Err(Error::new(ErrorKind::DiskFull, disk::FULL));
        }
        Ok(Prompted { turn, state: self.0.store.prompt(user, id, turn, text, when_busy).await? })
    }

    pub async fn prompt_text(
        &self,
        user: UserId,
        id: ConversationId,
        turn: TurnId,
    ) -> Result<String> {
        self.owned(user, id).await?;
        let text = self.0.store.prompt_text(user, id, turn).await?;
        text.ok_or_else(|| Error::new(ErrorKind::NotFound, "There is no prompt for this turn."))
    }

    async fn revise(
        &self,
        user: UserId,
        id: ConversationId,
        turn: TurnId,
        how: Revision,
    ) -> Result<Accepted> {
        Ok(Accepted { accepted: self.0.store.revise(user, id, turn, how).await? })
    }

    pub async fn edit_prompt(
        &self,
        user: UserId,
        id: ConversationId,
        turn: TurnId,
        text: String,
    ) -> Result<Accepted> {
        check_prompt(&text)?;
        self.revise(user, id, turn, Revision::Text(text)).await
    }

    /// Unlike Stop, this never touches a turn that has started meanwhile.
    pub async fn withdraw(
        &self,
        user: UserId,
        id: ConversationId,
        turn: TurnId,
    ) -> Result<Accepted> {
        self.revise(user, id, turn, Revision::Withdraw).await
    }

    pub async fn send_now(
        &self,
        user: UserId,
        id: ConversationId,
        turn: TurnId,
    ) -> Result<Accepted> {
        self.revise(user, id, turn, Revision::SendNow).await
    }
}
