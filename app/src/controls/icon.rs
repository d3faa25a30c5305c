//! The icons.

use leptos::prelude::*;

/// The outline of an icon on a 24 by 24 grid.
#[derive(Clone, Copy)]
pub struct Icon(pub &'static str);

impl Icon {
    pub const CHEVRON: Self = Self("M9 6l6 6-6 6");
    pub const CLOSE: Self = Self("M6 6l12 12M18 6 6 18");
    pub const DOWN: Self = Self("M12 5v14M6 13l6 6 6-6");
    pub const EDIT: Self = Self("M4 20l1-4.5L16.5 4 20 7.5 8.5 19zM14 6.5l3.5 3.5");
    pub const FOLDER: Self =
        Self("M3 7a2 2 0 0 1 2-2h4l2 2.5h8a2 2 0 0 1 2 2V17a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2z");
    pub const LOG_OUT: Self =
        Self("M10 4H6a2 2 0 0 0-2 2v12a2 2 0 0 0 2 2h4M16 8l4 4-4 4M20 12H10");
    pub const MARK: Self = Self("M6.5 17.5 12 6l5.5 11.5L12 14z");
    pub const MENU: Self = Self("M4 7h16M4 12h16M4 17h16");
    pub const PLUS: Self = Self("M12 5v14M5 12h14");
    pub const SEARCH: Self = Self("M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM16 16l4.5 4.5");
    pub const STOP: Self = Self("M7 7h10v10H7z");
    pub const UP: Self = Self("M12 19V5M6 11l6-6 6 6");

    pub fn view(self) -> impl IntoView {
        view! { <svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d=self.0 /></svg> }
    }
}
