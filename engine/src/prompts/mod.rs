//! Taking prompts in, and changing those that wait.

mod drafts;
mod uploads;

use atlas_model::Result;
use atlas_protocol::{
    Accepted, Attachment, AttachmentId, ConversationId, Earlier, Error, ErrorKind, Message,
    Prompted, TurnId, UserId, WhenBusy, WhenPaused,
    limits::{PROMPT_BYTES, QUEUED_PROMPTS},
};
use atlas_store::{Conversation, Revision, Store};
use atlas_system::disk;

use crate::hosts::Hosts;

pub(crate) fn check_prompt(text: &str, attachments: &[AttachmentId]) -> Result<()> {
    if text.len() > PROMPT_BYTES {
        let (size, limit) = (text.len(), PROMPT_BYTES >> 20);
        let message =
            format!("The prompt is too long: {size} bytes, and the limit is {limit} MiB.");
        Err(Error::new(ErrorKind::TooLarge, message))
    } else if text.trim().is_empty() && attachments.is_empty() {
        Err(Error::bad_request("The prompt's text is empty, and it has no attachment."))
    } else {
        Attachment::check_count(attachments.len())
    }
}

/// The prompts of conversations, and their attachments.
pub struct Prompts {
    pub(crate) store: Store,
    pub(crate) hosts: Hosts,
}

impl Prompts {
    async fn require_disk_space(&self, conversation: &Conversation) -> Result<()> {
        match self.hosts.local(conversation.host) {
            Some(host) if host.has_full_disk().await => {
                Err(Error::new(ErrorKind::DiskFull, disk::FULL))
            }
            _ => Ok(()),
        }
    }

    pub async fn prompt(
        &self,
        user: UserId,
        id: ConversationId,
        turn: TurnId,
        text: String,
        attachments: &[AttachmentId],
        when: (WhenBusy, WhenPaused),
    ) -> Result<Prompted> {
        check_prompt(&text, attachments)?;
        if turn.0.is_nil() {
            return Err(Error::bad_request("The nil UUID cannot name a turn. Mint a random one."));
        }
        // The repeat of a prompt that is stored already still learns how it stands.
        if let Some(host) = &self.hosts.here
            && host.has_full_disk().await
            && self.store.prompt_text(user, id, turn).await?.is_none()
        {
            self.require_disk_space(&self.store.authorize(user, id).await?).await?;
        }
        let state = self.store.prompt(user, id, turn, text, attachments, when).await?;
        Ok(Prompted { turn, state })
    }

    pub async fn prompt_text(
        &self,
        user: UserId,
        id: ConversationId,
        turn: TurnId,
    ) -> Result<Message> {
        self.store.authorize(user, id).await?;
        let text = self.store.prompt_text(user, id, turn).await?;
        text.ok_or_else(|| Error::new(ErrorKind::NotFound, "There is no prompt for this turn."))
    }

    /// The prompt before the turn numbered `before`, or else the latest.
    pub async fn earlier_prompt(
        &self,
        user: UserId,
        id: ConversationId,
        before: Option<u64>,
    ) -> Result<Option<Earlier>> {
        let conversation = self.store.authorize(user, id).await?;
        Ok(self.store.earlier_prompt(&conversation, before.unwrap_or(u64::MAX)).await?)
    }

    async fn revise(
        &self,
        user: UserId,
        id: ConversationId,
        turn: TurnId,
        how: Revision,
    ) -> Result<Accepted> {
        Ok(Accepted { accepted: self.store.revise(user, id, turn, how).await? })
    }

    /// Has a queued prompt wait while it is being edited, or ends that wait.
    pub async fn hold_prompt(
        &self,
        user: UserId,
        id: ConversationId,
        turn: TurnId,
        held: bool,
    ) -> Result<Accepted> {
        self.revise(user, id, turn, Revision::Hold(held)).await
    }

    /// Rewrites a queued prompt. Without `attachments`, it keeps those that it has.
    pub async fn edit_prompt(
        &self,
        user: UserId,
        id: ConversationId,
        turn: TurnId,
        text: String,
        attachments: Option<Vec<AttachmentId>>,
        send_now: bool,
    ) -> Result<Accepted> {
        let attachments = match attachments {
            Some(given) => given,
            None => {
                let stored = self.store.prompt_text(user, id, turn).await?;
                stored.unwrap_or_default().attachment_ids()
            }
        };
        check_prompt(&text, &attachments)?;
        self.revise(user, id, turn, Revision::Rewrite { text, attachments, send_now }).await
    }

    /// Withdraws a queued prompt. Unlike Stop, it never touches a turn that has started meanwhile.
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

    pub async fn resume_queue(&self, user: UserId, id: ConversationId) -> Result<()> {
        self.store.resume_queue(user, id).await
    }

    pub async fn dismiss(&self, user: UserId, id: ConversationId, turns: &[TurnId]) -> Result<()> {
        if turns.len() > QUEUED_PROMPTS {
            let message = format!("One call dismisses at most {QUEUED_PROMPTS} prompts.");
            return Err(Error::bad_request(message));
        }
        self.store.dismiss(user, id, turns).await
    }
}
