//! `fs/read_text_file` and `fs/write_text_file`. Both block, and both are safe to repeat.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::Path,
};

use atlas_acp::{FileResult, FileTask, RpcError};
use atlas_model::Result;
use atlas_protocol::{ConversationId, Seq};

use crate::{confined::Confined, context::HostContext, prompt::files_folder};

/// The most text of one read or write. However it is escaped, it fits into a frame.
const TEXT_BYTES: usize = 8 << 20;
/// The largest file from which some lines are read.
const FILE_BYTES: u64 = 256 << 20;

pub fn serve(
    context: &HostContext,
    id: ConversationId,
    cwd: &Path,
    seq: Seq,
    task: FileTask,
) -> Result<FileResult, RpcError> {
    let (verb, path, result) = match &task {
        FileTask::Read { path, line, limit } => {
            let attached = files_folder(&context.data, id);
            let folder = if path.starts_with(&attached) {
                Confined::open(&attached, [])
            } else {
                context.confine(cwd)
            };
            let text = folder.and_then(|folder| lines(folder.read(path)?, *line, *limit));
            ("read", path, text.map(FileResult::read))
        }
        FileTask::Write { path, content } if content.len() > TEXT_BYTES => {
            ("write", path, Err(too_large("the text", TEXT_BYTES as u64, "")))
        }
        FileTask::Write { path, content } => {
            let draft = format!(".atlas-{id}-{seq}");
            let written =
                context.confine(cwd).and_then(|it| it.replace(path, content.as_bytes(), &draft));
            ("write", path, written.map(|()| FileResult::written()))
        }
    };
    result.map_err(|error| {
        let cause = format!("Cannot {verb} {:.1000}: {error}.", path.to_string_lossy());
        match error.kind() {
            io::ErrorKind::NotFound => RpcError::not_found(cause),
            _ => RpcError::invalid(cause),
        }
    })
}

fn too_large(what: &str, limit: u64, advice: &str) -> io::Error {
    io::Error::other(format!("{what} is over the limit of {} MiB{advice}", limit >> 20))
}

fn lines(file: File, first: Option<u32>, limit: Option<u32>) -> io::Result<String> {
    if file.metadata()?.len() > FILE_BYTES {
        return Err(too_large("the file", FILE_BYTES, ""));
    }
    let mut reader = BufReader::new(file.take(FILE_BYTES));
    for _ in 1..first.unwrap_or(1) {
        if reader.skip_until(b'\n')? == 0 {
            break;
        }
    }
    let (mut reader, mut text) = (reader.take(TEXT_BYTES as u64 + 1), Vec::new());
    for _ in 0..limit.unwrap_or(u32::MAX) {
        if reader.read_until(b'\n', &mut text)? == 0 {
            break;
        }
    }
    if text.len() > TEXT_BYTES {
        return Err(too_large(
            "the text",
            TEXT_BYTES as u64,
            "; read it in parts with `line` and `limit`",
        ));
    }
    String::from_utf8(text).map_err(|_| io::Error::other("it is not UTF-8 text"))
}
