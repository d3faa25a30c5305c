//! The entry points of all that the first load leaves out.
//!
//! The build moves whatever only this table reaches into a second WebAssembly file. So code that is
//! in the first load must call these functions through the table, or it pulls them in.

use atlas_protocol::{Attachment, ConversationId, Summary, TurnId};
use futures::future::LocalBoxFuture;
use leptos::prelude::AnyView;
use uuid::Uuid;
use wasm_split_helpers::{SplitLoaderError, wasm_split};
use web_sys::{Element, File};

use crate::{
    api::ApiError,
    changes,
    conversation::{self, SettingKind},
    devices, list,
    page::Page,
    palette,
    pane::Tab,
    sessions,
    start::StartChoice,
    widgets::Command,
};

type Upload = LocalBoxFuture<'static, Result<Attachment, ApiError>>;

/// The functions in the second file. A menu's `Element` is the button that it stands beside.
pub struct Features {
    pub tab_view: fn(Tab, Page, ConversationId) -> AnyView,
    pub shortcut: fn(Page, &str) -> Option<Command>,
    pub open_palette: fn(Page),
    pub open_devices: fn(),
    pub open_sessions: fn(Page, StartChoice),
    pub open_undo: fn(Page, ConversationId, TurnId),
    pub settings_menu: fn(Page, &Element),
    pub header_menu: fn(Page, &Element),
    pub row_menu: fn(Page, &Element, &Summary),
    pub agent_setting_menu: fn(Page, &Element, SettingKind),
    pub upload: fn(Page, ConversationId, Uuid, File) -> Upload,
}

// Leptos's `#[lazy]` wraps this same macro, but panics if the file does not arrive.
#[wasm_split(features, fallible)]
pub(super) fn fetch() -> Result<&'static Features, SplitLoaderError> {
    Ok(&Features {
        tab_view: Tab::view,
        shortcut: palette::shortcut,
        open_palette: palette::open,
        open_devices: devices::open,
        open_sessions: sessions::choose,
        open_undo: changes::undo,
        settings_menu: palette::settings_menu,
        header_menu: list::header_menu,
        row_menu: list::row_menu,
        agent_setting_menu: conversation::setting_menu,
        upload: |page, id, key, file| Box::pin(conversation::store_file(page, id, key, file)),
    })
}
