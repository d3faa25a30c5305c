//! The keeper's end of its connection to the server.

use std::{
    io::{self, Read, Write},
    os::unix::net::UnixStream,
};

use atlas_protocol::Seq;
use rustix::event::{PollFd, PollFlags, poll};

use crate::wire::{self, Command, Launch, Report};

pub struct Server {
    pub stream: UnixStream,
    pub incoming: Vec<u8>,
    pub outgoing: Vec<u8>,
}

impl Server {
    pub fn greet(stream: UnixStream, written: Seq) -> io::Result<Self> {
        stream.set_nonblocking(true)?;
        let mut server = Self { stream, incoming: Vec::new(), outgoing: Vec::new() };
        server.report(&Report::Hello { version: wire::VERSION, written })?;
        Ok(server)
    }

    pub fn await_launch(&mut self) -> io::Result<Launch> {
        loop {
            let open = self.receive();
            match wire::decode(&mut self.incoming)? {
                Some((Command::Launch(launch), _)) => return Ok(launch),
                None if open => poll(&mut [PollFd::new(&self.stream, PollFlags::IN)], None)?,
                _ => return Err(io::Error::other("the server named no agent")),
            };
        }
    }

    /// Reads what has arrived, and says whether the server is still there.
    pub fn receive(&mut self) -> bool {
        let read = self.stream.read_to_end(&mut self.incoming);
        read.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
    }

    pub fn report(&mut self, report: &Report) -> io::Result<()> {
        wire::encode(report, &[], &mut self.outgoing)?;
        self.flush()
    }

    pub fn flush(&mut self) -> io::Result<()> {
        wire::flush(&mut self.outgoing, |some| self.stream.write(some))
    }
}
