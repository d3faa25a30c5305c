//! What a terminal's command prints: as text, with its end kept and a bounded part for the log.

/// The most that is kept for the agent.
const KEPT_BYTES: usize = 1 << 20;
/// How much the log takes as it comes, and how much of the rest's end, once there is one.
const LIVE_BYTES: usize = 1 << 20;
const END_BYTES: usize = 64 << 10;
/// About what the log adds to each piece.
const PIECE_BYTES: usize = 64;

pub struct Output {
    /// Bytes that are not yet text: between reads, the start of a character.
    pub raw: Vec<u8>,
    end: String,
    total: usize,
    /// How much of its end the agent gets.
    limit: usize,
    logged: usize,
    unlogged: usize,
}

impl Output {
    pub fn new(limit: Option<u64>) -> Self {
        let limit = limit.map_or(KEPT_BYTES, |limit| limit.min(KEPT_BYTES as u64) as usize);
        Self { raw: Vec::new(), end: String::new(), total: 0, limit, logged: 0, unlogged: 0 }
    }

    /// Takes in `raw`, and gives what the log is to have of it.
    pub fn absorb(&mut self, is_last: bool) -> String {
        let mut text = self.decode(is_last);
        self.total += text.len();
        self.end += &text;
        let needed = self.limit.max(END_BYTES);
        if self.end.len() > 2 * needed {
            self.end = self.last(needed).into();
        }
        if self.logged >= LIVE_BYTES {
            self.unlogged += std::mem::take(&mut text).len();
        } else if !text.is_empty() {
            self.logged += text.len() + PIECE_BYTES;
            if self.logged >= LIVE_BYTES {
                text += "\n[Too much output to show. Its end will follow.]\n";
            }
        }
        if is_last && self.unlogged > 0 {
            let end = self.last(self.unlogged.min(END_BYTES));
            text = format!("[{} bytes left out]\n{end}", self.unlogged - end.len());
            self.unlogged = 0;
        }
        text
    }

    fn decode(&mut self, is_last: bool) -> String {
        let last = self.raw.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
        let unfinished = str::from_utf8(last).is_err_and(|error| error.error_len().is_none());
        let whole = self.raw.len() - if unfinished && !is_last { last.len() } else { 0 };
        let text = String::from_utf8_lossy(&self.raw[..whole]).into_owned();
        self.raw.drain(..whole);
        text
    }

    fn last(&self, bytes: usize) -> &str {
        &self.end[self.end.ceil_char_boundary(self.end.len().saturating_sub(bytes))..]
    }

    /// What the agent gets, and whether there was more.
    pub fn kept(&self) -> (&str, bool) {
        (self.last(self.limit), self.total > self.limit)
    }
}

#[test]
fn fuzz_any_pieces_give_the_same_text_and_a_limit_cuts_between_characters() {
    use atlas_fuzz::{fuzz, mutate};
    fuzz(2000, |rng| {
        let (bytes, limit) = (mutate(rng, "é𝄞 one\n€ two"), rng.usize(..24));
        let (mut output, mut logged) = (Output::new(Some(limit as u64)), String::new());
        for piece in bytes.chunks(rng.usize(1..5)).take(1000) {
            output.raw.extend(piece);
            logged += &output.absorb(false);
        }
        logged += &output.absorb(true);
        assert!(bytes.len() > 1000 || logged == String::from_utf8_lossy(&bytes));
        let (kept, truncated) = output.kept();
        assert!(logged.ends_with(kept) && kept.len() <= limit);
        assert!(kept.len() + 3 >= limit.min(logged.len()));
        assert_eq!(truncated, kept != logged);
    });
}
