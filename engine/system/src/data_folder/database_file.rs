//! Reading the header of an SQLite database, from its file and from its WAL, without SQLite.
//! The formats are in <https://www.sqlite.org/fileformat2.html>.

use std::{
    fs::File,
    io::{self, BufReader, Read},
    path::{Path, PathBuf},
};

use rustix::process::{FlockType, fcntl_getlk};

/// The WAL's first word. Its lowest bit is set if the checksums are big-endian.
const WAL_MAGIC: u32 = 0x377f_0682;
const FRAME_HEADER_BYTES: usize = 24;

/// The start of a database's first page.
pub struct Header([u8; 100]);

impl Header {
    pub fn is_in_wal_mode(&self) -> bool {
        self.0.starts_with(b"SQLite format 3\0") && self.0[18] == 2
    }

    /// The stamp, which is stored as `PRAGMA user_version`.
    pub fn stamp(&self) -> u32 {
        word(&self.0, 60)
    }

    /// The stamp before that, which is stored as `PRAGMA application_id`.
    pub fn previous_stamp(&self) -> u32 {
        word(&self.0, 68)
    }
}

/// What SQLite would find if it opened a database now.
pub enum Found {
    /// Another process has it open, and its files may change at any moment.
    InUse,
    /// There is no database, or no commit in a WAL.
    NothingToReplay,
    Wal {
        file: Header,
        /// Each version of the header that the WAL would replay, oldest first.
        logged: Vec<Header>,
    },
}

/// The path of a database's WAL. SQLite keeps it beside the file that a symlink leads to.
pub fn wal_of(database: &Path) -> PathBuf {
    let mut name = database.canonicalize().unwrap_or_else(|_| database.into()).into_os_string();
    name.push("-wal");
    name.into()
}

/// Whether another process has the database open. Closing any descriptor of a file drops all of a
/// process's POSIX locks on it, so this process must have no connection to it.
pub fn is_in_use(database: &Path) -> bool {
    let lock = |file| fcntl_getlk(&file, &FlockType::WriteLock.into()).ok().flatten();
    File::open(database).ok().and_then(lock).is_some()
}

/// Reads the headers in a database's file and WAL. As with [`is_in_use`], this process must have no
/// connection to the database.
pub fn inspect(database: &Path) -> io::Result<Found> {
    if is_in_use(database) {
        return Ok(Found::InUse);
    }
    let read = || {
        let mut file = Header([0; 100]);
        File::open(database)?.read_exact(&mut file.0)?;
        let logged = logged_headers(BufReader::new(File::open(wal_of(database))?))?;
        Ok(logged.map_or(Found::NothingToReplay, |logged| Found::Wal { file, logged }))
    };
    read().or_else(|error: io::Error| match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::UnexpectedEof => Ok(Found::NothingToReplay),
        _ => Err(error),
    })
}

/// The headers in a WAL, or `None` if it holds no commit. Reading ends where SQLite's recovery
/// does: at the last commit before a frame that is torn, or is left from before the WAL last
/// started over.
fn logged_headers(mut wal: impl Read) -> io::Result<Option<Vec<Header>>> {
    let mut head = [0; 32];
    wal.read_exact(&mut head)?;
    let (page_bytes, is_big_endian) = (word(&head, 8) as usize, word(&head, 0) & 1 == 1);
    let mut sum = checksum([0, 0], &head[..24], is_big_endian);
    let is_valid = word(&head, 0) & !1 == WAL_MAGIC
        && (512..=65536).contains(&page_bytes)
        && sum == [word(&head, 24), word(&head, 28)];
    if !is_valid {
        return Ok(None);
    }
    let (mut headers, mut committed) = (Vec::new(), None);
    let mut frame = vec![0; FRAME_HEADER_BYTES + page_bytes];
    loop {
        match wal.read_exact(&mut frame) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => break,
            read => read?,
        }
        let page = &frame[FRAME_HEADER_BYTES..];
        sum = checksum(checksum(sum, &frame[..8], is_big_endian), page, is_big_endian);
        if frame[8..16] != head[16..24] || sum != [word(&frame, 16), word(&frame, 20)] {
            break;
        }
        let (page_number, is_commit) = (word(&frame, 0), word(&frame, 4) != 0);
        if page_number == 1 {
            headers.extend(page.first_chunk().copied().map(Header));
        }
        if is_commit {
            committed = Some(headers.len());
        }
    }
    Ok(committed.map(|count| headers.into_iter().take(count).collect()))
}

fn checksum([mut first, mut second]: [u32; 2], bytes: &[u8], is_big_endian: bool) -> [u32; 2] {
    let number = if is_big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
    for [a, b] in bytes.as_chunks::<4>().0.as_chunks::<2>().0 {
        first = first.wrapping_add(number(*a)).wrapping_add(second);
        second = second.wrapping_add(number(*b)).wrapping_add(first);
    }
    [first, second]
}

fn word(bytes: &[u8], at: usize) -> u32 {
    u32::from_be_bytes([bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]])
}
