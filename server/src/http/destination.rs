//! The conversation that a browser asked for before it logged in, and goes to afterwards.

use atlas_protocol::ConversationId;

const LONGEST: usize = 2048;

/// The address of a conversation's page on this site. It can be nothing else, so no link can use
/// the login to send a person elsewhere.
pub struct Destination(String);

impl Destination {
    pub fn parse(address: &str) -> Option<Self> {
        let (path, rest) = address.split_at(address.find(['?', '#']).unwrap_or(address.len()));
        let id: ConversationId = path.strip_prefix("/c/")?.parse().ok()?;
        // The rest has to be safe in a header and in a cookie.
        let is_plain = |byte: u8| byte.is_ascii_graphic() && !b"\",;\\".contains(&byte);
        let rest = if rest.len() <= LONGEST && rest.bytes().all(is_plain) { rest } else { "" };
        Some(Self(format!("/c/{id}{rest}")))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}
