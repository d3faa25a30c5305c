//! Gathers what arrives on a pipe into whole lines.

use std::{
    io::{self, PipeReader},
    mem::MaybeUninit,
    os::fd::{AsFd, BorrowedFd},
};

use atlas_protocol::limits::FRAME_BYTES;
use rustix::io::Errno;

pub const CHUNK_BYTES: usize = 64 << 10;

/// The non-blocking reading end of a pipe, until it closes.
#[derive(Default)]
pub struct Pipe(Option<PipeReader>);

impl Pipe {
    pub fn new(reader: PipeReader) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&reader, true)?;
        Ok(Self(Some(reader)))
    }

    pub fn fd(&self) -> Option<BorrowedFd<'_>> {
        self.0.as_ref().map(AsFd::as_fd)
    }

    /// Appends one chunk at most of what waits in the pipe, and says how much that was.
    pub fn read(&mut self, buffer: &mut Vec<u8>) -> usize {
        let Some(reader) = &self.0 else { return 0 };
        let before = buffer.len();
        match rustix::io::read(reader, &mut [MaybeUninit::uninit(); CHUNK_BYTES]) {
            Ok((read, _)) if !read.is_empty() => buffer.extend_from_slice(read),
            Err(Errno::AGAIN | Errno::INTR) => {}
            Ok(_) | Err(_) => self.0 = None,
        }
        buffer.len() - before
    }
}

#[derive(Default)]
pub struct Lines {
    pub pipe: Pipe,
    buffer: Vec<u8>,
    /// How much of the buffer is whole lines.
    whole: usize,
    /// Whether a line passed the limit. Nothing from it on is kept.
    pub overflowed: bool,
}

impl Lines {
    pub fn new(pipe: Pipe) -> Self {
        Self { pipe, ..Self::default() }
    }

    /// Reads one chunk at most, and says how much that was.
    pub fn read(&mut self) -> usize {
        if self.overflowed {
            return 0;
        }
        let count = self.pipe.read(&mut self.buffer);
        let fresh = self.buffer.len() - count;
        let line_end = fresh + memchr::memchr(b'\n', &self.buffer[fresh..]).unwrap_or(count);
        if line_end - self.whole > FRAME_BYTES {
            self.overflowed = true;
            self.buffer.truncate(self.whole);
        } else if let Some(last) = memchr::memrchr(b'\n', &self.buffer[fresh..]) {
            self.whole = fresh + last + 1;
        }
        if self.pipe.fd().is_none() {
            self.finish();
        }
        count
    }

    /// Counts a last line that has no `\n` as whole.
    pub fn finish(&mut self) {
        if self.buffer.len() > self.whole {
            self.buffer.push(b'\n');
            self.whole = self.buffer.len();
        }
    }

    /// Hands over the whole lines, if there are any.
    pub fn take(&mut self, store: impl FnOnce(&[u8]) -> io::Result<()>) -> io::Result<bool> {
        if self.whole == 0 {
            return Ok(false);
        }
        store(&self.buffer[..self.whole])?;
        self.buffer.drain(..std::mem::take(&mut self.whole));
        self.buffer.shrink_to(2 * CHUNK_BYTES);
        Ok(true)
    }
}
