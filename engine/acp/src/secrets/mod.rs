//! What the log never holds: the config's secrets, and the identity of an agent's account.

mod identity;
mod servers;
mod values;

use atlas_protocol::Source;
use memchr::memmem;
pub use servers::with_servers;
pub use values::SecretValues;

/// Puts markers in the places where ACP carries secrets or an identity. It needs no config, so it
/// also serves for frames that 0.1.0 logged, and a second time it changes nothing.
pub fn redact(from: Source, line: &mut Vec<u8>) {
    let redacted = match from {
        Source::Client => servers::redacted(line),
        Source::Agent => identity::redacted(line),
        Source::Extension | Source::Atlas => None,
    };
    if let Some(redacted) = redacted {
        *line = redacted;
    }
}

/// Whether [`redact`] might change a frame among these bytes.
pub fn may_redact(bytes: &[u8]) -> bool {
    [servers::SIGN, identity::SIGN].iter().any(|sign| memmem::find(bytes, sign).is_some())
}
