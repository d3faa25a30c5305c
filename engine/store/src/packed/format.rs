//! The bytes of a row of frames. Every later version has to read this format.
//!
//! A plain row is its frames, each of which is: its source; if stamped, 16 bytes of turn (nil for
//! none) and 8 of time; 4 bytes of length; and its body. The first is always stamped.
//!
//! A compressed row is [`COMPRESSED`], 4 bytes of how many frames it has, and a plain row in zstd.
//! A [`DELTA`] row has 8 more bytes after the count: how far before its own key that of its base
//! is. The base is a compressed row, whose plain form is the dictionary. Numbers are little-endian.

use std::io::{self, BufReader, Cursor, ErrorKind::InvalidData, Read, Write};

use atlas_acp::secrets;
use atlas_protocol::{Frame, Note, Seq, Source, TurnId, limits::FRAME_BYTES};
use uuid::Uuid;
use zstd::stream::read::Decoder;

const COMPRESSED: u8 = 1;
const DELTA: u8 = 2;
/// The sources, each at the index that is its code on disk.
const SOURCES: [Source; 4] = [Source::Agent, Source::Client, Source::Extension, Source::Atlas];
/// The bit in a frame's first byte that says a turn and a time follow, or else the last ones hold.
const STAMPED: u8 = 0x80;

/// A frame's turn and time.
pub type Stamp = (Option<TurnId>, i64);

/// Writes what comes before a frame's body. `stamp` is that of the row's last frame so far.
pub fn write_envelope(frame: &Frame, stamp: &mut Option<Stamp>, row: &mut Vec<u8>) {
    let code = SOURCES.iter().take_while(|source| **source != frame.from).count() as u8;
    if stamp.replace((frame.turn, frame.time)) == Some((frame.turn, frame.time)) {
        row.push(code);
    } else {
        row.push(code | STAMPED);
        row.extend(frame.turn.map_or(Uuid::nil(), |turn| turn.0).as_bytes());
        row.extend(frame.time.to_le_bytes());
    }
    row.extend((frame.body.len() as u32).to_le_bytes());
}

pub fn plain(frames: &[Frame]) -> Vec<u8> {
    let mut row = Vec::with_capacity(frames.iter().map(|frame| frame.body.len() + 32).sum());
    let mut stamp = None;
    for frame in frames {
        write_envelope(frame, &mut stamp, &mut row);
        row.extend(&frame.body);
    }
    row
}

/// What comes before a row's compressed bytes.
pub fn header(count: usize, base_distance: Option<u64>) -> Vec<u8> {
    let mut header = vec![base_distance.map_or(COMPRESSED, |_| DELTA)];
    header.extend((count as u32).to_le_bytes());
    header.extend(base_distance.iter().flat_map(|distance| distance.to_le_bytes()));
    header
}

pub fn compress_quickly(plain: &[u8], count: usize) -> io::Result<Vec<u8>> {
    let mut encoder = zstd::Encoder::new(header(count, None), 1)?;
    encoder.set_pledged_src_size(Some(plain.len() as u64))?;
    encoder.include_checksum(true)?;
    encoder.write_all(plain)?;
    encoder.finish()
}

pub fn is_plain(row: &[u8]) -> bool {
    row.first().is_some_and(|code| code & STAMPED != 0)
}

/// The key of the row that this one cannot be read without.
pub fn base_of(last_seq: Seq, row: &[u8]) -> Option<Seq> {
    let [DELTA, _, _, _, _, rest @ ..] = row else { return None };
    last_seq.0.checked_sub(u64::from_le_bytes(*rest.first_chunk()?)).map(Seq)
}

/// The plain form of a base.
pub fn dictionary(base: &[u8]) -> io::Result<Vec<u8>> {
    let [COMPRESSED, _, _, _, _, compressed @ ..] = base else { return Err(InvalidData.into()) };
    zstd::decode_all(compressed)
}

/// All the frames of a row that has no base.
pub fn unpack(last_seq: Seq, row: Vec<u8>) -> io::Result<Vec<Frame>> {
    let mut unpacker = Unpacker::new(last_seq, row, &[])?;
    std::iter::from_fn(|| unpacker.next_after(Seq(0)).transpose()).collect()
}

/// The row with markers in place of its secrets, if it holds any. Only one from 0.1.0 can.
pub fn redacted(row: &[u8]) -> Option<Vec<u8>> {
    if !is_plain(row) || !secrets::may_redact(row) {
        return None;
    }
    let mut frames = unpack(Seq(u64::MAX), row.into()).ok()?;
    frames.iter_mut().for_each(|frame| secrets::redact(frame.from, &mut frame.body));
    Some(plain(&frames)).filter(|redacted| redacted != row)
}

/// A row's frames, decoded one at a time, so that a large piece never stands whole in memory.
pub struct Unpacker {
    input: Box<dyn Read + Send + Sync>,
    /// The frame before the next one.
    pub position: Seq,
    pub last_seq: Seq,
    stamp: Option<Stamp>,
}

