//! Attachments on the host. Each is written to a file, so that any agent can be given it.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use atlas_model::{
    Result,
    prompt::{AttachedFile, InlineKind},
    timing::{as_millis, now},
};
use atlas_protocol::{Attachment, ConversationId, IMAGE_BYTES, Problem};
use atlas_store::retry;
use atlas_system::blocking;
use base64::{Engine as _, prelude::BASE64_STANDARD};
use tempfile::NamedTempFile;
use tokio::time::sleep;

use super::links::link;
use crate::context::HostContext;

/// What one prompt carries inside itself. Model APIs take requests of about 30 MB.
const INLINE_BYTES: u64 = 16 << 20;
/// The longest embedded text. More would fill the context, so the agent reads what it needs of it.
const EMBEDDED_BYTES: u64 = 128 << 10;
const UNSENT_LIFE: Duration = Duration::from_secs(7 * 24 * 3600);
const CLEARING_PAUSE: Duration = Duration::from_secs(3600);

const FOLDER: &str = "attachments";

fn inline_kind(attachment: &Attachment) -> Option<InlineKind> {
    match &*attachment.media_type {
        _ if attachment.is_image() => (attachment.size <= IMAGE_BYTES).then_some(InlineKind::Image),
        "text/plain" => (attachment.size <= EMBEDDED_BYTES).then_some(InlineKind::Text),
        other => other.starts_with("audio/").then_some(InlineKind::Audio),
    }
}

fn encode(kind: InlineKind, bytes: &[u8]) -> Arc<str> {
    match kind {
        InlineKind::Image | InlineKind::Audio => BASE64_STANDARD.encode(bytes).into(),
        InlineKind::Text => String::from_utf8_lossy(bytes).into(),
    }
}

/// Writes an attachment's file in one step, since an earlier turn's command may be reading it.
fn write(
    folder: &Path,
    attachment: Attachment,
    bytes: &[u8],
    kind: Option<InlineKind>,
) -> io::Result<AttachedFile> {
    let folder = folder.join(attachment.id.to_string());
    let path = folder.join(&attachment.name);
    fs::create_dir_all(&folder)?;
    let mut file = NamedTempFile::new_in(&folder)?;
    file.write_all(bytes)?;
    file.persist(&path)?;
    let link = link(&path.to_string_lossy(), &path).ok_or(io::ErrorKind::InvalidInput)?;
    Ok(AttachedFile { attachment, link, inline: kind.map(|kind| (kind, encode(kind, bytes))) })
}

/// Where a conversation's attachments lie in a host's data folder.
pub fn files_folder(data: &Path, id: ConversationId) -> PathBuf {
    data.join(FOLDER).join(id.to_string())
}

pub async fn write_all(
    context: &HostContext,
    id: ConversationId,
    attachments: &[Attachment],
) -> Result<Vec<AttachedFile>, Problem> {
    let (mut files, mut room) = (Vec::new(), INLINE_BYTES);
    for attachment in attachments {
        let kind = inline_kind(attachment).filter(|_| attachment.size <= room);
        room -= kind.map_or(0, |_| attachment.size);
        let placing = async {
            let stored = retry(|| context.store.attachment(id, attachment.id)).await;
            let (attachment, bytes) =
                stored.map_err(io::Error::other)?.ok_or(io::ErrorKind::NotFound)?;
            let folder = files_folder(&context.data, id);
            blocking::wait(folder.clone(), move || write(&folder, attachment, &bytes, kind)).await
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
pub async fn clear_attachments(context: Arc<HostContext>) {
    loop {
        if let Err(error) = clear_once(&context).await {
            tracing::warn!(%error, "old attachments could not be cleared away");
        }
        sleep(CLEARING_PAUSE).await;
    }
}

async fn clear_once(context: &HostContext) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    context.store.discard_unsent(now() - as_millis(UNSENT_LIFE)).await?;
    let top = context.data.join(FOLDER);
    let listing = blocking::wait(&context.data, || {
        let names = fs::read_dir(top).into_iter().flatten().flatten().map(|it| it.file_name());
        names.filter_map(|name| name.to_str()?.parse().ok()).collect::<Vec<ConversationId>>()
    });
    for id in listing.await {
        if !context.store.has_conversation(id).await? {
            let folder = files_folder(&context.data, id);
            blocking::wait(&context.data, || fs::remove_dir_all(folder)).await?;
        }
    }
    Ok(())
}
