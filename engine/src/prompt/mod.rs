//! A prompt on its way to the agent.

mod files;
mod links;
mod queue;
mod uploads;

use std::sync::Arc;

use agent_client_protocol_schema::v1::{ContentBlock, TextContent};
use atlas_protocol::{Accepts, Attachment, ConversationId, Mention, Problem};
use files::File;
pub use files::{files_folder, tidy};
use links::Link;
use tokio::task::spawn_blocking;

use crate::host::Tenure;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Prompt {
    pub text: String,
    attachments: Vec<Attachment>,
    /// The host has work to do for it first, which fills in the rest.
    unprepared: bool,
    mentioned: Vec<Link>,
    files: Vec<File>,
}

#[cfg(test)]
impl From<String> for Prompt {
    fn from(text: String) -> Self {
        Self::new(text, Vec::new())
    }
}

impl Prompt {
    pub fn new(text: String, attachments: Vec<Attachment>) -> Self {
        let unprepared = !attachments.is_empty() || Mention::all(&text).next().is_some();
        Self { text, attachments, unprepared, ..Self::default() }
    }

    pub fn is_ready(&self) -> bool {
        !self.unprepared
    }

    /// Does on the host whatever the prompt needs before it is sent. It is safe to repeat, and to
    /// drop halfway, as a Stop does.
    pub async fn prepared(
        self,
        host: Arc<Tenure>,
        id: ConversationId,
        cwd: String,
    ) -> Result<Self, Problem> {
        let files = files::place(&host, id, &self.attachments).await?;
        let text = self.text.clone();
        let mentioned = spawn_blocking(move || links::mentioned(&text, cwd.as_ref(), &host.data));
        let mentioned = mentioned.await.map_err(|error| {
            Problem::new(format!("The mentioned files could not be looked up: {error}."))
        })?;
        Ok(Self { unprepared: false, mentioned, files, ..self })
    }

    /// The text comes first and whole, since agents look for a slash command at the start.
    pub fn blocks(&self, accepts: Accepts) -> Vec<ContentBlock> {
        let text = Some(&self.text).filter(|text| !text.trim().is_empty());
        let text = text.map(|text| ContentBlock::Text(TextContent::new(text.clone())));
        let mentioned = self.mentioned.iter().map(|link| ContentBlock::ResourceLink(link.block()));
        let files = self.files.iter().flat_map(|file| file.blocks(accepts));
        text.into_iter().chain(mentioned).chain(files).collect()
    }
}
