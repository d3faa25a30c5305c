//! The short code that a person reads on one screen and types on another.

use std::fmt;

use atlas_model::Result;
use atlas_protocol::{Error, ErrorKind};

/// Crockford's base 32, which leaves out the letters that look like another sign.
const ALPHABET: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";
/// A code's length: 50 bits, so that even with its hash in hand a search outlasts the code.
const LENGTH: usize = 10;

#[derive(Debug, PartialEq, Eq)]
pub struct Code(String);

impl Code {
    pub fn mint() -> Result<Self> {
        let sign = |byte| char::from(ALPHABET[usize::from(byte) % ALPHABET.len()]);
        Ok(Self(atlas_system::secret::random::<LENGTH>()?.into_iter().map(sign).collect()))
    }

    /// Reads a typed code in any case and punctuation, with letters mistaken for its signs.
    pub fn read(typed: &str) -> Result<Self> {
        let meant = |sign: char| match sign.to_ascii_uppercase() {
            'O' => '0',
            'I' | 'L' => '1',
            'U' => 'V',
            sign => sign,
        };
        let code: String = typed.chars().filter(|sign| sign.is_alphanumeric()).map(meant).collect();
        if code.len() != LENGTH || !code.is_ascii() {
            let message =
                format!("A code has {LENGTH} letters and digits. Check it, and try again.");
            return Err(Error::new(ErrorKind::Unauthorized, message));
        }
        Ok(Self(code))
    }

    pub fn hash(&self) -> String {
        super::hash(&self.0)
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (first, second) = self.0.split_at(LENGTH / 2);
        write!(f, "{first}-{second}")
    }
}

#[test]
fn a_code_is_read_as_people_type_it() {
    for typed in ["01V1A-BCDEF", " oiula bcdef\n", "OlV1a\u{2013}bcdef.", "01v1abcdef"] {
        assert_eq!(Code::read(typed).unwrap().to_string(), "01V1A-BCDEF");
    }
    for wrong in ["", "01V1A-BCDE", "01V1A-BCDEFG", "01V1\u{e9}BCDE"] {
        assert!(Code::read(wrong).is_err(), "{wrong}");
    }
    let minted = Code::mint().unwrap();
    assert_eq!(Code::read(&minted.to_string()), Ok(minted));
}
