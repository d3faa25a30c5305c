//! An export's file: an SQLite database in gzip, whose checksum gives away any damage.

use std::{
    fs::File,
    io::{self, BufReader, BufWriter},
    path::Path,
};

use flate2::{Compression, GzBuilder, bufread::MultiGzDecoder};
use tempfile::NamedTempFile;

const COMMENT: &[u8] = b"Atlas export";

/// Checks that an export would replace nothing but an earlier one or an empty file.
pub fn check_replaceable(path: &Path) -> io::Result<()> {
    let found = match path.metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        found => found?,
    };
    let is_export = || {
        let decoder = MultiGzDecoder::new(BufReader::new(File::open(path)?));
        io::Result::Ok(decoder.header().and_then(|header| header.comment()) == Some(COMMENT))
    };
    if found.is_file() && (found.len() == 0 || is_export()?) {
        Ok(())
    } else {
        Err(io::Error::other("it exists, and is not an earlier export"))
    }
}

/// Compresses a database into a file that only its owner can read, and that appears once whole.
pub fn pack(database: &Path, to: &Path) -> io::Result<()> {
    let draft = NamedTempFile::new_in(database.with_file_name(""))?;
    let mut packer =
        GzBuilder::new().comment(COMMENT).write(BufWriter::new(&draft), Compression::fast());
    io::copy(&mut File::open(database)?, &mut packer)?;
    packer.finish()?.into_inner()?.as_file().sync_all()?;
    Ok(draft.persist(to).map(drop)?)
}

pub fn unpack(packed: File, database: &Path) -> io::Result<()> {
    let mut unpacker = MultiGzDecoder::new(BufReader::new(packed));
    io::copy(&mut unpacker, &mut File::create(database)?).map(drop)
}
