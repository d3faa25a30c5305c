//! The icons, as inline SVG.

pub use atlas_protocol::Icon;
use leptos::prelude::*;

pub fn icon(icon: Icon) -> impl IntoView {
    view! { <svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d=icon.0 /></svg> }
}
