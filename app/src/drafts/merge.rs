//! Bringing together two texts that were typed apart.

/// The text with both sides' changes to `base`. Where both have changed it, the lines that differ
/// stand one after the other, and `mine` come last, where the caret is likely to be.
pub fn merge(base: &str, mine: &str, theirs: &str) -> String {
    if mine == base || theirs != base && theirs.starts_with(mine) {
        return theirs.into();
    }
    if theirs == base || mine.starts_with(theirs) {
        return mine.into();
    }
    let (mut mine, mut theirs, mut start, mut end) = (mine, theirs, String::new(), String::new());
    while let (Some((line, my_rest)), Some((other, their_rest))) =
        (mine.split_once('\n'), theirs.split_once('\n'))
        && line == other
    {
        (start, mine, theirs) = (start + line + "\n", my_rest, their_rest);
    }
    while let (Some((my_rest, line)), Some((their_rest, other))) =
        (mine.rsplit_once('\n'), theirs.rsplit_once('\n'))
        && line == other
    {
        (end, mine, theirs) = (["\n", line, &end].concat(), my_rest, their_rest);
    }
    start + theirs + "\n" + mine + &end
}

#[cfg(test)]
mod tests {
    use super::merge;

    #[test]
    fn a_change_on_one_side_is_taken_even_if_it_deletes() {
        for changed in ["", "a", "ab c", "other"] {
            assert_eq!(merge("ab", changed, "ab"), changed);
            assert_eq!(merge("ab", "ab", changed), changed);
            assert_eq!(merge("ab", changed, changed), changed);
        }
    }

    #[test]
    fn changes_on_both_sides_are_both_kept() {
        assert_eq!(merge("", "mine", "theirs"), "theirs\nmine");
        assert_eq!(merge("a\nb\nc", "a\nmine\nc", "a\ntheirs\nc"), "a\ntheirs\nmine\nc");
        assert_eq!(merge("a", "a and more", ""), "a and more");
        assert_eq!(merge("a", "", "a and more"), "a and more");
        assert_eq!(merge("", "hello", "hel"), "hello");
    }
}
