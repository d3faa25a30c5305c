//! Tells which text runs from right to left.
//!
//! A browser goes by the first letter, but a Hebrew or Arabic sentence about code often begins with a
//! Latin name. So this counts words.

/// The `dir` of an element with these texts, if it is not the page's.
pub fn of<'a>(texts: impl IntoIterator<Item = &'a str>) -> Option<&'static str> {
    let (mut leftward, mut rightward) = (0, 0);
    for word in texts.into_iter().flat_map(str::split_whitespace) {
        match matters_in(word) {
            true => leftward += 1,
            false => rightward += usize::from(word.contains(char::is_alphabetic)),
        }
    }
    (leftward > 0 && leftward >= rightward).then_some("rtl")
}

/// Whether this text has any character that runs from right to left.
pub fn matters_in(text: &str) -> bool {
    let is_leftward =
        |c| matches!(c, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}');
    !text.is_ascii() && text.contains(is_leftward)
}
