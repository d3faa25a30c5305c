//! Reading a conversation's folder, through any instance.

use atlas_host::calls;
use atlas_model::Result;
use atlas_protocol::{ConversationId, Error, HostId, Html, Mentions, UserId};
use atlas_store::Store;
use atlas_system::compute;
use base64::{Engine as _, prelude::BASE64_STANDARD};
use futures::{Stream, StreamExt, future::ready, stream};

use crate::hosts::Hosts;

const PATH_BYTES: usize = 4096;
const QUERY_BYTES: usize = 512;

/// A file on its way from the host.
pub struct Download<S> {
    pub name: String,
    pub size: u64,
    /// The media type, if it is a kind of image that cannot hold a script.
    pub image_type: Option<String>,
    pub bytes: S,
}

/// The files in conversations' folders.
pub struct Files {
    pub(crate) store: Store,
    pub(crate) hosts: Hosts,
}

impl Files {
    /// The conversation's host and folder.
    async fn locate(&self, user: UserId, id: ConversationId) -> Result<(HostId, String)> {
        let (host, workdir) = self.store.workdir(user, id).await?;
        Ok((host, workdir.cwd))
    }

    pub async fn mentions(
        &self,
        user: UserId,
        id: ConversationId,
        query: String,
    ) -> Result<Mentions> {
        if query.len() > QUERY_BYTES {
            return Err(Error::bad_request(format!("A query may have {QUERY_BYTES} bytes.")));
        }
        let (host, cwd) = self.locate(user, id).await?;
        self.hosts.call(host, calls::FindMentions { cwd, query }).await
    }

    /// A file or a folder as HTML: the page of it that has this line or entry, counted from 1.
    pub async fn browse(
        &self,
        user: UserId,
        id: ConversationId,
        path: String,
        line: Option<u32>,
    ) -> Result<Html> {
        check_path(&path)?;
        let (host, workdir) = self.store.workdir(user, id).await?;
        let line = line.map(|line| line as usize);
        let call = calls::ReadPage { cwd: workdir.cwd.clone(), path, with: line.unwrap_or(1) };
        let opened = self.hosts.call(host, call).await?;
        Ok(compute(|| atlas_views::files::pane(&workdir, &opened, line)).await)
    }

    /// Streams a file. If it is rewritten meanwhile, the stream fails rather than mix the two.
    pub async fn download(
        &self,
        user: UserId,
        id: ConversationId,
        path: String,
    ) -> Result<Download<impl Stream<Item = Result<Vec<u8>>> + Send + use<>>> {
        check_path(&path)?;
        let (host, cwd) = self.locate(user, id).await?;
        let (hosts, name) =
            (self.hosts.clone(), path.rsplit('/').next().unwrap_or_default().to_owned());
        let read = move |offset, of| {
            let (hosts, call) = (
                hosts.clone(),
                calls::ReadChunk { cwd: cwd.clone(), path: path.clone(), offset, of },
            );
            async move {
                let chunk = hosts.call(host, call).await?;
                let damaged = |_| Error::unavailable("The host's answer is damaged.");
                Ok::<_, Error>((BASE64_STANDARD.decode(&chunk.base64).map_err(damaged)?, chunk))
            }
        };
        let (first, calls::FileChunk { version, image_type, .. }) = read(0, None).await?;
        let rest = stream::try_unfold(first.len() as u64, move |at| {
            let reading = (at < version.size).then(|| read(at, Some(version)));
            async move {
                let Some(reading) = reading else { return Ok(None) };
                let (bytes, _) = reading.await?;
                let next = at + bytes.len() as u64;
                Ok(Some((bytes, next)))
            }
        });
        let bytes = stream::once(ready(Ok(first))).chain(rest);
        Ok(Download { name, size: version.size, image_type, bytes })
    }
}

fn check_path(path: &str) -> Result<()> {
    if path.len() > PATH_BYTES || path.contains('\0') {
        return Err(Error::bad_request(format!(
            "A path has at most {PATH_BYTES} bytes, and no NUL."
        )));
    }
    Ok(())
}
