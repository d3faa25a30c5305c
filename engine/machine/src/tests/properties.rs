//! Random histories, in each of which the promises about turns have to hold.

use std::collections::HashSet;

use atlas_keeper::wire::SweepScope;
use atlas_protocol::PermissionId;

use super::*;

#[derive(Default)]
struct World {
    turns: Vec<TurnId>,
    stopped: HashSet<TurnId>,
    /// The turn whose prompt the agent has had, and whose processes have not been killed since.
    at_work: Option<TurnId>,
    seen: usize,
    asked: Vec<PermissionId>,
    endings: Vec<TurnState>,
}

impl World {
    fn observe(&mut self, rig: &Rig) {
        for line in &rig.received[std::mem::replace(&mut self.seen, rig.received.len())..] {
            if line["method"] == "session/prompt" {
                self.at_work = line["params"]["prompt"][0]["text"].as_str().unwrap().parse().ok();
            } else if line["method"] == "session/cancel" {
                assert!(
                    self.at_work.is_some_and(|turn| self.stopped.contains(&turn)),
                    "a stray cancel"
                );
            }
        }
        if let Some((turn, _)) = rig.machine.ceased {
            assert!(self.stopped.contains(&turn), "a turn that nobody stopped was stopped");
            assert_ne!(self.at_work, Some(turn), "a turn was called ceased while it worked");
        }
    }

    /// The keeper and the store do what they were last asked.
    fn comply(&mut self, rig: &mut Rig) {
        rig.commit();
        self.observe(rig);
        for command in std::mem::take(&mut rig.commands) {
            match command {
                Command::Sweep(SweepScope::Turn) => {
                    self.at_work.take_if(|turn| Some(*turn) == rig.machine.turn());
                    rig.machine.turn_swept(Swept::default());
                }
                Command::End { .. } => self.exit(rig, Cause::Asked),
                Command::Survey => rig.machine.background_listed(Vec::new()),
                _ => {}
            }
        }
        if let Some((turn, _)) = rig.machine.ending() {
            let state = rig.end().state;
            assert_eq!(state == TurnState::Stopped, self.stopped.contains(&turn));
            self.endings.push(state);
        }
        if rig.machine.awaits_run() {
            rig.machine.launched(RunId(Uuid::new_v4()));
        }
    }

    fn exit(&mut self, rig: &mut Rig, cause: Cause) {
        rig.commit();
        self.observe(rig);
        self.at_work = None;
        rig.exit(cause);
        rig.commands.clear();
    }
}

fn history(seed: u64) -> Vec<TurnState> {
    let (mut random, mut rig, mut world) =
        (fastrand::Rng::with_seed(seed), Rig::new(), World::default());
    for _ in 0..150 {
        match random.u8(..20) {
            0..3 if rig.machine.turn().is_none() && !rig.machine.is_leaving() => {
                world.turns.push(rig.claim())
            }
            3..5 if !world.turns.is_empty() => {
                let turn = world.turns
                    [random.usize(world.turns.len().saturating_sub(2)..world.turns.len())];
                world.stopped.extend(rig.machine.turn().filter(|running| *running == turn));
                rig.machine.stop(turn);
                rig.command();
            }
            5..10
                if let Some(request) = rig
                    .received
                    .iter()
                    .rfind(|line| line["method"].is_string() && line["id"].is_u64()) =>
            {
                let capabilities = json!({"loadSession": true});
                let result = json!({"protocolVersion": 1, "agentCapabilities": capabilities, "sessionId": "s"});
                let line = json!({"id": request["id"], "result": result});
                // An agent that has exited answers nothing.
                if rig.machine.run().is_some() && rig.machine.effects.writes.is_empty() {
                    rig.say(line);
                }
            }
            10 if rig.machine.run().is_some() => {
                world.asked.push(PermissionId(rig.machine.effects.last_seq.next()));
                rig.ask(json!(format!("request {}", world.asked.len())));
            }
            11 if let Some(&id) = random.choice(&world.asked) => {
                rig.machine.answer(id, Some("yes".into()))
            }
            12 => rig.wait(Duration::from_secs(random.choice([1, 1, 6, 1000, 20_000]).unwrap())),
            13 => rig.restart(),
            14 if random.u8(..4) == 0 => world.exit(&mut rig, Cause::Exited(1)),
            15 => rig.machine.retire(),
            _ => world.comply(&mut rig),
        }
        world.observe(&rig);
        // A request outside a turn has begun one.
        if let Some(turn) = rig.machine.turn().filter(|turn| !world.turns.contains(turn)) {
            world.turns.push(turn);
        }
    }
    // With the agent silent from here on, everything settles.
    for _ in 0..6 {
        world.comply(&mut rig);
        rig.commit();
        let silence = rig.machine.due().map(|due| due.saturating_duration_since(rig.now));
        rig.wait(silence.unwrap_or_default().max(MINUTE * 300));
        rig.wait(MINUTE);
    }
    assert_eq!((rig.machine.turn(), rig.machine.run()), (None, None));
    assert_eq!(world.endings.len(), world.turns.len());
    let prompts = rig.sent("session/prompt").into_iter().map(|line| &line["params"]["prompt"]);
    let answers =
        rig.received.iter().filter(|line| line["method"].is_null()).map(|line| &line["id"]);
    let mut once = HashSet::new();
    prompts
        .chain(answers)
        .for_each(|value| assert!(once.insert(value.to_string()), "{value} went twice"));
    world.endings
}

#[test]
fn in_any_history_prompts_and_answers_go_once_stops_are_true_and_everything_settles() {
    let run =
        |seed| std::panic::catch_unwind(|| history(seed)).unwrap_or_else(|_| panic!("seed {seed}"));
    let endings: Vec<_> = (0..400).flat_map(run).collect();
    for state in [TurnState::Completed, TurnState::Stopped, TurnState::Failed, TurnState::Stalled] {
        assert!(endings.contains(&state), "no history had a turn end {state:?}");
    }
}
