//! Reads the contents of any number of files from one run of git.

use atlas_model::Result;
use atlas_protocol::Error;

use crate::{program::BatchProcess, workspace::Workspace};

/// A reader of blobs, whose git starts with the first read.
pub struct Blobs<'a> {
    workspace: &'a Workspace,
    git: Option<BatchProcess>,
}

impl Workspace {
    pub fn blobs(&self) -> Blobs<'_> {
        Blobs { workspace: self, git: None }
    }
}

impl Blobs<'_> {
    /// A blob's content, or `None` if git cannot give it or it is over the limit on git's output.
    pub async fn find(&mut self, id: &str) -> Result<Option<Vec<u8>>> {
        // It is kept only once its whole answer has been read.
        let mut git = match self.git.take() {
            Some(git) => git,
            None => self.workspace.git("cat-file --batch").batch().await?,
        };
        let head = git.ask(id).await?;
        let size = head.split_once(" blob ").and_then(|(_, size)| size.parse::<u64>().ok());
        let Some(size) = size else { return Ok(None) };
        let Some(mut content) = git.take(size + 1).await? else { return Ok(None) };
        content.pop();
        self.git = Some(git);
        Ok(Some(content))
    }

    pub async fn read(&mut self, id: &str) -> Result<Vec<u8>> {
        let gone = || Error::conflict(format!("git cannot give the contents {id}."));
        self.find(id).await?.ok_or_else(gone)
    }
}
