//! The identifiers, each a type of its own.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

macro_rules! uuid_ids {
    ($($(#[$meta:meta])* $name:ident,)+) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub Uuid);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl FromStr for $name {
            type Err = uuid::Error;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                text.parse().map(Self)
            }
        }
    )+};
}

uuid_ids! {
    UserId,
    HostId,
    ConversationId,
    /// Minted by whoever sends the prompt, so that sending it again is harmless.
    TurnId,
    /// One agent process.
    RunId,
    AttachmentId,
    /// A cookie or a token, named without its secret.
    LoginId,
}

/// A frame's place in its conversation's log. The first frame is 1; 0 is "before everything".
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
#[serde(transparent)]
pub struct Seq(pub u64);

impl Seq {
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

impl fmt::Display for Seq {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Names a permission request by the frame that carried it. Unlike the agent's own request ids,
/// which start again with each run, it is never used twice in a conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct PermissionId(pub Seq);

impl From<PermissionId> for String {
    fn from(id: PermissionId) -> Self {
        id.0.to_string()
    }
}

impl TryFrom<String> for PermissionId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match text.parse() {
            Ok(seq) => Ok(Self(Seq(seq))),
            Err(_) => Err(format!("{text:?} is not the id of a permission request")),
        }
    }
}
