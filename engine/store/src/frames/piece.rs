//! Building one piece: where it ends, and what it is compressed against.

use std::io::{self, Write};

use atlas_acp::Opening;
use atlas_protocol::{Frame, Seq, Source};
use serde::{Deserialize, Serialize};
use zstd::{Encoder, zstd_safe::CParameter};

use crate::{
    field::fields,
    packed::{
        format::{self, Stamp},
        is_end,
    },
};

/// The zstd level. Lower ones lose track of an output that is resent with each new line.
const LEVEL: i32 = 6;
/// The logarithms of how far back a frame can refer, and of the tables that find the place.
const WINDOW_LOG: u32 = 23;
const TABLE_LOG: u32 = 18;
/// The furthest that zstd's decoder looks back by default.
const DELTA_WINDOW_LOG: u32 = 27;

/// The limits that keep a frame quick to open. Repeated text is decoded at gigabytes a second.
const PLAIN_BYTES: usize = 40 << 20;
const COMPRESSED_BYTES: usize = 256 << 10;
/// The size from which a piece ends with its turn, so that opening the conversation skips it.
const TURN_BYTES: usize = 1 << 20;
/// The size of the parts into which a replay is cut. They fall in the same places each time.
const PART_BYTES: usize = 512 << 10;
/// How many times smaller a delta must be to be kept. Otherwise the part becomes the next base.
const DELTA_GAIN: usize = 8;

/// What is known of the replays of a session's history, which `session/load` repeats at each wake.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Replays {
    /// The number of the next part, while the log is inside a replay.
    part: Option<usize>,
    /// For each part, the last piece that holds it in full.
    bases: Vec<Seq>,
}

fields! { Replays as String: atlas_model::json, |column| serde_json::from_str(&column).ok(); }

pub struct Piece {
    pub last_seq: Seq,
    pub size: u64,
    pub bytes: Vec<u8>,
    /// What is known of the replays at the piece's end.
    pub replays: Replays,
}

pub struct PieceBuilder {
    encoder: Encoder<'static, Vec<u8>>,
    /// The plain row, which is kept only for a part of a replay.
    plain: Vec<u8>,
    stamp: Option<Stamp>,
    replays: Replays,
    /// The part of a replay that this piece is.
    part: Option<usize>,
    last_seq: Seq,
    count: usize,
    size: usize,
    body_bytes: usize,
    largest_body: usize,
}

fn log_of(bytes: usize, most: u32) -> u32 {
    bytes.max(1 << 10).saturating_mul(2).ilog2().min(most)
}

impl PieceBuilder {
    /// Begins a piece. `expected_bytes` keeps the encoder of a small one small.
    pub fn new(replays: Replays, expected_bytes: usize) -> io::Result<Self> {
        let mut encoder = Encoder::new(Vec::new(), LEVEL)?;
        encoder.include_checksum(true)?;
        encoder.window_log(log_of(expected_bytes, WINDOW_LOG))?;
        encoder.set_parameter(CParameter::HashLog(log_of(expected_bytes, TABLE_LOG)))?;
        encoder.set_parameter(CParameter::ChainLog(log_of(expected_bytes, TABLE_LOG)))?;
        Ok(Self {
            encoder,
            plain: Vec::new(),
            stamp: None,
            part: replays.part,
            replays,
            last_seq: Seq(0),
            count: 0,
            size: 0,
            body_bytes: 0,
            largest_body: 0,
        })
    }

    /// Takes frames until the piece is complete, and says whether it is. It ends at `upto` at the
    /// latest, unless that would cut a part of a replay short.
    pub fn extend(&mut self, frames: &[Frame], upto: Seq) -> io::Result<bool> {
        for frame in frames {
            if matches!(frame.from, Source::Client | Source::Atlas) && self.part.is_some() {
                self.replays.part = None;
                if self.count > 0 {
                    return Ok(true);
                }
                self.part = None;
            }
            self.push(frame)?;
            if let Some(part) = self.part {
                if self.body_bytes >= PART_BYTES {
                    self.replays.part = Some(part + 1);
                    return Ok(true);
                }
            } else if frame.from == Source::Client
                && Opening::of(&frame.body) == Some(Opening::Load)
            {
                self.replays.part = Some(0);
                return Ok(true);
            } else if frame.seq >= upto || self.is_full() || self.size > TURN_BYTES && is_end(frame)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn push(&mut self, frame: &Frame) -> io::Result<()> {
        let mut envelope = Vec::new();
        format::write_envelope(frame, &mut self.stamp, &mut envelope);
        for bytes in [&envelope, &frame.body] {
            self.encoder.write_all(bytes)?;
            self.size += bytes.len();
            if self.part.is_some() {
                self.plain.extend(bytes);
            }
        }
        (self.last_seq, self.count) = (frame.seq, self.count + 1);
        self.body_bytes += frame.body.len();
        self.largest_body = self.largest_body.max(frame.body.len());
        Ok(())
    }

    /// Whether the piece is full. Its first frames cost in full, so large ones raise the limit.
    fn is_full(&self) -> bool {
        self.size >= PLAIN_BYTES
            || self.encoder.get_ref().len() >= COMPRESSED_BYTES + 4 * self.largest_body
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// The piece that holds the same part of an earlier replay.
    pub fn base(&self) -> Option<Seq> {
        self.replays.bases.get(self.part?).copied()
    }

    /// Ends the piece. `base` has the key and the bytes of [`Self::base`].
    pub fn finish(self, base: Option<(Seq, Vec<u8>)>) -> io::Result<Piece> {
        let Self { encoder, plain, mut replays, part, last_seq, count, size, .. } = self;
        let full = [format::header(count, None), encoder.finish()?].concat();
        let delta = base.map(|(key, base)| {
            let header = format::header(count, Some(last_seq.0 - key.0));
            compress_against(&format::dictionary(&base)?, &plain, header)
        });
        // A base that is damaged is replaced.
        let delta =
            delta.and_then(Result::ok).filter(|delta| delta.len() * DELTA_GAIN <= full.len());
        if let (Some(part), None) = (part, &delta) {
            replays.bases.resize(replays.bases.len().max(part + 1), last_seq);
            replays.bases[part] = last_seq;
        }
        Ok(Piece { last_seq, size: size as u64, bytes: delta.unwrap_or(full), replays })
    }
}

fn compress_against(dictionary: &[u8], plain: &[u8], header: Vec<u8>) -> io::Result<Vec<u8>> {
    let mut encoder = Encoder::with_ref_prefix(header, LEVEL, dictionary)?;
    encoder.set_pledged_src_size(Some(plain.len() as u64))?;
    encoder.include_checksum(true)?;
    encoder.long_distance_matching(true)?;
    encoder.window_log(log_of(dictionary.len() + plain.len(), DELTA_WINDOW_LOG))?;
    encoder.write_all(plain)?;
    encoder.finish()
}
