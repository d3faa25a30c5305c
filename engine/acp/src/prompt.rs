//! A prompt as ACP's content blocks.

use agent_client_protocol_schema::v1::{
    AudioContent, ContentBlock, EmbeddedResource, EmbeddedResourceResource, ImageContent,
    ResourceLink, TextContent, TextResourceContents,
};
use atlas_model::prompt::{AttachedFile, InlineKind, Link, Prompt};
use atlas_protocol::{Accepts, Attachment};

/// A prompt as one agent is sent it.
pub struct PromptBlocks(pub(crate) Vec<ContentBlock>);

impl PromptBlocks {
    /// The text comes first and whole, since agents look for a slash command there.
    pub fn new(prompt: &Prompt, accepts: Accepts) -> Self {
        let typed = Some(&prompt.text).filter(|text| !text.trim().is_empty()).cloned().map(text);
        let mentioned = prompt.mentioned.iter().map(|it| ContentBlock::ResourceLink(link(it)));
        let files = prompt.files.iter().flat_map(|file| file_blocks(file, accepts));
        Self(typed.into_iter().chain(mentioned).chain(files).collect())
    }

    pub fn push_text(&mut self, words: String) {
        self.0.push(text(words));
    }
}

fn text(words: String) -> ContentBlock {
    ContentBlock::Text(TextContent::new(words))
}

fn link(Link { name, uri }: &Link) -> ResourceLink {
    ResourceLink::new(name.clone(), uri.clone())
}

fn file_blocks(file: &AttachedFile, accepts: Accepts) -> Vec<ContentBlock> {
    let Attachment { media_type, size, .. } = &file.attachment;
    let link = link(&file.link).mime_type(media_type.clone()).size(i64::try_from(*size).ok());
    let link = ContentBlock::ResourceLink(link);
    match &file.inline {
        Some((InlineKind::Image, data)) if accepts.images => {
            vec![ContentBlock::Image(ImageContent::new(&**data, media_type))]
        }
        Some((InlineKind::Audio, data)) if accepts.audio => {
            vec![ContentBlock::Audio(AudioContent::new(&**data, media_type))]
        }
        // With the link, because omp passes embedded text on without saying whose it is.
        Some((InlineKind::Text, text)) if accepts.embedded => {
            let text = TextResourceContents::new(&**text, &file.link.uri);
            let text = EmbeddedResourceResource::TextResourceContents(text);
            vec![link, ContentBlock::Resource(EmbeddedResource::new(text))]
        }
        _ => vec![link],
    }
}
