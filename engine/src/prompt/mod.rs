//! A prompt on its way to the agent.

mod files;
mod links;
mod queue;
mod uploads;

use std::sync::Arc;

use agent_client_protocol_schema::v1::{ContentBlock, TextContent};
use atlas_protocol::{Accepts, Attachment, ConversationId, Mention, Problem, TurnId};
use files::File;
pub use files::{files_folder, tidy};
use links::Link;

use crate::{blocking, git, host::Tenure};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Prompt {
    text: String,
    attachments: Vec<Attachment>,
    /// The host has work to do for it first, which fills in the rest.
    unprepared: bool,
    mentioned: Vec<Link>,
    files: Vec<File>,
    /// What a person has undone since the agent last heard.
    undos: Option<String>,
}

#[cfg(test)]
impl From<String> for Prompt {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

impl Prompt {
    pub fn new(text: String, attachments: Vec<Attachment>) -> Self {
        Self { text, attachments, unprepared: true, ..Self::default() }
    }

    pub fn tells_of_undos(&self) -> bool {
        self.undos.is_some()
    }

    /// Atlas adds no text to one, since the agent would take that for the command's argument.
    pub fn is_slash_command(&self) -> bool {
        self.text.starts_with('/')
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
        turn: TurnId,
        cwd: String,
    ) -> Result<Self, Problem> {
        let files = files::place(&host, id, &self.attachments).await?;
        let undos = git::before_turn(&host, id, turn, &cwd).await;
        let undos = undos.filter(|_| !self.is_slash_command());
        let ready = Self { unprepared: false, files, undos, ..self };
        if Mention::all(&ready.text).next().is_none() {
            return Ok(ready);
        }
        let text = ready.text.clone();
        let mentioned = blocking::run(cwd.clone(), move || {
            let own: Vec<_> = host.own_files().flat_map(|path| path.canonicalize()).collect();
            links::mentioned(&text, cwd.as_ref(), &own)
        });
        Ok(Self { mentioned: mentioned.await?, ..ready })
    }

    /// The text comes first and whole, since agents look for a slash command at the start.
    pub fn blocks(&self, accepts: Accepts) -> Vec<ContentBlock> {
        let text = Some(&self.text).filter(|text| !text.trim().is_empty());
        let text = text.map(|text| ContentBlock::Text(TextContent::new(text.clone())));
        let mentioned = self.mentioned.iter().map(|link| ContentBlock::ResourceLink(link.block()));
        let files = self.files.iter().flat_map(|file| file.blocks(accepts));
        let undos = self.undos.clone().map(|text| ContentBlock::Text(TextContent::new(text)));
        text.into_iter().chain(mentioned).chain(files).chain(undos).collect()
    }
}
