//! The dialog that pairs a device, and lists and revokes logins.

use leptos::prelude::*;

use crate::page::Page;

#[derive(Clone, Copy, Default)]
pub struct Devices {
    open: RwSignal<bool>,
}

pub fn open(_page: Page) {}

pub fn view(_page: Page) -> AnyView {
    ().into_any()
}
