//! Shortening and hashing text.

/// The words of a text on one line, cut after `most_chars` with an ellipsis.
pub fn one_line(text: &str, most_chars: usize) -> String {
    let is_gap = |c: char| c.is_control() || matches!(c, ' ' | '\u{2028}' | '\u{2029}');
    let words = text.trim().split(is_gap).filter(|word| !word.is_empty());
    let line = words.take(most_chars + 1).collect::<Vec<_>>().join(" ");
    let line = line.trim();
    line.char_indices().nth(most_chars).map_or(line.into(), |(end, _)| format!("{}…", &line[..end]))
}

/// The first line of a text, of at most `most_bytes`, with an ellipsis if there is more.
pub fn headline(text: &str, most_bytes: usize) -> String {
    let text = text.trim();
    let line = text[..text.floor_char_boundary(most_bytes)].lines().next().unwrap_or_default();
    if line.len() < text.len() { format!("{line}…") } else { line.to_owned() }
}

/// The beginning of a text, of at most `most_bytes`, with an ellipsis if there is more.
pub fn abridged(text: &str, most_bytes: usize) -> String {
    let kept = &text[..text.floor_char_boundary(most_bytes)];
    if kept.len() < text.len() { format!("{kept}…") } else { kept.to_owned() }
}

/// The FNV-1a hash of a text. Unlike the standard library's, it is the same in every release and
/// in the browser, so it can be stored and compared.
pub fn stable_hash(text: &str) -> u64 {
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    text.bytes().fold(0xcbf2_9ce4_8422_2325, step)
}
