//! The spool: the agent's lines on disk, from the keeper's write until the server's commit.
//!
//! It is one stream of records, each a source, a length and some whole lines. The stream is cut
//! into segment files named by their first offset, so trimming it is deleting files, and zeroing
//! the start of the first that is left.

use std::{
    collections::VecDeque,
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom, Write},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use atlas_protocol::{Source, limits::FRAME_BYTES};
use rustix::io::Errno;

/// The size from which a segment is followed by another.
const SEGMENT_BYTES: u64 = 1 << 20;
/// The uncommitted bytes at which the keeper stops reading and the agent waits. The answer to a
/// cancel comes behind the backlog, so storing all of it must take well under the cancel deadline.
const BACKLOG_BYTES: u64 = 8 << 20;
const HEADER_BYTES: usize = 5;
/// The largest record that takes one system call to write, and one to read.
const SMALL_BYTES: usize = 1 << 10;
/// The size of a page of memory, or a divisor of it.
const PAGE_BYTES: u64 = 4 << 10;
const PREFIX: &str = "spool-";

fn segment(folder: &Path, start: u64) -> PathBuf {
    folder.join(format!("{PREFIX}{start}"))
}

pub(crate) struct Writer {
    folder: PathBuf,
    file: File,
    /// The first offsets of the segments that may still exist, the current one last.
    starts: VecDeque<u64>,
    offset: u64,
    /// The error of a write that may have left half a record, which nothing can follow.
    failed: Option<Errno>,
}

impl Writer {
    pub fn create(folder: &Path) -> io::Result<Self> {
        let file = File::create(segment(folder, 0))?;
        Ok(Self { folder: folder.into(), file, starts: [0].into(), offset: 0, failed: None })
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Appends a record. Each of `lines` ends with `\n`.
    pub fn append(&mut self, from: Source, lines: &[u8]) -> io::Result<()> {
        if let Some(error) = self.failed {
            return Err(error.into());
        }
        if self.starts.back().is_some_and(|start| self.offset - start >= SEGMENT_BYTES) {
            self.file = File::create(segment(&self.folder, self.offset))?;
            self.starts.push_back(self.offset);
        }
        let kind = match from {
            Source::Extension => b'E',
            Source::Atlas => b'K',
            Source::Agent | Source::Client => b'A',
        };
        let mut header = [kind; HEADER_BYTES];
        let length = u32::try_from(lines.len()).map_err(io::Error::other)?;
        header[1..].copy_from_slice(&length.to_le_bytes());
        let (first, rest) = lines.split_at(lines.len().min(SMALL_BYTES));
        let written = self.file.write_all(&[&header, first].concat());
        let written = written.and_then(|()| self.file.write_all(rest));
        written
            .inspect_err(|error| self.failed = Errno::from_io_error(error).or(Some(Errno::IO)))?;
        self.offset += (HEADER_BYTES + lines.len()) as u64;
        Ok(())
    }

    pub fn is_full(&mut self) -> bool {
        // The current segment is never trimmed, however long a line has made it.
        while self.starts.len() > 1
            && let Some(&oldest) = self.starts.front()
            && self.offset - oldest > BACKLOG_BYTES
        {
            if segment(&self.folder, oldest).exists() {
                return true;
            }
            self.starts.pop_front();
        }
        false
    }
}

pub struct Record {
    pub from: Source,
    /// Whether nothing followed it when it was read.
    pub is_last: bool,
    bytes: Vec<u8>,
}

impl Record {
    /// The record's lines, without their `\n`.
    pub fn lines(&self) -> impl Iterator<Item = &[u8]> {
        let mut start = 0;
        memchr::memchr_iter(b'\n', &self.bytes)
            .map(move |end| &self.bytes[std::mem::replace(&mut start, end + 1)..end])
    }
}

/// A record's source and length, and the bytes that follow its header.
fn split_header(bytes: &[u8]) -> Option<(Source, usize, &[u8])> {
    let (&[kind, length @ ..], rest) = bytes.split_first_chunk::<HEADER_BYTES>()?;
    let length = u32::from_le_bytes(length) as usize;
    // The spool is never synced, so after a power loss it may end in anything.
    let from = match kind {
        b'A' => Source::Agent,
        b'E' => Source::Extension,
        b'K' => Source::Atlas,
        _ => return None,
    };
    (length <= 2 * FRAME_BYTES).then_some((from, length, rest))
}

/// Reads what is in memory of a file, if the system can do that without waiting for the disk.
#[cfg(target_os = "linux")]
fn read_without_waiting(file: &File, buffer: &mut [u8], at: u64) -> Option<usize> {
    let flags = rustix::io::ReadWriteFlags::NOWAIT;
    rustix::io::preadv2(file, &mut [io::IoSliceMut::new(buffer)], at, flags).ok()
}

#[cfg(not(target_os = "linux"))]
fn read_without_waiting(_: &File, _: &mut [u8], _: u64) -> Option<usize> {
    None
}

pub struct Reader {
    folder: PathBuf,
    file: Option<File>,
    /// The first offsets of the segments that are not yet trimmed, up to the one being read.
    starts: VecDeque<u64>,
    offset: u64,
    /// The offset up to which this reader has zeroed the stream.
    erased: u64,
}

impl Reader {
    /// Reads on from `offset`, which an earlier reader reached.
    pub fn open(folder: &Path, offset: u64) -> io::Result<Self> {
        let mut starts = Vec::new();
        for file in fs::read_dir(folder)? {
            let name = file?.file_name();
            let start = name.to_str().and_then(|name| name.strip_prefix(PREFIX)?.parse().ok());
            starts.extend(start.filter(|start: &u64| *start <= offset));
        }
        starts.sort_unstable();
        let file = starts.last().map(|&start| File::open(segment(folder, start))).transpose()?;
        Ok(Self { folder: folder.into(), file, starts: starts.into(), offset, erased: 0 })
    }

