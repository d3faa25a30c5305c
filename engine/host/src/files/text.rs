//! Reads a file's bytes as lines, however it was saved.

use std::borrow::Cow;

use atlas_model::files::{Line, Page};

const PAGE_LINES: usize = 2000;
/// What is shown of a line: at first, and once the page has `PAGE_BYTES`.
const LINE_BYTES: (usize, usize) = (20_000, 200);
const PAGE_BYTES: usize = 1 << 20;
/// How much of a file is looked at to tell whether it is binary: as much as git looks at.
const SNIFFED_BYTES: usize = 8000;

pub fn is_binary(bytes: &[u8]) -> bool {
    decode(&bytes[..bytes.len().min(SNIFFED_BYTES)]).contains('\0')
}

fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let wide = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<_> = bytes.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16_lossy(&units).into()
    };
    match bytes {
        [0xef, 0xbb, 0xbf, rest @ ..] => String::from_utf8_lossy(rest),
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        // With no sign of UTF-8 in it, it is taken for Latin-1.
        _ if !bytes.is_ascii() && bytes.utf8_chunks().all(|chunk| chunk.valid().is_ascii()) => {
            bytes.iter().copied().map(char::from).collect()
        }
        _ => String::from_utf8_lossy(bytes),
    }
}

/// The page that has the line `with`.
pub fn lines(bytes: &[u8], with: usize) -> Page<Line> {
    let (text, mut spent) = (decode(bytes), 0);
    Page::of(text.lines(), PAGE_LINES, with).map(|line| {
        let room = if spent < PAGE_BYTES { LINE_BYTES.0 } else { LINE_BYTES.1 };
        let (shown, rest) = line.split_at(line.floor_char_boundary(room));
        spent += shown.len();
        Line(shown.into(), rest.len())
    })
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let text = "\u{feff}café\r\nb\r\n";
    let wide = |unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect::<Vec<_>>();
    let (little, big) = (wide(u16::to_le_bytes), wide(u16::to_be_bytes));
    for bytes in ["café\nb".as_bytes(), text.as_bytes(), &little, &big, b"caf\xe9\nb\n"] {
        assert!(!is_binary(bytes));
        assert_eq!(lines(bytes, 1).items, [Line("café".into(), 0), Line("b".into(), 0)]);
    }
}
