//! The changes pane, its diffs and its dialogs. A control names its [`ChangesAction`] in `data-do`.

pub mod dialogs;
pub mod diff;
mod pane;
mod rows;

use atlas_protocol::{ChangesAction, Html, html};
pub use pane::{pane, unavailable};

/// The most files in any list.
pub const MOST_FILES: usize = 20_000;

fn button(class: &str, action: ChangesAction, label: &str) -> Html {
    html! { button type="button" class=(class) data-do=(action.name()) { (label) } }
}

/// Groups a long list's rows, so that a browser lays out only the groups near the screen. Its
/// estimate of the others' height assumes that many rows, so the last few stand alone.
fn in_hundreds(rows: &[Html]) -> Html {
    let (hundreds, rest) = rows.as_chunks::<100>();
    html! {
        @for hundred in hundreds { div class="hundred" { @for row in hundred { (row) } } }
        @for row in rest { (row) }
    }
}
