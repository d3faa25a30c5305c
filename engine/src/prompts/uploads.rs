//! Taking in the files that prompts will name, and handing them out again.

use atlas_model::Result;
use atlas_protocol::{
    Attachment, AttachmentId, ConversationId, Error, ErrorKind, UserId, reorders_text,
};
use uuid::Uuid;

use crate::prompts::Prompts;

/// The longest file name, which is well within what file systems allow.
const NAME_BYTES: usize = 200;

impl Prompts {
    /// Stores a file. With an id of the caller's own, the upload is safe to repeat.
    pub async fn attach(
        &self,
        user: UserId,
        id: ConversationId,
        attachment: Option<AttachmentId>,
        name: &str,
        bytes: Vec<u8>,
    ) -> Result<Attachment> {
        let (name, size) = (file_name(name), bytes.len() as u64);
        Attachment::check_size(&name, size)?;
        let conversation = self.store.authorize(user, id).await?;
        self.require_disk_space(&conversation).await?;
        let id = attachment.unwrap_or_else(|| AttachmentId(Uuid::new_v4()));
        let attachment = Attachment { id, name, media_type: media_type(&bytes).into(), size };
        self.store.add_attachment(&conversation, &attachment, bytes).await
    }

    pub async fn attachment(
        &self,
        user: UserId,
        id: ConversationId,
        attachment: AttachmentId,
    ) -> Result<(Attachment, Vec<u8>)> {
        let found =
            self.store.attachment(self.store.authorize(user, id).await?.id, attachment).await?;
        found.ok_or_else(|| Error::new(ErrorKind::NotFound, "There is no such attachment."))
    }

    /// Deletes an upload, unless a prompt names it.
    pub async fn discard_attachment(
        &self,
        user: UserId,
        id: ConversationId,
        attachment: AttachmentId,
    ) -> Result<()> {
        Ok(self
            .store
            .discard_attachment(self.store.authorize(user, id).await?.id, attachment)
            .await?)
    }
}

/// The content's media type. Text is told first, or a start of `BM` or `MZ` would make it a bitmap
/// or a program.
fn media_type(bytes: &[u8]) -> &'static str {
    let is_text = !bytes.contains(&0) && str::from_utf8(bytes).is_ok();
    match infer::get(bytes).map(|kind| kind.mime_type()) {
        Some(kind @ "application/pdf") => kind,
        _ if is_text => "text/plain",
        // Markup in another encoding than UTF-8 cannot be embedded as text.
        Some(kind) if !kind.starts_with("text/") => kind,
        _ => "application/octet-stream",
    }
}

/// A name that is one part of a path, and that reads as what it is. A long one keeps its ending.
fn file_name(given: &str) -> String {
    let misleads = |c: char| c.is_control() || reorders_text(c);
    let name = given.rsplit(['/', '\\']).next().unwrap_or_default().replace(misleads, "_");
    match name.trim() {
        "" | "." | ".." => "file".into(),
        name if name.len() <= NAME_BYTES => name.into(),
        name => {
            let start = &name[..name.floor_char_boundary(NAME_BYTES - 20)];
            format!("{start}…{}", &name[name.ceil_char_boundary(name.len() - 17)..])
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_leads_nowhere_and_fits_a_file_system() {
        for (given, name) in [
            ("../../.bashrc", ".bashrc"),
            ("C:\\fakepath\\план 1.txt", "план 1.txt"),
            ("..", "file"),
            ("a/", "file"),
            ("a\r\nb\0\u{202e}gnp.exe", "a__b__gnp.exe"),
        ] {
            assert_eq!(file_name(given), name);
        }
        let long = file_name(&format!("{}.pdf", "語".repeat(200)));
        assert!(long.len() <= NAME_BYTES && long.ends_with("語.pdf"), "{long}");
    }

    #[test]
    fn the_content_decides_the_type() {
        assert_eq!(media_type(b"\x89PNG\r\n\x1a\n"), "image/png");
        assert_eq!(media_type(b"BMW,Audi\n"), "text/plain");
        assert_eq!(media_type(b"<html><script>"), "text/plain");
        assert_eq!(media_type(b"<html>caf\xe9"), "application/octet-stream");
        assert_eq!(media_type(b"%PDF-1.4\n"), "application/pdf");
    }
}
