//! Whichever instance a viewer asks, and whenever, it gets the same page.

use atlas_protocol::{Note, Seq, Source, TurnState};
use atlas_transcript::{Checkpoint, Transcript};
use fastrand::Rng;
use serde_json::json;

use crate::{
    documents::{chunks, noise, ordinary},
    dom::Dom,
    log::{Log, blocks, content, page_of, transcript},
};

fn conversation(rng: &mut Rng) -> Log {
    let mut log = Log::default();
    for _ in 0..70 {
        let (call, request) = (rng.usize(..3).to_string(), json!(rng.usize(..2)));
        let status = ["pending", "in_progress", "completed", "failed"][rng.usize(..4)];
        let output = "é <\x1b[32mline\x1b[m\n".repeat(rng.usize(..5));
        if rng.bool() {
            version_2_step(rng, &mut log, &call, &output);
            continue;
        }
        match rng.usize(..18) {
            0 => log.start("Go"),
            1 => log.end(if rng.bool() { TurnState::Completed } else { TurnState::Stopped }),
            2 => log.announce(&call, json!({"title": status, "status": status})),
            3..=5 => log.amend(&call, json!({"status": status, "content": content(&[&output])})),
            6 => log.ask(request, json!({"toolCallId": call})),
            7 => log.choose(request, "yes"),
            8 => log.notice(status, &call, rng.bool()),
            9 => log.update("plan", json!({"entries": [{"content": call, "status": status}]})),
            10 => log.restart(),
            11 => log.think("Hm. "),
            12 => log.print(&output.repeat(rng.usize(..200))).wait(700),
            13 => log.amend(&call, json!({"content": [{"type": "terminal", "terminalId": "t"}]})),
            _ => {
                let text = if rng.usize(..4) == 0 { noise(rng) } else { ordinary(rng) };
                let text = &text[..text.floor_char_boundary(600)];
                chunks(rng, text).into_iter().fold(&mut log, |log, chunk| log.say(chunk))
            }
        };
    }
    log.end(TurnState::Completed);
    log
}

fn version_2_step(rng: &mut Rng, log: &mut Log, id: &str, output: &str) {
    let (session, child) = (["s", "a", "b"][rng.usize(..3)], ["a", "b"][rng.usize(..2)]);
    match rng.usize(..17) {
        0 => log.subagent(child, Some(id), rng.bool().then_some("end_turn")),
        1 => crate::subagents::assign(log, child, id),
        2 | 3 => log.say_in(session, id, "**Some** words. "),
        4 | 5 => log.run(session, id, "make"),
        6 => log.output(session, id, &output.as_bytes()[rng.usize(..=output.len())..]),
        7 => log.snapshot(id, output),
        8 => log.exit(session, id, rng.i64(0..2)),
        9 => log.update_in(
            session,
            "agent_message",
            json!({"messageId": id, "content": blocks(output)}),
        ),
        10 => log.steer(id).update("user_message", json!({"messageId": id, "content": blocks(id)})),
        11 => log.request(Source::Client, 9, "session/prompt", json!({"sessionId": "s"})),
        12 => crate::failures::report(log, "active", Some(rng.u8(..3))),
        13 => log.cancel().say("High demand.").fail("High demand."),
        14 => log.amend("inner", json!({"_meta": {"claudeCode": {"parentToolUseId": id}}})),
        _ => {
            let background = json!([{"type": "terminal", "terminalId": id}]);
            log.update("state_update", json!({"state": "running", "background": background}));
            log.request(Source::Agent, rng.u64(..2), "elicitation/create", crate::forms::form());
            let request = Seq(log.0.len() as u64);
            if rng.usize(..4) == 0 {
                log.end(TurnState::Completed).note(Note::StillAsking { request })
            } else {
                log
            }
        }
    };
}

fn fold_to(transcript: &mut Transcript, log: &Log, seq: usize) {
    log.0[transcript.seq().0 as usize..seq].iter().for_each(|frame| transcript.fold(frame));
}

