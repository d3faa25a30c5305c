//! Random histories with an agent of version 2, which begins work, has a subagent and is steered.

use std::collections::HashSet;

use atlas_keeper::wire::SweepScope;

use super::*;

#[derive(Default)]
struct World {
    /// How many of Atlas's lines the agent has read.
    read: usize,
    is_working: bool,
    has_subagent: bool,
    prompted: HashSet<TurnId>,
    /// The states in which turns ended, each with whether it had a prompt.
    endings: Vec<(TurnState, bool)>,
}

impl World {
    /// Whether the supervisor takes in the agent's lines now.
    fn can_speak(rig: &Rig) -> bool {
        rig.machine.run().is_some() && rig.machine.ending().is_none() && !rig.machine.is_leaving()
    }

    fn set_working(&mut self, rig: &mut Rig, is_working: bool, reason: &str) {
        match (std::mem::replace(&mut self.is_working, is_working), is_working) {
            (false, true) => rig.running(),
            (true, false) => rig.idle(reason),
            _ => {}
        }
    }

    fn set_subagent(&mut self, rig: &mut Rig, is_working: bool) {
        if std::mem::replace(&mut self.has_subagent, is_working) != is_working {
            rig.subagent(if is_working { "running" } else { "idle" });
        }
    }

    /// The agent acts on its next line.
    fn read_line(&mut self, rig: &mut Rig) {
        let Some(line) = rig.received.get(self.read).cloned() else { return };
        self.read += 1;
        match line["method"].as_str().unwrap() {
            "initialize" => rig.say(json!({"id": line["id"], "result": hello_v2()})),
            "session/cancel" if line["params"]["sessionId"] == "child" => {
                self.set_subagent(rig, false)
            }
            "session/cancel" => self.set_working(rig, false, "cancelled"),
            method => {
                rig.say(json!({"id": line["id"], "result": {"sessionId": "s", "messageId": "m"}}));
                if method == "session/prompt" {
                    self.set_working(rig, true, "");
                }
            }
        }
    }

    /// The keeper and the store do what they were last asked.
    fn comply(&mut self, rig: &mut Rig) {
        rig.commit();
        for command in std::mem::take(&mut rig.commands) {
            match command {
                Command::Sweep(SweepScope::Turn) => rig.machine.turn_swept(Swept::default()),
                Command::End { .. } => {
                    (self.is_working, self.has_subagent, self.read) =
                        (false, false, rig.received.len());
                    rig.exit(Cause::Asked);
                }
                Command::Survey => rig.machine.background_listed(Vec::new()),
                _ => {}
            }
        }
        if let Some((turn, _)) = rig.machine.ending() {
            let was_stopped = rig.machine.is_stopping();
            let state = rig.end().state;
            assert_eq!(state == TurnState::Stopped, was_stopped);
            self.endings.push((state, self.prompted.contains(&turn)));
        }
        if rig.machine.awaits_run() {
            rig.machine.launched(RunId(Uuid::new_v4()));
        }
    }
}

fn history(seed: u64) -> (Vec<(TurnState, bool)>, usize) {
    let mut random = fastrand::Rng::with_seed(seed);
    let (mut rig, mut world) = (Rig::new(), World::default());
    rig.machine.setup.agent.preset = Preset::named(if random.bool() { "claude" } else { "codex" });
    for _ in 0..300 {
        let is_ready = World::can_speak(&rig) && rig.machine.ready_run().is_some();
        let was_swept = rig.was_swept();
        let choice = random.u8(..24);
        match choice {
            0..2 if rig.machine.turn().is_none() && !rig.machine.is_leaving() => {
                world.prompted.insert(rig.claim());
            }
            2 if let Some(turn) = rig.machine.turn() => rig.machine.stop(turn),
            3 if let Some(turn) = rig.machine.turn() => {
                let id = TurnId(Uuid::new_v4());
                rig.machine.steer(turn, id, ready(id));
            }
            4..11 if World::can_speak(&rig) => world.read_line(&mut rig),
            11 if is_ready => world.set_working(&mut rig, true, ""),
            12..15 if is_ready => {
                world.set_working(&mut rig, false, random.choice(["end_turn", "error"]).unwrap())
            }
            15 if is_ready => world.set_subagent(&mut rig, world.is_working && random.bool()),
            16 => rig.wait(SECOND * random.choice([1, 1, 3, 6, 20_000]).unwrap()),
            17 if !was_swept => rig.restart(),
            _ => world.comply(&mut rig),
        }
        rig.command();
        let works = world.is_working || world.has_subagent;
        if works && !rig.machine.is_leaving() {
            assert!(rig.machine.turn().is_some(), "work outside a turn");
            assert!(
                was_swept || choice == 17 || !rig.was_swept(),
                "a sweep while the agent worked"
            );
        }
    }
    // With the agent silent from here on, everything settles.
    for _ in 0..8 {
        world.comply(&mut rig);
        rig.wait(MINUTE * 300);
    }
    assert_eq!((rig.machine.turn(), rig.machine.run()), (None, None));
    let prompts =
        rig.sent("session/prompt").into_iter().map(|it| it["params"]["prompt"].to_string());
    assert_eq!(
        prompts.clone().count(),
        HashSet::<String>::from_iter(prompts).len(),
        "a prompt went twice"
    );
    (world.endings, rig.notes.iter().filter(|note| matches!(note, Note::Steered { .. })).count())
}

#[test]
fn in_any_history_all_work_is_a_turn_prompts_go_once_and_everything_settles() {
    let run =
        |seed| std::panic::catch_unwind(|| history(seed)).unwrap_or_else(|_| panic!("seed {seed}"));
    let (endings, steered): (Vec<_>, Vec<_>) = (0..300).map(run).unzip();
    let endings = endings.concat();
    assert!(steered.iter().sum::<usize>() > 100);
    for state in [TurnState::Completed, TurnState::Stopped, TurnState::Failed, TurnState::Stalled] {
        for had_prompt in [false, true] {
            assert!(endings.contains(&(state, had_prompt)), "no {state:?} with {had_prompt}");
        }
    }
}
