//! A prompt on its way to the agent.

mod queue;

use std::sync::Arc;

use agent_client_protocol_schema::v1::{ContentBlock, TextContent};
use atlas_protocol::{Accepts, ConversationId};

use crate::{host::Tenure, store};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Prompt {
    pub text: String,
}

impl From<String> for Prompt {
    fn from(text: String) -> Self {
        Self { text }
    }
}

impl Prompt {
    /// Does on the host whatever the prompt needs before it is sent. It is safe to repeat.
    pub async fn prepare(
        &mut self,
        _: &Arc<Tenure>,
        _: ConversationId,
        _cwd: &str,
    ) -> store::Result<()> {
        Ok(())
    }

    pub fn blocks(&self, _: Accepts) -> Vec<ContentBlock> {
        vec![ContentBlock::Text(TextContent::new(self.text.clone()))]
    }
}