impl Unpacker {
    /// Opens a row. `base` is the row that [`base_of`] names, if any.
    pub fn new(last_seq: Seq, row: Vec<u8>, base: &[u8]) -> io::Result<Self> {
        let mut row = Cursor::new(row);
        let (count, input): (u32, Box<dyn Read + Send + Sync>) = if is_plain(row.get_ref()) {
            (count_plain(row.get_ref())?, Box::new(row))
        } else {
            let ([kind], count) = (take(&mut row)?, u32::from_le_bytes(take(&mut row)?));
            match kind {
                COMPRESSED => (count, Box::new(BufReader::new(Decoder::with_buffer(row)?))),
                DELTA => {
                    take::<8>(&mut row)?;
                    let mut plain = Vec::new();
                    Decoder::with_ref_prefix(row, &dictionary(base)?)?.read_to_end(&mut plain)?;
                    (count, Box::new(Cursor::new(plain)))
                }
                _ => return Err(InvalidData.into()),
            }
        };
        let position = Seq(last_seq.0.checked_sub(count.into()).ok_or(InvalidData)?);
        Ok(Self { input, position, last_seq, stamp: None })
    }

    /// Frames that take the numbers of damaged ones: a warning, and then empty lines.
    pub fn stand_in(after: Seq, last_seq: Seq) -> Self {
        let message = format!(
            "Frames {} to {} are damaged in the database, and cannot be read.",
            after.next().0,
            last_seq.0
        );
        let body = atlas_model::json(&Note::Warning { message }).into();
        let warning = Frame { seq: after.next(), turn: None, from: Source::Atlas, time: 0, body };
        // Five zeros are an empty line from the agent.
        let zeros = io::repeat(0).take(last_seq.0.saturating_sub(warning.seq.0).saturating_mul(5));
        let input = Box::new(Cursor::new(plain(&[warning])).chain(zeros));
        Self { input, position: after, last_seq, stamp: None }
    }

    /// The next frame that follows `after`.
    pub fn next_after(&mut self, after: Seq) -> io::Result<Option<Frame>> {
        while self.position < self.last_seq {
            let (from, (turn, time), length) = read_envelope(&mut self.input, &mut self.stamp)?;
            self.position = self.position.next();
            let mut input = (&mut self.input).take(length as u64);
            if self.position <= after {
                io::copy(&mut input, &mut io::sink())?;
                continue;
            }
            let mut body = Vec::with_capacity(length.min(FRAME_BYTES));
            // Reading on past the last frame has zstd compare its checksum.
            if input.read_to_end(&mut body)? < length
                || self.position == self.last_seq && self.input.read(&mut [0])? > 0
            {
                return Err(InvalidData.into());
            }
            return Ok(Some(Frame { seq: self.position, turn, from, time, body }));
        }
        Ok(None)
    }
}

fn take<const N: usize>(input: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes).map(|()| bytes)
}

/// Reads what comes before a frame's body, the last of which is its length.
fn read_envelope(
    input: &mut impl Read,
    stamp: &mut Option<Stamp>,
) -> io::Result<(Source, Stamp, usize)> {
    let [code] = take(input)?;
    if code & STAMPED != 0 {
        let turn = Uuid::from_bytes(take(input)?);
        *stamp = Some(((!turn.is_nil()).then_some(TurnId(turn)), i64::from_le_bytes(take(input)?)));
    }
    let from = *SOURCES.get(usize::from(code & !STAMPED)).ok_or(InvalidData)?;
    Ok((from, stamp.ok_or(InvalidData)?, u32::from_le_bytes(take(input)?) as usize))
}

fn count_plain(mut row: &[u8]) -> io::Result<u32> {
    let (mut count, mut stamp) = (0, None);
    while !row.is_empty() {
        let (.., length) = read_envelope(&mut row, &mut stamp)?;
        row.split_off(..length).ok_or(InvalidData)?;
        count += 1;
    }
    Ok(count)
}

#[test]
fn fuzz_frames_unpack_as_they_were_and_damage_yields_no_more_than_was_stored() {
    use atlas_fuzz::{fuzz, mutate, pick};
    fuzz(3000, |rng| {
        let first = rng.u64(1..4);
        let seqs = first..first + rng.u64(1..6);
        let frame = |seq| Frame {
            seq: Seq(seq),
            turn: rng.bool().then_some(TurnId(Uuid::max())),
            from: *pick(rng, &SOURCES),
            time: *pick(rng, &[0, 0, -1, i64::MAX]),
            body: mutate(rng, "{}"),
        };
        let frames: Vec<_> = seqs.map(frame).collect();
        let (last_seq, row) = (frames.last().unwrap().seq, plain(&frames));
        let compressed = compress_quickly(&row, frames.len()).unwrap();
        assert_eq!(unpack(last_seq, row.clone()).unwrap(), frames);
        assert_eq!(unpack(last_seq, compressed.clone()).unwrap(), frames);

        if let Ok(read) = unpack(last_seq, mutate(rng, &compressed)) {
            assert!(read.is_empty() || read == frames, "the checksum shows any damage");
        }
        let damaged = mutate(rng, &row);
        let frames = unpack(last_seq, damaged.clone()).unwrap_or_default();
        assert!(frames.iter().map(|frame| frame.body.len() + 5).sum::<usize>() <= damaged.len());
        assert!(frames.windows(2).all(|pair| pair[0].seq.next() == pair[1].seq));
    });
}
