//! The icons.

use leptos::prelude::*;

/// The outline of an icon on a 24 by 24 grid.
#[derive(Clone, Copy)]
pub struct Icon(pub &'static str);

impl Icon {
    pub const ARCHIVE: Self = Self("M3 5h18v4H3zM5 9v10h14V9M10 13h4");
    pub const CLIP: Self = Self(
        "M20 11.5l-8 8a5 5 0 0 1-7-7l8.5-8.5a3.3 3.3 0 0 1 4.7 4.7l-8.4 8.4a1.7 1.7 0 0 1-2.4-2.4L15 7",
    );
    pub const CLOSE: Self = Self("M6 6l12 12M18 6 6 18");
    pub const DEVICES: Self = Self("M18 6V5H4v11h7M2 19h9M15 10h6v10h-6z");
    pub const DOWN: Self = Self("M12 5v14M6 13l6 6 6-6");
    pub const DOWNLOAD: Self = Self("M12 4v11M7 10l5 5 5-5M5 20h14");
    pub const EDIT: Self = Self("M4 20l1-4.5L16.5 4 20 7.5 8.5 19zM14 6.5l3.5 3.5");
    pub const FILE: Self =
        Self("M14 3H7a2 2 0 0 0-2 2v14a2 2 0 0 0 2 2h10a2 2 0 0 0 2-2V8zM14 3v5h5");
    pub const FOLDER: Self =
        Self("M3 7a2 2 0 0 1 2-2h4l2 2.5h8a2 2 0 0 1 2 2V17a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2z");
    pub const LEFT_PANE: Self = Self(
        "M5 4.5h14a2 2 0 0 1 2 2v11a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2v-11a2 2 0 0 1 2-2zM9.5 4.5v15",
    );
    pub const MARK: Self = Self("M6.5 17.5 12 6l5.5 11.5L12 14z");
    pub const MORE: Self =
        Self("M5 11.4a.6.6 0 1 0 .01 0M12 11.4a.6.6 0 1 0 .01 0M19 11.4a.6.6 0 1 0 .01 0");
    pub const PLUS: Self = Self("M12 5v14M5 12h14");
    pub const RIGHT_PANE: Self = Self(
        "M5 4.5h14a2 2 0 0 1 2 2v11a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2v-11a2 2 0 0 1 2-2zM14.5 4.5v15",
    );
    pub const SEARCH: Self = Self("M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM16 16l4.5 4.5");
    pub const SLIDERS: Self = Self("M4 7h9M17 7h3M4 17h3M11 17h9M15 4.5v5M9 14.5v5");
    pub const STOP: Self = Self("M7 7h10v10H7z");
    pub const UP: Self = Self("M12 19V5M6 11l6-6 6 6");
    pub const WIDEN: Self = Self("M3 12h18M7 8l-4 4 4 4M17 8l4 4-4 4");

    pub fn view(self) -> impl IntoView {
        view! { <svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d=self.0 /></svg> }
    }
}
