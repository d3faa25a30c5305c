//! The browser's history, in which an open sheet and each file in it are steps that Back takes back.
//!
//! An entry's state is its depth: the number of such steps since the page was last uncovered.

use std::cell::RefCell;

use leptos::prelude::window;

use crate::browser;

/// The greatest depth. Browsers keep only 50 entries, and the way back must not lead past those.
const DEEPEST: i32 = 20;

/// How an address enters the history.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    /// As a new place.
    Push,
    /// As a step into a sheet, or further into it.
    Deeper,
    /// As the present step's new address.
    Replace,
    /// As a new place, instead of the sheet in which it was chosen.
    ReplaceSheet,
    /// Instead of all steps into a sheet and the place before them, so that Back does not reopen it.
    Close,
}

thread_local! {
    /// What is to be recorded once the browser has gone back for a [`Step::Close`], while it does.
    static WAITING: RefCell<Option<Vec<(String, Step)>>> = const { RefCell::new(None) };
}

pub fn depth() -> i32 {
    let state = window().history().and_then(|history| history.state());
    state.ok().and_then(|state| state.as_f64()).unwrap_or_default() as i32
}

pub fn record(address: &str, step: Step) {
    let hold = |waiting: &mut Vec<_>| waiting.push((address.to_owned(), step));
    if WAITING.with_borrow_mut(|waiting| waiting.as_mut().map(hold)).is_some() {
        return;
    }
    let Some(history) = browser::report(window().history()) else { return };
    let before = depth();
    let (is_new, after) = match step {
        Step::Push => (true, 0),
        Step::Deeper if before < DEEPEST => (true, before + 1),
        Step::Deeper | Step::Replace => (false, before),
        Step::ReplaceSheet | Step::Close => (false, 0),
    };
    browser::report(match is_new {
        true => history.push_state_with_url(&after.into(), "", Some(address)),
        false => history.replace_state_with_url(&after.into(), "", Some(address)),
    });
    if step == Step::Close && before > 0 {
        let going = browser::report(history.go_with_delta(-before));
        WAITING.set(going.map(|()| vec![(address.to_owned(), Step::Replace)]));
    }
}

/// Takes in a move through the history, and says whether it was this page's own.
pub fn finish_close() -> bool {
    let Some(waiting) = WAITING.take() else { return false };
    waiting.iter().for_each(|(address, step)| record(address, *step));
    true
}
