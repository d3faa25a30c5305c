//! The newest rows of a log, as this instance committed them. They come with their wake-ups, so a
//! live stream is shown without being read back.

use std::collections::VecDeque;

use atlas_protocol::{Frame, Seq};

use super::{Packed, packed::TAIL_BYTES};

/// A log's newest rows. There are none while the last wake-up came without its row.
#[derive(Default)]
pub struct Tail {
    rows: VecDeque<Packed>,
    bytes: u64,
}

impl Tail {
    pub fn push(&mut self, row: Packed) {
        self.bytes += row.size();
        self.rows.push_back(row);
        while self.bytes > TAIL_BYTES
            && let Some(oldest) = self.rows.pop_front()
        {
            self.bytes -= oldest.size();
        }
    }

    /// All the frames that follow `after`, or nothing if only the database has them all.
    pub fn after(&self, after: Seq) -> Option<Vec<Frame>> {
        self.rows.back()?;
        let mut frames = Vec::new();
        for row in self.rows.iter().filter(|row| row.head.seq > after) {
            frames.extend(row.frames()?);
        }
        frames.iter().zip(after.0 + 1..).all(|(frame, due)| frame.seq.0 == due).then_some(frames)
    }
}

#[cfg(test)]
mod tests {
    use atlas_protocol::Source;

    use super::*;

    fn tail(seqs: impl IntoIterator<Item = u64>, bytes: usize) -> Tail {
        let mut tail = Tail::default();
        for seq in seqs {
            let body = vec![0; bytes];
            let frame = Frame { seq: Seq(seq), turn: None, from: Source::Agent, time: 0, body };
            tail.push(Packed::new(&[frame], 0).unwrap());
        }
        tail
    }

    fn after(tail: &Tail, seq: u64) -> Option<Vec<u64>> {
        Some(tail.after(Seq(seq))?.iter().map(|frame| frame.seq.0).collect())
    }

    #[test]
    fn it_gives_frames_only_when_it_has_every_one() {
        assert_eq!(after(&tail(4..=6, 1), 3), Some(vec![4, 5, 6]));
        assert_eq!(after(&tail(4..=6, 1), 5), Some(vec![6]));
        assert_eq!(after(&tail(4..=6, 1), 6), Some(vec![]));
        assert_eq!(after(&tail(4..=6, 1), 2), None);
        assert_eq!(after(&tail([4, 6], 1), 3), None);
        assert_eq!(after(&tail([], 1), 3), None);
    }

    #[test]
    fn it_forgets_its_oldest_rows() {
        let tail = tail(1..=9, TAIL_BYTES as usize / 3);
        assert_eq!((after(&tail, 6), after(&tail, 7)), (None, Some(vec![8, 9])));
    }
}
