//! Random bytes, and secrets made of them.

use atlas_model::Result;
use atlas_protocol::Error;
use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};

pub fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| {
        Error::unavailable(format!("The system gave no random bytes: {error}."))
    })?;
    Ok(bytes)
}

/// A new secret of 256 bits.
pub fn mint_secret() -> Result<String> {
    // The prefix keeps a secret from starting with a dash, and lets scanners recognise it.
    Ok(format!("atlas_{}", BASE64_URL_SAFE_NO_PAD.encode(random::<32>()?)))
}
