//! How soon a viewer may get its next patches. A lone chunk goes at once, and a flood in larger
//! steps, which no eye can tell and a browser draws more cheaply.

use atlas_model::timing::PACE;
use tokio::time::Instant;

/// The frames in one slow step beyond which a stream is a flood: 400 a second.
const FLOOD_FRAMES: f64 = 20.0;

pub struct Pace {
    /// The frames sent lately, less those that a stream just short of a flood would have had.
    surplus: f64,
    sent_at: Instant,
}

impl Pace {
    pub fn new(now: Instant) -> Self {
        Self { surplus: 0.0, sent_at: now }
    }

    pub fn sent(&mut self, frames: u64, now: Instant) {
        let allowed = FLOOD_FRAMES * (now - self.sent_at).div_duration_f64(PACE.1);
        self.surplus = (self.surplus.min(FLOOD_FRAMES) - allowed).max(0.0) + frames as f64;
        self.sent_at = now;
    }

    pub fn next_at(&self) -> Option<Instant> {
        let pause = if self.surplus > FLOOD_FRAMES { PACE.1 } else { PACE.0 };
        (self.surplus > 0.0).then(|| self.sent_at + pause)
    }
}

#[test]
fn a_burst_is_no_flood_and_a_flood_ends_when_it_slows() {
    let mut pace = Pace::new(Instant::now());
    assert_eq!(pace.next_at(), None);
    let mut pause_after = |frames| {
        let now = pace.next_at().unwrap_or_else(Instant::now);
        pace.sent(frames, now);
        pace.next_at().unwrap() - now
    };
    let (quick, slow) = PACE;
    assert_eq!([1, 8, 8, 1].map(&mut pause_after), [quick; 4]);
    assert_eq!([15, 50, 5000, 21, 5].map(&mut pause_after), [slow, slow, slow, slow, quick]);
}
