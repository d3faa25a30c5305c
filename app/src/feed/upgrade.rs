//! Notices that the server was upgraded, and reloads the page.
//!
//! A page follows only the feed of its own build. While two builds stand behind one address it
//! soon finds its own again, so it leaves only when several tries in a row have not.

use leptos::prelude::*;

use super::transport::Ended;
use crate::{browser, widgets::confirm};

const TRIES: u32 = 6;
/// The least time between a tab's reloads away from one build.
const RELOAD_MILLIS: i64 = 600_000;

pub(super) struct VersionCheck {
    pub build: String,
    mismatches: u32,
    asked: bool,
}

impl VersionCheck {
    pub fn of_page() -> Self {
        let build = browser::find("meta[name=build]").and_then(|it| it.get_attribute("content"));
        Self { build: build.unwrap_or_default(), mismatches: 0, asked: false }
    }

    pub fn matched(&mut self) {
        self.mismatches = 0;
    }

    pub fn mismatched(&mut self) -> Ended {
        self.mismatches += 1;
        Ended::VersionMismatch
    }

    pub fn is_gone(&self) -> bool {
        self.mismatches >= TRIES
    }

    /// Reloads, and says so. Where that has not helped before, it leaves the next try to a person.
    pub fn reload(&mut self) -> bool {
        if browser::reload_at_most_every(RELOAD_MILLIS, &self.build) {
            return true;
        }
        if !std::mem::replace(&mut self.asked, true) {
            let text = "This page does not match the server's version, so it shows nothing new.";
            let reload = async || {
                browser::report(location().reload());
                Ok(())
            };
            confirm("Atlas was updated", text, "Reload", reload);
        }
        false
    }
}
