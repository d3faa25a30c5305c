//! A command that prints a test run's log for some seconds, under a real agent.

use std::fs;

use atlas_protocol::TurnState;

use crate::Conversation;

const LINE_BYTES: usize = 80;
/// The pauses of 10 ms that are spread over the output.
const PAUSES: usize = 1000;
const WORDS: &str = "store frame turn host keeper spool lease index search render patch entry cursor \
    commit queue prompt session agent request answer permission snapshot branch merge config token \
    login device socket stream buffer parse reads writes keeps refuses opens closes after before \
    without twice empty large missing stale first last every";

fn test_log(lines: usize) -> String {
    let (mut rng, words) = (fastrand::Rng::with_seed(1), Vec::from_iter(WORDS.split(' ')));
    let line = |number: usize| {
        let name: Vec<_> = (0..14).map(|_| words[rng.usize(..words.len())]).collect();
        let time = number as f64 / 100.0 + rng.f64() / 100.0;
        let start = format!("{time:07.3} test {}::{}", name[..2].join("::"), name[2..].join("_"));
        let verdict = if rng.usize(..50) == 0 { "FAILED" } else { "ok" };
        let end = format!(" ... {verdict} ({} ms)\n", rng.usize(..2000));
        format!("{}{end}", &start[..LINE_BYTES - end.len()])
    };
    (0..lines).map(line).collect()
}

impl Conversation {
    /// Has the agent run a command that prints this much, and waits for the turn's end.
    pub async fn print_noisily(&self, bytes: usize) {
        let lines = bytes / LINE_BYTES;
        let script = format!(
            r#"while IFS= read -r line; do
                 echo "$line"; [ $(( (n += 1) % {} )) -ne 0 ] || sleep 0.01
               done <noise.txt"#,
            lines.div_ceil(PAUSES)
        );
        let log = test_log(lines);
        fs::write(self.folder.join("noise.txt"), &log).expect("the text");
        fs::write(self.folder.join("noisy.sh"), script).expect("the script");
        let turn = self.prompt("RUN sh noisy.sh THEN finished").await;
        let request = self.permission().await;
        let allow = request.options.iter().find(|option| option.kind == "allow_once");
        assert!(self.answer(request.id, &allow.expect("a way to allow it").id).await);
        self.ends(turn, TurnState::Completed).await;
        let last = log.lines().last().expect("a line");
        assert!(self.get("frames").await.contains(last), "the command did not print all of it");
    }
}
