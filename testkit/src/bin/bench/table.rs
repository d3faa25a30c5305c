//! Figures, and the table that shows each beside its target.

use std::fmt;
use std::time::Duration;

use atlas_testkit::Store;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Target {
    AtMost(f64),
    AtLeast(f64),
}

#[derive(Deserialize)]
pub struct Figure {
    what: String,
    value: f64,
    unit: String,
    target: Option<Target>,
    /// For a ratio against a tenth of the size: the time at the whole size.
    millis: Option<f64>,
}

impl Figure {
    pub fn new(what: &str, value: f64, unit: &str) -> Self {
        Self { what: what.into(), value, unit: unit.into(), target: None, millis: None }
    }

    pub fn time(what: &str, time: Duration) -> Self {
        Self::new(what, time.as_secs_f64() * 1e3, "ms")
    }

    pub fn memory(what: &str, bytes: usize) -> Self {
        Self::new(what, bytes as f64 / 1e6, "MB")
    }

    pub fn ratio(what: &str, time: Duration, against: Duration) -> Self {
        Self::new(what, time.div_duration_f64(against), "times")
    }

    pub fn growth(what: &str, time: Duration, at_a_tenth: Duration) -> Self {
        Self { millis: Some(time.as_secs_f64() * 1e3), ..Self::ratio(what, time, at_a_tenth) }
    }

    pub fn at_most(self, limit: f64) -> Self {
        Self { target: Some(Target::AtMost(limit)), ..self }
    }

    pub fn at_least(self, limit: f64) -> Self {
        Self { target: Some(Target::AtLeast(limit)), ..self }
    }

    fn target(&self) -> String {
        match self.target {
            Some(Target::AtMost(limit)) if self.millis.is_some() => format!("≤ ×{limit}"),
            Some(Target::AtMost(limit)) => format!("≤ {limit} {}", self.unit),
            Some(Target::AtLeast(limit)) => format!("≥ {limit} {}", self.unit),
            None => String::new(),
        }
    }

    fn result(&self) -> String {
        let text = match self.millis {
            Some(millis) => format!("{} ms, ×{:.1}", rounded(millis), self.value),
            None => rounded(self.value),
        };
        match self.target {
            Some(Target::AtMost(limit)) if self.value > limit => format!("**{text}** (missed)"),
            Some(Target::AtLeast(limit)) if self.value < limit => format!("**{text}** (missed)"),
            Some(_) => text,
            None => format!("{text} {}", self.unit),
        }
    }
}

/// About three digits, which is more than a second run repeats.
fn rounded(value: f64) -> String {
    let decimals = [100.0, 10.0].iter().filter(|&&step| value.abs() < step).count();
    format!("{value:.decimals$}")
}

/// The smallest sample that at least this many per cent of them do not exceed.
pub fn percentile(samples: &mut [Duration], per_cent: usize) -> Duration {
    samples.sort_unstable();
    samples[(samples.len() * per_cent).div_ceil(100) - 1]
}

const HEADINGS: [&str; 5] = ["name", "what", "target", "SQLite", "Postgres"];

#[derive(Default)]
pub struct Table(Vec<[String; 5]>);

impl Table {
    pub fn add(&mut self, name: &str, store: Store, figures: Vec<Figure>) {
        let column = if store == Store::Sqlite { 3 } else { 4 };
        for figure in figures {
            let row = self.0.iter().position(|row| row[0] == name && row[1] == figure.what);
            let row = row.unwrap_or_else(|| {
                self.0.push([name, &figure.what, &figure.target(), "", ""].map(Into::into));
                self.0.len() - 1
            });
            self.0[row][column] = figure.result();
        }
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let widths: [usize; 5] = std::array::from_fn(|column| {
            let cells = self.0.iter().map(|row| row[column].chars().count());
            cells.fold(HEADINGS[column].len(), usize::max)
        });
        let head = [HEADINGS.map(String::from), widths.map(|width| "-".repeat(width))];
        for row in head.iter().chain(&self.0) {
            for (cell, width) in row.iter().zip(widths) {
                write!(f, "| {cell:width$} ")?;
            }
            writeln!(f, "|")?;
        }
        Ok(())
    }
}
