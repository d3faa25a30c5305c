//! Calls that read a host's folders and files.

use std::{path::Path, sync::Arc};

use atlas_model::{Result, files::Opened};
use atlas_protocol::{Folder, Mentions};
use atlas_system::blocking;
use serde::{Deserialize, Serialize};

use super::{HostCall, Limit};
use crate::{
    confined::Confined,
    epoch::Epoch,
    files::{self, FileChunk, FileVersion},
};

/// Lists the subfolders of a folder in the projects.
#[derive(Serialize, Deserialize)]
pub struct ListFolder(pub String);

impl HostCall for ListFolder {
    type Reply = Folder;
    const IS_REPEATABLE: bool = true;
    const LIMIT: Limit = Limit::Folder;

    async fn handle(self, host: &Arc<Epoch>) -> Result<Folder> {
        let context = host.context.clone();
        blocking::run(self.0.clone(), move || context.settings.folder(&self.0)).await?
    }
}

/// Checks that a conversation may start, and gives its folder's real path.
#[derive(Serialize, Deserialize)]
pub struct CheckStart {
    pub agent: String,
    pub cwd: String,
}

impl HostCall for CheckStart {
    type Reply = String;
    const IS_REPEATABLE: bool = true;
    const LIMIT: Limit = Limit::Folder;

    async fn handle(self, host: &Arc<Epoch>) -> Result<String> {
        crate::sessions::check_start(host, &self.agent, self.cwd).await
    }
}

/// Finds the paths that match what was typed after `@`.
#[derive(Serialize, Deserialize)]
pub struct FindMentions {
    pub cwd: String,
    pub query: String,
}

impl HostCall for FindMentions {
    type Reply = Mentions;
    const IS_REPEATABLE: bool = true;
    const LIMIT: Limit = Limit::Folder;

    async fn handle(self, host: &Arc<Epoch>) -> Result<Mentions> {
        host.indexes.find(&host.context.data, self.cwd, self.query).await
    }
}

/// Reads the page of a file or a folder that has the line or entry `with`.
#[derive(Serialize, Deserialize)]
pub struct ReadPage {
    pub cwd: String,
    pub path: String,
    pub with: usize,
}

impl HostCall for ReadPage {
    type Reply = Opened;
    const IS_REPEATABLE: bool = true;
    const LIMIT: Limit = Limit::Folder;

    async fn handle(self, host: &Arc<Epoch>) -> Result<Opened> {
        let context = host.context.clone();
        let open = move |folder: &Confined, path: &Path| files::open(folder, path, self.with);
        blocking::run(self.cwd.clone(), move || files::read(&context, &self.cwd, &self.path, open))
            .await?
    }
}

/// Reads a part of a download, and fails if the file is no longer the version `of`.
#[derive(Serialize, Deserialize)]
pub struct ReadChunk {
    pub cwd: String,
    pub path: String,
    pub offset: u64,
    pub of: Option<FileVersion>,
}

impl HostCall for ReadChunk {
    type Reply = FileChunk;
    const IS_REPEATABLE: bool = true;
    const LIMIT: Limit = Limit::Folder;

    async fn handle(self, host: &Arc<Epoch>) -> Result<FileChunk> {
        let context = host.context.clone();
        let chunk = move |folder: &Confined, path: &Path| {
            files::chunk(&folder.read(path)?, self.offset, self.of)
        };
        blocking::run(self.cwd.clone(), move || files::read(&context, &self.cwd, &self.path, chunk))
            .await?
    }
}
