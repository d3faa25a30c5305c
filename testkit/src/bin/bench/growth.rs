//! Timing the same work at a size and at ten times that.

use std::time::{Duration, Instant};

use crate::table::{Figure, percentile};

/// The most that ten times the size may cost, for work that follows the size and work that must not.
pub const LINEAR: f64 = 12.0;
pub const FLAT: f64 = 1.5;

/// The first time of each name is the small size's, and the second makes its figure.
#[derive(Default)]
pub struct Growth {
    small: Vec<(&'static str, Duration)>,
    pub figures: Vec<Figure>,
}

impl Growth {
    /// Takes the median of the runs, and gives the last one's result.
    pub async fn time<T>(
        &mut self,
        what: &'static str,
        (runs, limit): (usize, f64),
        mut work: impl AsyncFnMut() -> T,
    ) -> T {
        let (mut times, mut result) = (Vec::new(), None);
        for _ in 0..runs {
            let start = Instant::now();
            let done = work().await;
            times.push(start.elapsed());
            result = Some(done);
        }
        let time = percentile(&mut times, 50);
        match self.small.iter().find(|(name, _)| *name == what) {
            Some((_, small)) => {
                self.figures.push(Figure::growth(what, time, *small).at_most(limit))
            }
            None => self.small.push((what, time)),
        }
        result.expect("a run")
    }
}
