//! Attachments on the host. Each is written to a file, so that any agent can be given it.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use agent_client_protocol_schema::v1::{
    AudioContent, ContentBlock, EmbeddedResource, EmbeddedResourceResource, ImageContent,
    TextResourceContents,
};
use atlas_protocol::{Accepts, Attachment, ConversationId, IMAGE_BYTES, Problem};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use tempfile::NamedTempFile;
use tokio::time::sleep;

use super::links::Link;
use crate::{
    blocking,
    host::Tenure,
    store::retry,
    timing::{as_millis, now},
};

/// What one prompt carries inside itself. Model APIs take requests of about 30 MB.
const INLINE_BYTES: u64 = 16 << 20;
/// A longer text would crowd the context, so the agent reads what it needs of it.
const EMBEDDED_BYTES: u64 = 128 << 10;
const UNSENT_LIFE: Duration = Duration::from_secs(7 * 24 * 3600);
const TIDY_PAUSE: Duration = Duration::from_secs(3600);

const FOLDER: &str = "attachments";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    attachment: Attachment,
    link: Link,
    /// How it can go into the prompt, and its content in that form. Any other binary is linked,
    /// since agents drop embedded blobs.
    inline: Option<(Form, Arc<str>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    Image,
    Audio,
    Text,
}

impl Form {
    fn of(attachment: &Attachment) -> Option<Self> {
        match &*attachment.media_type {
            _ if attachment.is_image() => (attachment.size <= IMAGE_BYTES).then_some(Self::Image),
            "text/plain" => (attachment.size <= EMBEDDED_BYTES).then_some(Self::Text),
            other => other.starts_with("audio/").then_some(Self::Audio),
        }
    }

    fn encode(self, bytes: &[u8]) -> Arc<str> {
        match self {
            Self::Image | Self::Audio => BASE64_STANDARD.encode(bytes).into(),
            Self::Text => String::from_utf8_lossy(bytes).into(),
        }
    }
}

impl File {
    pub fn blocks(&self, accepts: Accepts) -> Vec<ContentBlock> {
        let Attachment { media_type, size, .. } = &self.attachment;
        let link = self.link.block().mime_type(media_type.clone()).size(i64::try_from(*size).ok());
        let link = ContentBlock::ResourceLink(link);
        match &self.inline {
            Some((Form::Image, data)) if accepts.images => {
                vec![ContentBlock::Image(ImageContent::new(&**data, media_type))]
            }
            Some((Form::Audio, data)) if accepts.audio => {
                vec![ContentBlock::Audio(AudioContent::new(&**data, media_type))]
            }
            // With the link, because omp passes embedded text on without saying whose it is.
            Some((Form::Text, text)) if accepts.embedded => {
                let text = TextResourceContents::new(&**text, &self.link.uri);
                let text = EmbeddedResourceResource::TextResourceContents(text);
                vec![link, ContentBlock::Resource(EmbeddedResource::new(text))]
            }
            _ => vec![link],
        }
    }

    /// Replaces the file in one step, since an earlier turn's command may be reading it.
    fn write(
        folder: &Path,
        attachment: Attachment,
        bytes: &[u8],
        form: Option<Form>,
    ) -> io::Result<Self> {
        let folder = folder.join(attachment.id.to_string());
        let path = folder.join(&attachment.name);
        fs::create_dir_all(&folder)?;
        let mut file = NamedTempFile::new_in(&folder)?;
        file.write_all(bytes)?;
        file.persist(&path)?;
        let link = Link::new(&path.to_string_lossy(), &path).ok_or(io::ErrorKind::InvalidInput)?;
        Ok(Self { attachment, link, inline: form.map(|form| (form, form.encode(bytes))) })
    }
}

/// Where a conversation's attachments lie in a host's data folder.
pub fn files_folder(data: &Path, id: ConversationId) -> PathBuf {
    data.join(FOLDER).join(id.to_string())
}

pub async fn place(
    host: &Tenure,
    id: ConversationId,
    attachments: &[Attachment],
) -> Result<Vec<File>, Problem> {
    let (mut files, mut room) = (Vec::new(), INLINE_BYTES);
    for attachment in attachments {
        let form = Form::of(attachment).filter(|_| attachment.size <= room);
        room -= form.map_or(0, |_| attachment.size);
        let placing = async {
            let stored = retry(|| host.store.attachment(id, attachment.id)).await;
            let (attachment, bytes) =
                stored.map_err(io::Error::other)?.ok_or(io::ErrorKind::NotFound)?;
            let folder = files_folder(&host.data, id);
            blocking::wait(folder.clone(), move || File::write(&folder, attachment, &bytes, form))
                .await
        };
        files.push(placing.await.map_err(|error| {
            let name = &attachment.name;
            Problem::new(format!("The attachment {name} could not be put on the host: {error}."))
        })?);
    }
    Ok(files)
}

/// Deletes the uploads that were never sent, and the files of conversations that were deleted
/// while this host was away.
pub async fn tidy(host: Arc<Tenure>) {
    loop {
        if let Err(error) = tidy_once(&host).await {
            tracing::warn!(%error, "old attachments could not be cleared away");
        }
        sleep(TIDY_PAUSE).await;
    }
}

async fn tidy_once(host: &Tenure) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    host.store.discard_unsent(now() - as_millis(UNSENT_LIFE)).await?;
    let top = host.data.join(FOLDER);
    let listing = blocking::wait(&host.data, || {
        let names = fs::read_dir(top).into_iter().flatten().flatten().map(|it| it.file_name());
        names.filter_map(|name| name.to_str()?.parse().ok()).collect::<Vec<ConversationId>>()
    });
    for id in listing.await {
        if host.store.folder_of(id).await?.is_none() {
            let folder = files_folder(&host.data, id);
            blocking::wait(&host.data, || fs::remove_dir_all(folder)).await?;
        }
    }
    Ok(())
}
