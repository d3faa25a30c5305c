//! The commands that stream text and updates.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::Value;

use crate::now_micros;
use crate::script::Script;

const BATCH_BYTES: usize = 32 << 10;

impl Script {
    /// `words COUNT [RATE [stamped]]`
    pub fn stream_words(&mut self, argument: &str) -> Result<()> {
        let (count, rate) = count_and_rate(argument)?;
        let stamped = argument.ends_with(" stamped");
        let numbers = self.words + 1..=self.words + count as u64;
        self.words = *numbers.end();
        let word = |n| if stamped { format!("w{n}t{} ", now_micros()) } else { format!("w{n} ") };
        self.stream(numbers.map(word), rate, |word| ["\"", word, "\""].concat())
    }

    /// `type CHARACTERS [RATE]`
    pub fn type_out(&mut self, argument: &str, text: &str) -> Result<()> {
        let (size, rate) = count_and_rate(argument)?;
        let characters: Vec<char> = text.chars().collect();
        let chunks = characters.chunks(size.max(1)).map(String::from_iter);
        self.stream(chunks, rate, |chunk| Value::from(chunk).to_string())
    }

    /// One chunk of this many letters.
    pub fn big(&mut self, bytes: usize) -> Result<()> {
        let (head, tail) = self.agent.chunk_around("agent_message_chunk");
        Ok(self.agent.write(format!("{head}\"{}\"{tail}", "x".repeat(bytes)).as_bytes())?)
    }

    /// `play FILE [RATE]`
    pub fn play(&mut self, argument: &str) -> Result<()> {
        let (file, rate) = argument.split_once(' ').unwrap_or((argument, "0"));
        let (updates, (head, tail)) = (fs::read_to_string(file)?, self.agent.update_around());
        self.pace(updates.lines(), rate.parse()?, |_, batch, update| {
            batch.extend([&head, update, &tail])
        })
    }

    fn stream(
        &mut self,
        chunks: impl Iterator<Item = String>,
        per_second: f64,
        quote: fn(&str) -> String,
    ) -> Result<()> {
        let (head, tail) = self.agent.chunk_around("agent_message_chunk");
        self.pace(chunks, per_second, |script, batch, chunk| {
            script.said += &chunk;
            batch.extend([&*head, &quote(&chunk), &tail]);
        })
    }

    /// Each item is due at a fixed time from the start, so a slow moment does not lower the rate.
    /// An item is made only once it is due, which keeps its stamp true.
    fn pace<T>(
        &mut self,
        items: impl Iterator<Item = T>,
        per_second: f64,
        write: impl Fn(&mut Self, &mut String, T),
    ) -> Result<()> {
        let start = Instant::now();
        let mut batch = String::new();
        for (item, sent) in items.zip(1u32..) {
            write(self, &mut batch, item);
            if per_second > 0.0 || batch.len() > BATCH_BYTES {
                self.agent.write(batch.as_bytes())?;
                batch.clear();
                let due = if per_second > 0.0 { f64::from(sent) / per_second } else { 0.0 };
                self.pause(Duration::from_secs_f64(due).saturating_sub(start.elapsed()))?;
            }
        }
        Ok(self.agent.write(batch.as_bytes())?)
    }
}

fn count_and_rate(argument: &str) -> Result<(usize, f64)> {
    let mut parts = argument.split(' ');
    Ok((parts.next().unwrap_or_default().parse()?, parts.next().unwrap_or("0").parse()?))
}