    /// Where the next record starts.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// The next record, if all of it has been written.
    pub fn read(&mut self) -> io::Result<Option<Record>> {
        let record = self.read_in_segment()?;
        let may_be_last = |start: &u64| self.offset - start < SEGMENT_BYTES;
        if record.is_some() || self.starts.back().is_some_and(may_be_last) {
            return Ok(record);
        }
        match File::open(segment(&self.folder, self.offset)) {
            Ok(file) => self.file = Some(file),
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(error),
        }
        self.starts.push_back(self.offset);
        self.read_in_segment()
    }

    /// The next record, if it is small and in memory, as one that was just written is. It never
    /// waits for the disk, so a stream needs no thread for each chunk.
    pub fn read_cached(&mut self) -> Option<Record> {
        let (at, mut small) =
            (self.offset - self.starts.back()?, [0; HEADER_BYTES + SMALL_BYTES + 1]);
        let count = read_without_waiting(self.file.as_ref()?, &mut small, at)?;
        let (from, length, first) = split_header(&small[..count])?;
        let (bytes, size) = (first.get(..length)?.to_vec(), (HEADER_BYTES + length) as u64);
        self.offset += size;
        // Such a read also ends before a page that is not in memory.
        let is_end = first.len() == length && !(at + size).is_multiple_of(PAGE_BYTES);
        let is_last = is_end && length <= SMALL_BYTES && at + size < SEGMENT_BYTES;
        Some(Record { from, is_last, bytes })
    }

    fn read_in_segment(&mut self) -> io::Result<Option<Record>> {
        let (Some(file), Some(start)) = (&self.file, self.starts.back()) else { return Ok(None) };
        let (at, mut small) = (self.offset - start, [0; HEADER_BYTES + SMALL_BYTES + 1]);
        let count = file.read_at(&mut small, at)?;
        let Some((from, length, first)) = split_header(&small[..count]) else { return Ok(None) };
        let (mut bytes, known) = (vec![0; length], first.len().min(length));
        bytes[..known].copy_from_slice(&first[..known]);
        match file.read_exact_at(&mut bytes[known..], at + (HEADER_BYTES + known) as u64) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(None),
            other => other?,
        }
        self.offset += (HEADER_BYTES + length) as u64;
        let is_last =
            first.len() == length && length <= SMALL_BYTES && self.offset - start < SEGMENT_BYTES;
        Ok(Some(Record { from, is_last, bytes }))
    }

    pub fn can_trim(&self, committed: u64) -> bool {
        self.starts.get(1).is_some_and(|&next| next <= committed)
    }

    /// Deletes the segments that end at or before the `committed` offset.
    pub fn trim(&mut self, committed: u64) -> io::Result<()> {
        while self.can_trim(committed) {
            fs::remove_file(segment(&self.folder, self.starts[0]))?;
            self.starts.pop_front();
        }
        Ok(())
    }

