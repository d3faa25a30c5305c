//! What crosses a wire: between page and server, between instances, and into the log.

mod activity;
mod changes;
mod controls;
mod conversation;
mod device;
mod draft;
mod error;
mod feed;
mod files;
mod frame;
mod host;
pub mod html;
mod icon;
mod ids;
mod inspector;
pub mod limits;
mod list;
mod notification;
mod patch;
mod prompt;
mod search;
mod text;
mod turn;
mod words;

pub use activity::*;
pub use changes::*;
pub use controls::*;
pub use conversation::*;
pub use device::*;
pub use draft::*;
pub use error::*;
pub use feed::*;
pub use files::*;
pub use frame::*;
pub use host::*;
pub use html::Html;
pub use icon::*;
pub use ids::*;
pub use inspector::*;
pub use list::*;
pub use notification::*;
pub use patch::*;
pub use prompt::*;
pub use search::*;
pub use text::*;
pub use turn::*;
pub use words::*;

/// Declares an enum whose variants have one name, in JSON and in the database alike.
macro_rules! named_enum {
    ($(#[$meta:meta])* pub enum $name:ident {
        $($(#[$variant_meta:meta])* $variant:ident = $text:literal,)+
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($(#[$variant_meta])* #[serde(rename = $text)] $variant,)+
        }

        impl $name {
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)+
                }
            }

            pub fn from_name(name: &str) -> Option<Self> {
                match name {
                    $($text => Some(Self::$variant),)+
                    _ => None,
                }
            }
        }
    };
}
use named_enum;