#[test]
fn patches_from_any_instance_at_any_pace_give_the_page_of_a_newcomer() {
    for seed in 0..30 {
        let rng = &mut Rng::with_seed(seed);
        let log = conversation(rng);
        let [mut newcomer, mut instances @ ..] =
            [(); 3].map(|()| transcript(&Checkpoint::default()));
        let mut viewers = vec![(Seq(0), Dom::default()); 3];
        let mut seq = 0;
        while seq < log.0.len() {
            seq = log.0.len().min(seq + rng.usize(1..8));
            let (instance, (cursor, dom)) =
                (&mut instances[rng.usize(..2)], &mut viewers[rng.usize(..3)]);
            fold_to(instance, &log, seq);
            let patches = instance.patches_since(*cursor);
            for _ in 0..rng.usize(1..3) {
                dom.apply(&patches);
            }
            *cursor = instance.seq();
            fold_to(&mut newcomer, &log, seq);
            assert_eq!(*dom, page_of(&mut newcomer), "seed {seed}, frame {seq}");
            assert_eq!(instance.patches_since(*cursor), []);
        }
    }
}

#[test]
fn a_viewer_that_returns_from_any_frame_gets_the_whole_page() {
    for seed in 200..204 {
        let log = conversation(&mut Rng::with_seed(seed));
        let (mut other, mut first) = (log.folded(), transcript(&Checkpoint::default()));
        let (whole, mut seen) = (page_of(&mut log.folded()), Dom::default());
        for frame in &log.0 {
            let cursor = first.seq();
            first.fold(frame);
            seen.apply(&first.patches_since(cursor));
            let mut returned = seen.clone();
            returned.apply(&other.patches_since(frame.seq));
            assert_eq!(returned, whole, "seed {seed}, frame {}", frame.seq);
        }
    }
}

#[test]
fn settled_entries_and_a_fold_from_their_checkpoint_give_the_whole_page() {
    for seed in 100..120 {
        let rng = &mut Rng::with_seed(seed);
        let log = conversation(rng);
        let whole = page_of(&mut log.folded());
        let (mut live, mut stored) = (transcript(&Checkpoint::default()), Vec::new());
        for frame in &log.0 {
            live.fold(frame);
            let may_take = frame.seq.0 == log.0.len() as u64 || rng.usize(..8) == 0;
            let Some(settled) = may_take.then(|| live.take_final()).flatten() else { continue };
            let checkpoint = settled.checkpoint;
            for (entry, changed) in settled.entries {
                assert!(entry.id <= changed && changed <= checkpoint.seq);
                stored.push(entry);
            }
            live.forget(checkpoint.seq);
            assert_eq!(live.base(), checkpoint.seq);
            assert!(page_of(&mut live).0.keys().all(|id| *id > checkpoint.seq));

            let (mut resumed, mut dom) = (transcript(&checkpoint), Dom::of(stored.clone()));
            fold_to(&mut resumed, &log, log.0.len());
            dom.apply(&resumed.patches_since(checkpoint.seq));
            assert_eq!(dom, whole, "seed {seed}, checkpoint {}", checkpoint.seq);
        }
        assert_eq!(stored.len(), whole.0.len());
    }
}

#[test]
fn entries_fetched_for_a_cursor_fit_the_patches_since_it() {
    for seed in 300..310 {
        let rng = &mut Rng::with_seed(seed);
        let log = conversation(rng);
        let [mut feed, mut ahead] = [(); 2].map(|()| transcript(&Checkpoint::default()));
        for cursor in (0..log.0.len() - 6).step_by(17) {
            fold_to(&mut ahead, &log, cursor + 3);
            fold_to(&mut feed, &log, cursor + 6);
            let cursor = Seq(cursor as u64);
            let mut dom = Dom::of(ahead.entries_before(cursor.next(), usize::MAX, cursor));
            dom.apply(&feed.patches_since(cursor));
            assert_eq!(dom, page_of(&mut feed), "seed {seed}, frame {cursor}");
        }
    }
}

#[test]
fn a_screenful_is_the_last_entries_before_a_point_and_may_be_read_on_any_thread() {
    let mut transcript = Log::default().start("1").say("2").start("3").say("4").folded();
    let entries =
        std::thread::spawn(move || transcript.entries_before(Seq(4), 2, Seq(4))).join().unwrap();
    assert_eq!(entries.iter().map(|entry| entry.id).collect::<Vec<_>>(), [Seq(2), Seq(3)]);
}
