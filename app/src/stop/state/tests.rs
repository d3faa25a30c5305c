//! Each race between a Stop, its reply and the feed.

use atlas_protocol::{
    StopOutcome::{Aborted, NotFound, Unconfirmed},
    TurnState::{self, Completed, Failed, Running},
};

use super::*;
use crate::examples::*;

/// A page on conversation A.
struct Scene {
    stops: Stops,
    status: Status,
}

impl Scene {
    fn pressed(status: Status, turn: TurnId) -> Self {
        let mut stops = Stops::default();
        assert!(stops.ask(A, turn, &status, false));
        Self { stops, status }
    }

    fn pressed_while_running() -> Self {
        Self::pressed(latest(FIRST, Running), FIRST)
    }

    fn feed(&mut self, status: Status) -> StopView {
        self.stops.observe(A, &status);
        self.status = status;
        self.stops.shown(A, &self.status, None)
    }

    fn reply(&mut self, turn: TurnId, outcome: StopOutcome, running: Option<TurnId>) -> StopView {
        self.stops.answer(turn, Some(Stopped { outcome, running }));
        self.feed(self.status.clone())
    }
}

const NOTHING: StopView = StopView { target: None, stopping: false, notice: None };
const STOPPED: StopView = StopView { notice: Some(Notice::Stopped), ..NOTHING };

fn button(turn: TurnId) -> StopView {
    StopView { target: Some(turn), ..NOTHING }
}

fn stopping(turn: TurnId) -> StopView {
    StopView { stopping: true, ..button(turn) }
}

fn warning(turn: TurnId) -> StopView {
    StopView { notice: Some(Notice::MayStillRun), ..stopping(turn) }
}

#[test]
fn the_button_names_the_turn_that_runs_or_is_about_to() {
    let shown = |status: Status, sent| Stops::default().shown(A, &status, sent);
    let queued = Status { queue: waiting(SECOND), ..latest(FIRST, Failed) };
    assert_eq!(shown(latest(FIRST, Completed), None), NOTHING);
    assert_eq!(shown(latest(FIRST, Completed), Some(SECOND)), button(SECOND));
    assert_eq!(shown(latest(FIRST, Running), Some(SECOND)), button(FIRST));
    assert_eq!(shown(queued.clone(), Some(THIRD)), button(SECOND));
    assert_eq!(shown(Status { paused: true, ..queued }, None), NOTHING);
    assert_eq!(shown(Status { stopping: true, ..latest(FIRST, Running) }, None), stopping(FIRST));
}

#[test]
fn a_press_shows_at_once_and_only_in_its_own_conversation() {
    let mut scene = Scene::pressed_while_running();
    assert_eq!(scene.stops.shown(A, &scene.status, None), stopping(FIRST));
    assert!(!scene.stops.ask(A, FIRST, &scene.status, false));
    scene.stops.answer(FIRST, None);
    scene.stops.observe(B, &latest(SECOND, Running));
    assert_eq!(scene.stops.shown(B, &latest(SECOND, Running), None), button(SECOND));
    assert_eq!(scene.stops.shown(A, &scene.status, None), warning(FIRST));
}

#[test]
fn aborted_is_said_until_the_transcript_says_it() {
    let mut scene = Scene::pressed_while_running();
    assert_eq!(scene.reply(FIRST, Aborted, None), STOPPED);
    assert_eq!(scene.feed(latest(FIRST, TurnState::Stopped)), NOTHING);
}

#[test]
fn a_prompt_stopped_before_it_started_is_said_to_be_stopped() {
    let mut scene = Scene::pressed(latest(FIRST, Completed), SECOND);
    assert_eq!(scene.feed(latest(FIRST, Completed)), stopping(SECOND));
    assert_eq!(scene.reply(SECOND, Aborted, None), STOPPED);
    assert_eq!(scene.feed(latest(THIRD, Completed)), NOTHING);
}

#[test]
fn not_found_is_silent() {
    let mut scene = Scene::pressed_while_running();
    assert_eq!(scene.reply(FIRST, NotFound, None).notice, None);
    assert!(!scene.stops.is_pending(FIRST));
}

#[test]
fn unconfirmed_warns_and_keeps_trying_until_the_turn_ends_in_any_way() {
    for end in [latest(FIRST, Completed), latest(SECOND, Completed)] {
        let mut scene = Scene::pressed_while_running();
        assert_eq!(scene.reply(FIRST, Unconfirmed, Some(FIRST)), warning(FIRST));
        assert!(scene.stops.is_pending(FIRST));
        assert_eq!(scene.feed(end), NOTHING);
        assert!(!scene.stops.is_pending(FIRST));
    }
}

#[test]
fn an_unseen_turn_is_not_taken_for_ended_when_another_starts() {
    let mut scene = Scene::pressed(fresh(), SECOND);
    scene.reply(SECOND, Unconfirmed, None);
    assert_eq!(scene.feed(latest(FIRST, Completed)), warning(SECOND));
    assert_eq!(scene.feed(Status { withdrawn: waiting(SECOND), ..fresh() }), NOTHING);
}

#[test]
fn a_late_reply_never_touches_the_next_turn() {
    for outcome in [Aborted, NotFound, Unconfirmed] {
        for running in [None, Some(SECOND)] {
            let mut scene = Scene::pressed_while_running();
            scene.feed(latest(FIRST, TurnState::Stopped));
            scene.stops.move_on(A);
            assert_eq!(scene.feed(latest(SECOND, Running)), button(SECOND));
            assert_eq!(scene.reply(FIRST, outcome, running), button(SECOND));
        }
    }
}

#[test]
fn a_stale_stop_says_that_a_newer_turn_runs_and_keeps_the_button() {
    let newer = StopView { notice: Some(Notice::NewerTurnRuns), ..button(SECOND) };
    for outcome in [Aborted, NotFound] {
        let mut scene = Scene::pressed_while_running();
        assert_eq!(scene.reply(FIRST, outcome, Some(SECOND)), newer);
        assert_eq!(scene.feed(latest(SECOND, Running)), newer);
        assert_eq!(scene.feed(latest(SECOND, Completed)), NOTHING);
    }
}

#[test]
fn the_turn_in_front_of_a_recalled_prompt_is_not_a_newer_one() {
    let mut scene = Scene::pressed(latest(FIRST, Running), SECOND);
    assert_eq!(scene.reply(SECOND, Aborted, Some(FIRST)), button(FIRST));
}