    /// Trims, and overwrites what is left before the `committed` offset. The spool has the agent's
    /// lines with their secrets, and an agent may rest for hours with its last segment half full.
    pub fn erase(&mut self, committed: u64) -> io::Result<()> {
        let erased = std::mem::replace(&mut self.erased, committed);
        self.trim(committed)?;
        let Some(&start) = self.starts.front() else { return Ok(()) };
        let from = erased.max(start);
        let mut file = File::options().write(true).open(segment(&self.folder, start))?;
        file.seek(SeekFrom::Start(from - start))?;
        io::copy(&mut io::repeat(0).take(committed.saturating_sub(from)), &mut file).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_words(reader: &mut Reader, count: usize) -> Vec<String> {
        std::iter::from_fn(|| reader.read().unwrap())
            .take(count)
            .map(|record| String::from_utf8_lossy(record.lines().next().unwrap()).into())
            .collect()
    }

    #[test]
    fn a_reader_resumes_at_any_committed_offset_of_a_trimmed_spool() {
        let folder = tempfile::tempdir().unwrap();
        let mut writer = Writer::create(folder.path()).unwrap();
        for number in 0..10 {
            let lines = format!("{number}\n{}\n", "x".repeat(400_000));
            writer.append(Source::Agent, lines.as_bytes()).unwrap();
        }
        let mut offset = 0;
        for number in 0..10 {
            let mut reader = Reader::open(folder.path(), offset).unwrap();
            assert_eq!(first_words(&mut reader, 1), [number.to_string()]);
            offset = reader.offset();
            assert_eq!(first_words(&mut reader, 99).len(), 9 - number);
            reader.erase(offset).unwrap();
        }
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_record_of_any_size_is_called_the_last_only_if_nothing_follows() {
        for size in [1, SMALL_BYTES, SMALL_BYTES + 1, SMALL_BYTES + 2] {
            let folder = tempfile::tempdir().unwrap();
            let mut writer = Writer::create(folder.path()).unwrap();
            let count = SEGMENT_BYTES as usize / SMALL_BYTES + 9;
            (0..count).for_each(|_| writer.append(Source::Agent, &vec![b'\n'; size]).unwrap());
            let mut reader = Reader::open(folder.path(), 0).unwrap();
            for left in (0..count).rev() {
                let cached = (left % 2 == 1).then(|| reader.read_cached()).flatten();
                let record = cached.unwrap_or_else(|| reader.read().unwrap().unwrap());
                assert_eq!(record.lines().count(), size);
                assert_eq!(record.is_last, left == 0 && size <= SMALL_BYTES);
            }
        }
    }

    #[test]
    fn a_full_spool_has_room_again_once_it_is_committed_even_after_a_very_long_line() {
        let folder = tempfile::tempdir().unwrap();
        let mut writer = Writer::create(folder.path()).unwrap();
        writer.append(Source::Agent, &vec![b'\n'; BACKLOG_BYTES as usize + 1]).unwrap();
        assert!(!writer.is_full());
        writer.append(Source::Agent, b"next\n").unwrap();
        assert!(writer.is_full());
        let mut reader = Reader::open(folder.path(), 0).unwrap();
        assert_eq!(first_words(&mut reader, 9), ["", "next"]);
        reader.trim(reader.offset()).unwrap();
        assert!(!writer.is_full());
    }

    #[test]
    fn nothing_follows_a_failed_write_even_when_there_is_room_again() {
        let folder = tempfile::tempdir().unwrap();
        let mut writer = Writer::create(folder.path()).unwrap();
        let (gone, broken) = io::pipe().unwrap();
        drop(gone);
        let file = std::mem::replace(&mut writer.file, std::os::fd::OwnedFd::from(broken).into());
        let error = writer.append(Source::Agent, b"one\n").unwrap_err();
        writer.file = file;
        assert_eq!(writer.append(Source::Agent, b"two\n").unwrap_err().kind(), error.kind());
        assert_eq!(writer.file.metadata().unwrap().len(), 0);
    }

    #[test]
    fn half_a_record_is_not_read_until_the_rest_is_written() {
        let folder = tempfile::tempdir().unwrap();
        let mut reader = Reader::open(folder.path(), 0).unwrap();
        assert!(reader.read().unwrap().is_none());
        let mut file = File::create(segment(folder.path(), 0)).unwrap();
        file.write_all(b"E\x04\0\0\0a\r").unwrap();
        assert!(reader.read().unwrap().is_none());
        file.write_all(b"\n\n").unwrap();
        let record = reader.read().unwrap().unwrap();
        assert_eq!(record.from, Source::Extension);
        assert_eq!(record.lines().collect::<Vec<_>>(), [&b"a\r"[..], b""]);
    }
}
