//! Merging a log into pieces, on both databases.

use atlas_protocol::{Frame, Seq, Source};

use crate::tests::{Fixture, on_both_databases};

/// A log that is being written, and all that has been written to it.
struct Log {
    it: Fixture,
    frames: Vec<Frame>,
    random: fastrand::Rng,
}

impl Log {
    fn new(it: Fixture) -> Self {
        Self { it, frames: Vec::new(), random: fastrand::Rng::with_seed(1) }
    }

    fn text(&mut self, bytes: usize) -> String {
        (0..bytes).map(|_| self.random.alphanumeric()).collect()
    }

    async fn add(&mut self, from: Source, lines: &[String]) {
        let first = self.frames.len();
        for line in lines {
            let seq = Seq(self.frames.len() as u64 + 1);
            let (time, body) = (seq.0 as i64 / 20, line.clone().into());
            self.frames.push(Frame { seq, turn: None, from, time, body });
        }
        self.it.commit(&self.frames[first..], Vec::new()).await.unwrap();
    }

    async fn compact(&self) {
        assert_eq!(self.it.store.compact(self.it.id).await.unwrap().0, self.frames.len() as u64);
    }

    /// How many rows it has, and their bytes.
    async fn stored(&self) -> (u64, u64) {
        let sql = "SELECT COUNT(*), CAST(SUM(length(packed)) AS BIGINT) FROM frames";
        self.it.store.read().await.unwrap().one(sql, &[]).await.unwrap()
    }

    async fn assert_whole(&self) {
        let count = self.frames.len();
        for after in [0, 1, count / 3, count - 1, count] {
            assert!(self.it.log(after as u64).await == self.frames[after..], "after {after}");
        }
        let upto = Seq(count as u64 / 2);
        let back = self.it.store.frames_back(self.it.id, Seq(0), upto).await.unwrap();
        assert!(!back.is_empty() && self.frames[..count / 2].ends_with(&back));
    }
}

on_both_databases! {
    async fn an_output_that_is_resent_with_each_line_takes_the_room_of_its_lines(it) {
        let mut log = Log::new(it);
        let printed = log.text(160_000);
        for end in (80..=printed.len()).step_by(80) {
            log.add(Source::Agent, &[printed[end.saturating_sub(50_000)..end].into()]).await;
        }
        log.compact().await;
        let (rows, bytes) = log.stored().await;
        assert!(rows == 3 && bytes < 2 * printed.len() as u64, "{rows} rows of {bytes} bytes");
        log.assert_whole().await;
        assert_eq!(log.it.store.load(log.it.id).await.unwrap().head.spool_offset, 9);
    }

    async fn a_history_that_is_replayed_again_takes_little_room(it) {
        let mut log = Log::new(it);
        let (mut history, mut sizes) = (Vec::from_iter((0..1500).map(|_| log.text(1000))), vec![]);
        for wake in 0..6 {
            let call = |method| [format!(r#"{{"jsonrpc":"2.0","id":{wake},"method":"{method}"}}"#)];
            log.add(Source::Client, &call("session/load")).await;
            for some in history.chunks(37 + wake) {
                log.add(Source::Agent, some).await;
            }
            log.add(Source::Client, &call("session/prompt")).await;
            history.push(log.text(1000));
            log.compact().await;
            sizes.push(log.stored().await.1);
        }
        assert!(sizes[5] - sizes[0] < sizes[0] / 20, "{sizes:?}");
        log.assert_whole().await;
    }

    async fn a_commit_that_is_repeated_after_its_merging_changes_no_frame(it) {
        let mut log = Log::new(it);
        for _ in 0..2500 / 50 {
            let lines = Vec::from_iter((0..50).map(|_| log.text(400)));
            log.add(Source::Agent, &lines).await;
        }
        log.compact().await;
        for again in log.frames.chunks(50).step_by(3) {
            log.it.commit(again, Vec::new()).await.unwrap();
        }
        log.assert_whole().await;
        log.add(Source::Agent, &["more".into()]).await;
        log.compact().await;
        log.assert_whole().await;
    }

    async fn a_damaged_row_is_named_and_kept_and_the_rest_is_merged(it) {
        let mut log = Log::new(it);
        for _ in 0..5 {
            log.add(Source::Agent, &["a".into(), "b".into(), "c".into()]).await;
        }
        log.it.sql("UPDATE frames SET packed = substr(packed, 1, 9) WHERE last_seq = 9").await.unwrap();
        log.compact().await;
        let read = log.it.log(0).await;
        assert!(read[..6] == log.frames[..6] && read[9..] == log.frames[9..]);
        assert!(String::from_utf8_lossy(&read[6].body).contains("Frames 7 to 9 are damaged"));
        assert_eq!(log.stored().await.0, 3);
    }
}
