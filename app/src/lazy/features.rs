//! The entry points of all that the first load leaves out.
//!
//! The build moves whatever only this table reaches into a second WebAssembly file. So code that is
//! in the first load must call these functions through the table, or it pulls them in.

use atlas_protocol::{Attachment, AttachmentId, ConversationId, FormAction, Summary, TurnId};
use leptos::{html::Textarea, prelude::*, task::spawn_local};
use wasm_split_helpers::{SplitLoaderError, wasm_split};
use web_sys::{Element, File, HtmlTextAreaElement};

use crate::{
    changes::{self, comments},
    conversation::{
        notices, queue, slot_holders,
        suggestions::{self, Suggestions},
        tasks, toolbar, upload, wake, when_busy,
    },
    devices, drafts, files, layout, list,
    page::Page,
    palette, pane, sessions,
    start::{self, StartChoice},
    transcript::{copy, cut, pins, reason, requests, window},
    widgets::Command,
};

type Files = Vec<(AttachmentId, File)>;

/// The functions in the second file.
pub struct Features {
    // Views, of which the server renders none.
    pub agent_settings: fn(Page) -> AnyView,
    pub background: fn(Page) -> AnyView,
    pub comments: fn(Page) -> AnyView,
    pub folder_steps: fn(Page, RwSignal<StartChoice>) -> AnyView,
    pub pane: fn(Page) -> AnyView,
    pub pins: fn(Page) -> AnyView,
    pub queue: fn(Page) -> AnyView,
    pub recovery: fn(Page) -> AnyView,
    pub slot_holders: fn(Page) -> AnyView,
    pub suggestions: fn(Page, NodeRef<Textarea>) -> AnyView,
    pub tasks: fn(Page) -> AnyView,
    pub usage: fn(Page) -> AnyView,

    // Dialogs, and menus beside the given button.
    pub open_devices: fn(),
    pub open_palette: fn(Page),
    pub open_sessions: fn(Page, StartChoice),
    pub open_undo: fn(Page, ConversationId, TurnId),
    pub header_menu: fn(Page, &Element),
    pub row_menu: fn(Page, &Element, &Summary),
    pub settings_menu: fn(Page, &Element),
    pub when_busy_menu: fn(Page, &Element),

    // Actions.
    pub add_comments: fn(Page, &mut String),
    pub answer_form: fn(Page, Element, FormAction),
    pub clear_comments: fn(Page, ConversationId),
    pub copy_entry: fn(Page, Element),
    pub copy_link: fn(Page, Element),
    pub discard_upload: fn(ConversationId, &Attachment),
    pub follow_caret: fn(Suggestions, &HtmlTextAreaElement),
    pub forget_old_drafts: fn(ConversationId),
    pub load_entries: fn(Page, window::Direction),
    pub reject_with_reason: fn(Page, Element),
    pub shortcut: fn(Page, &str) -> Option<Command>,
    pub show_changes: fn(Page, String),
    pub show_file: fn(Page, String, Option<u32>),
    pub show_more: fn(Page, Element),
    pub step_back: fn(Page),
    pub step_forward: fn(Page) -> bool,
    pub suggestion_key: fn(Suggestions, &str, &HtmlTextAreaElement) -> bool,
    pub upload: fn(Page, ConversationId, Files),
    pub wake_agent: fn(Page),
    pub watch_hosts: fn(Page, RwSignal<StartChoice>, StoredValue<u8>),
}

// Leptos's `#[lazy]` wraps this same macro, but panics if the file does not arrive.
#[wasm_split(features, fallible)]
pub(super) fn fetch() -> Result<&'static Features, SplitLoaderError> {
    Ok(&Features {
        agent_settings: toolbar::settings_view,
        background: layout::background,
        comments: comments::view,
        folder_steps: start::folder::steps,
        pane: pane::open_view,
        pins: pins::view,
        queue: queue::view,
        recovery: notices::recovery,
        slot_holders: slot_holders::view,
        suggestions: suggestions::view,
        tasks: tasks::view,
        usage: toolbar::usage_view,

        open_devices: devices::open,
        open_palette: palette::open,
        open_sessions: sessions::choose,
        open_undo: changes::undo,
        header_menu: list::header_menu,
        row_menu: list::row_menu,
        settings_menu: palette::settings_menu,
        when_busy_menu: when_busy::menu,

        add_comments: comments::add_to,
        answer_form: requests::answer_form,
        clear_comments: comments::clear,
        copy_entry: copy::text,
        copy_link: copy::link,
        discard_upload: upload::discard,
        follow_caret: Suggestions::follow_caret,
        forget_old_drafts: drafts::legacy::forget,
        load_entries: window::load,
        reject_with_reason: reason::reject,
        shortcut: palette::shortcut,
        show_changes: changes::show,
        show_file: files::show,
        show_more: cut::show_more,
        step_back: Page::step_back,
        step_forward: Page::step_forward,
        suggestion_key: Suggestions::take_key,
        upload: upload::start,
        wake_agent: wake::wake,
        watch_hosts: |page, choice, left| spawn_local(start::watch_hosts(page, choice, left)),
    })
}
