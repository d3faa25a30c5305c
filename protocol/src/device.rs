//! The devices and tokens that are logged in, and the pairing that lets another device in.

use serde::{Deserialize, Serialize};

use crate::{Html, LoginId};

/// The codes that may be tried, on all instances together, while one code is good.
pub const CODE_GUESSES: u32 = 100;

/// A browser's cookie or a script's token, without its secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Login {
    pub id: LoginId,
    pub token: bool,
    pub name: String,
    /// When it was made and last used, in Unix milliseconds. The use may lag by some minutes.
    pub created_at: i64,
    pub used_at: Option<i64>,
    /// Whether the request came with this login.
    pub current: bool,
}

/// An invitation that lets one device in, by its link or by its code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pairing {
    /// The id that the device's login will have.
    pub id: LoginId,
    pub code: String,
    pub link: String,
    /// The link as an SVG image. `None` where no other device could open it.
    pub qr: Option<Html>,
    /// If there is no `qr`, the command that starts Atlas so that other devices can reach it.
    pub remedy: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PairingState {
    Open,
    /// Too many wrong codes were tried, so only the link still works.
    LinkOnly,
    Paired,
    /// The pairing has expired, or a newer one has replaced it.
    Over,
}
