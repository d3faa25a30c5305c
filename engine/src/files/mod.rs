//! Reading a conversation's folder, through any instance.

mod disk;
mod html;
mod markup;
mod text;

use atlas_model::Result;
use atlas_protocol::{ConversationId, Error, HostId, UserId};
use atlas_system::compute;
use base64::{Engine as _, prelude::BASE64_STANDARD};
pub use disk::Ask;
use disk::{Opened, Piece, Stamp, Want};
use futures::{Stream, StreamExt, future::ready, stream};
pub(crate) use html::{attribute, icon, name};
use serde::de::DeserializeOwned;

use crate::{Engine, host::Request};

/// A file on its way from the host.
pub struct Download<S> {
    pub name: String,
    pub size: u64,
    /// Set only for the kinds of image that cannot hold a script.
    pub image_type: Option<String>,
    pub bytes: S,
}

#[derive(Clone)]
struct Place {
    engine: Engine,
    host: HostId,
    cwd: String,
    path: String,
}

impl Place {
    async fn ask<T: DeserializeOwned>(&self, want: Want) -> Result<T> {
        let ask = Ask { cwd: self.cwd.clone(), path: self.path.clone(), want };
        self.engine.ask(self.host, Request::Files(ask)).await
    }

    async fn piece(&self, offset: u64, of: Option<Stamp>) -> Result<(Piece, Vec<u8>)> {
        let piece: Piece = self.ask(Want::Bytes { offset, of }).await?;
        let damaged = |_| Error::unavailable("The host's answer is damaged.");
        let bytes = BASE64_STANDARD.decode(&piece.base64).map_err(damaged)?;
        Ok((piece, bytes))
    }
}

impl Engine {
    async fn file(&self, user: UserId, id: ConversationId, path: String) -> Result<Place> {
        if path.len() > disk::PATH_BYTES || path.contains('\0') {
            let limit = disk::PATH_BYTES;
            return Err(Error::bad_request(format!(
                "A path has at most {limit} bytes, and no NUL."
            )));
        }
        let host = self.owned(user, id).await?.host;
        let cwd = self.0.store.folder_of(id).await?.ok_or_else(Error::no_conversation)?;
        Ok(Place { engine: self.clone(), host, cwd, path })
    }

    /// A file or a folder as HTML: the page of it that has this line or entry, counted from 1.
    pub async fn browse(
        &self,
        user: UserId,
        id: ConversationId,
        path: String,
        line: Option<u32>,
    ) -> Result<String> {
        let place = self.file(user, id, path).await?;
        let line = line.map(|line| line as usize);
        let opened: Opened = place.ask(Want::Page { with: line.unwrap_or(1) }).await?;
        Ok(compute(|| markup::draw(id, &place.cwd, &opened, line)).await)
    }

    /// If the file is rewritten meanwhile, the stream fails rather than mix the two.
    pub async fn download(
        &self,
        user: UserId,
        id: ConversationId,
        path: String,
    ) -> Result<Download<impl Stream<Item = Result<Vec<u8>>> + Send + use<>>> {
        let place = self.file(user, id, path).await?;
        let (Piece { stamp, image_type, .. }, first) = place.piece(0, None).await?;
        let name = place.path.rsplit('/').next().unwrap_or_default().to_owned();
        let rest = stream::try_unfold((place, first.len() as u64), move |(place, at)| async move {
            if at >= stamp.size {
                return Ok(None);
            }
            let (_, bytes) = place.piece(at, Some(stamp)).await?;
            let next = at + bytes.len() as u64;
            Ok(Some((bytes, (place, next))))
        });
        let bytes = stream::once(ready(Ok(first))).chain(rest);
        Ok(Download { name, size: stamp.size, image_type, bytes })
    }
}
