//! Who an agent is logged in as, which ACP asks clients not to log.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use regex::bytes::Regex;

use crate::json::string_field;

/// The end of the name of each notification about an account.
pub const SIGN: &[u8] = b"/status_update\"";
const METHODS: [&str; 3] = ["auth/status_update", "_auth/status_update", "quota/status_update"];

/// The notification with markers for its account's holder, and for any e-mail address in its texts.
pub fn redacted(line: &[u8]) -> Option<Vec<u8>> {
    static FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new(SIGN));
    static IDENTITY: LazyLock<Regex> = LazyLock::new(|| {
        let field = r#"("(?:name|email|organization)"\s*:\s*)"(?:[^"\\]|\\.)+""#;
        let text_with_address = r#"(:\s*)"(?:[^"\\@]|\\.)+@(?:[^"\\]|\\.)+""#;
        Regex::new(&format!("(?-u){field}|{text_with_address}")).expect("a valid pattern")
    });
    FINDER.find(line)?;
    let method = string_field(&String::from_utf8_lossy(line), "method")?;
    let replace = || IDENTITY.replace_all(line, &br#"$1$2"[private]""#[..]).into();
    METHODS.contains(&&*method).then(replace)
}
