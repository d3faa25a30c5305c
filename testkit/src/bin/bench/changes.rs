//! A snapshot and the changes view in a large repository, beside what git itself takes there.

use std::process::Command;
use std::time::{Duration, Instant, SystemTime};

use atlas_protocol::Note;
use atlas_testkit::{Atlas, Repository, Store};
use serde_json::json;

use crate::now;
use crate::table::{Figure, percentile};

const FILES: usize = 50_000;
const EDITED: usize = 20;
const ROUNDS: usize = 15;

fn name(file: usize) -> String {
    format!("part{}/module{}/file{file}.rs", file % 25, file % 1000)
}

pub async fn in_a_large_repository(store: Store) -> Vec<Figure> {
    let atlas = Atlas::start(store).await;
    let repository = Repository::at(atlas.path("project/repo"));
    // Git reads every file that is as new as the index, which no repository in use has many of.
    let earlier = SystemTime::now() - Duration::from_secs(60);
    for file in 0..FILES {
        repository.write(name(file), format!("fn item_{file}() {{}}\n").repeat(20));
        let written = std::fs::File::open(repository.0.join(name(file)));
        written.and_then(|file| file.set_modified(earlier)).expect("a file");
    }
    repository.sh("git add -A; git -c gc.auto=0 commit -qm first; git repack -qad");
    let conversation = repository.conversation(&atlas).await;
    conversation.complete("say awake").await;

    let [mut git, mut prompt, mut turn, mut view] = <[Vec<Duration>; 4]>::default();
    for round in 0..ROUNDS {
        (0..EDITED).for_each(|file| repository.write(name(file * 997), format!("// {round}\n")));
        repository.write(format!("new{round}.rs"), "fn new() {}\n");
        let start = Instant::now();
        for verb in ["status", "diff"] {
            let run = Command::new("git").arg(verb).current_dir(&repository.0).output();
            assert!(run.expect("git").status.success());
        }
        git.push(start.elapsed());

        let sent = now();
        conversation.complete("say done").await;
        prompt.push(atlas.received().last().expect("the prompt").at - sent);
        let frames = conversation.frames().await;
        let answered =
            frames.iter().rfind(|frame| frame.json()["result"]["stopReason"].is_string());
        let ended = frames.iter().rfind(|frame| matches!(frame.note(), Some(Note::TurnEnded(_))));
        turn.push(ended.expect("an end").time - answered.expect("an answer").time);

        let start = Instant::now();
        let html = conversation.drawn(json!({"files": {"uncommitted": false, "most": 300}})).await;
        view.push(start.elapsed());
        assert_eq!(html.matches("data-file=").count(), EDITED + round + 1);
    }
    let git = percentile(&mut git, 50);
    let mut figures = vec![Figure::time("git status plus git diff, 50,000 files", git)];
    for (what, times) in [
        ("a prompt to the agent, with its snapshot", &mut prompt),
        ("an instant turn's end, with both snapshots", &mut turn),
        ("the changes view", &mut view),
    ] {
        let against = format!("{what}, against those");
        figures.push(Figure::ratio(&against, percentile(times, 50), git).at_most(1.5));
    }
    figures
}
