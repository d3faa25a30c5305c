//! Commands that the server finds as one types.

use std::{rc::Rc, time::Duration};

use leptos::{prelude::*, task::spawn_local};

use super::{Lines, Listing, lines::SEARCHING};
use crate::{api::ApiError, browser, widgets::Command};

const AGAIN: Duration = Duration::from_millis(400);

#[derive(Clone, Default)]
pub struct Matches {
    pub commands: Vec<Command>,
    /// Why there are none, or why there may be more.
    pub remark: String,
    /// Whether the server is still looking, and so is to be asked again.
    pub is_partial: bool,
}

/// Asks about one query at a time, and then about whatever has been typed meanwhile. The last
/// answer stays until the next has come, but does not count as current.
pub fn remote(
    query: RwSignal<String>,
    fetch: impl AsyncFn(String) -> Result<Matches, ApiError> + 'static,
) -> Listing {
    let fetch = Rc::new(fetch);
    let found = RwSignal::new((None::<String>, Matches::default()));
    let (answered, busy) = (RwSignal::new(None), StoredValue::new(false));
    Effect::new(move || {
        let text = query.get();
        if answered.read().as_ref() == Some(&text)
            || std::mem::replace(&mut *busy.write_value(), true)
        {
            return;
        }
        let fetch = fetch.clone();
        spawn_local(async move {
            let failed =
                |error: ApiError| Matches { remark: error.0.message, ..Matches::default() };
            let answer = fetch(text.clone()).await.unwrap_or_else(failed);
            let is_partial = answer.is_partial;
            found.try_set((Some(text.clone()), answer));
            if is_partial {
                browser::sleep(AGAIN).await;
            }
            busy.try_set_value(false);
            answered.try_set((!is_partial).then_some(text));
        });
    });
    Signal::derive(move || {
        let (asked, Matches { commands, remark, is_partial }) = found.get();
        match asked.as_ref() == Some(&*query.read()) {
            true => Lines { current: commands.len(), commands, remark, is_partial },
            false => Lines { current: 0, commands, remark: SEARCHING.into(), is_partial: true },
        }
    })
}
