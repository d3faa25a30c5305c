//! Shortcuts. Each is held with Ctrl, or with ⌘ on Apple's devices, so typing triggers none.

use leptos::ev::KeyboardEvent;

use crate::browser;

/// The shortcut that a key press means, as a command names it.
pub fn pressed(press: &KeyboardEvent) -> Option<String> {
    let (own, other) = match browser::is_apple() {
        true => (press.meta_key(), press.ctrl_key()),
        false => (press.ctrl_key(), press.meta_key()),
    };
    // AltGr, with which many layouts type, arrives as Ctrl and Alt.
    (own && !other && !press.alt_key() && !press.is_composing())
        .then(|| name(&press.key(), &press.code(), press.shift_key()))
}

/// A key's name in shortcuts. A Latin letter is known by what it types, and any other key by its
/// place on the keyboard.
fn name(typed: &str, place: &str, shift: bool) -> String {
    let key = match (typed.as_bytes(), place) {
        // Many layouts need Shift for it.
        (b"/", _) => return "/".into(),
        ([letter], _) if letter.is_ascii_alphabetic() => typed,
        (_, "Comma") => ",",
        (_, "Period") => ".",
        _ if typed.is_ascii() => typed,
        _ => place.strip_prefix("Key").unwrap_or(typed),
    };
    let key = if key.len() == 1 { key.to_ascii_uppercase() } else { key.into() };
    if shift { format!("Shift+{key}") } else { key }
}

#[test]
fn shortcuts_hold_on_other_layouts() {
    assert_eq!(name("k", "KeyV", false), "K", "Dvorak");
    assert_eq!(name("л", "KeyK", false), "K", "Russian");
    assert_eq!(name("/", "Digit7", true), "/", "German");
    assert_eq!(name(">", "Period", true), "Shift+.");
    assert_eq!(name("Enter", "NumpadEnter", true), "Shift+Enter");
}
