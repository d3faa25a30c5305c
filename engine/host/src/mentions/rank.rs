//! Which paths are most like a query.

use std::{cmp::Reverse, collections::BinaryHeap};

use nucleo_matcher::{
    Config, Matcher, Utf32Str,
    pattern::{AtomKind, CaseMatching, Normalization, Pattern},
};

const SHOWN: usize = 30;

/// The best matches among `paths`, which has one a line. Among equals the shallowest wins, so an
/// empty query lists the top folder.
pub fn best(paths: &str, query: &str) -> Vec<String> {
    let pattern = Pattern::new(query, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
    let (mut matcher, mut buffer) = (Matcher::new(Config::DEFAULT.match_paths()), Vec::new());
    let mut score = |text: &str| pattern.score(Utf32Str::new(text, &mut buffer), &mut matcher);
    let mut best = BinaryHeap::<(Reverse<u32>, _, _, _, &str)>::with_capacity(SHOWN + 1);
    let lists = query.is_empty() || query.ends_with('/');
    for path in paths.lines().filter(|path| !(lists && *path == query)) {
        let stem = path.trim_end_matches('/');
        let name = stem.rsplit_once('/').map_or(stem, |(_, name)| name);
        // People mostly type a part of the name, so a match there counts a quarter more.
        let Some(score) = score(name).map(|score| score + score / 4).or_else(|| score(path)) else {
            continue;
        };
        if best.len() == SHOWN && best.peek().is_some_and(|(Reverse(least), ..)| score < *least) {
            continue;
        }
        let depth = stem.bytes().filter(|byte| *byte == b'/').count();
        // With no name typed, the order is that of a listing, in which hidden files are last.
        let length = if lists { 0 } else { name.len() };
        best.push((Reverse(score), length, depth, name.starts_with('.'), path));
        if best.len() > SHOWN {
            best.pop();
        }
    }
    best.into_sorted_vec().into_iter().map(|(.., path)| path.into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const PATHS: &str =
        ".env\nsrc/\nsrc/main.rs\nsrc/domain/\nsrc/domain/mail.rs\nmain/\nmain/x.rs\nCafé.md\n";

    #[test]
    fn a_match_in_the_name_comes_before_one_in_the_folders() {
        assert_eq!(best(PATHS, "mainrs")[..2], ["src/main.rs", "main/x.rs"]);
        assert_eq!(best(PATHS, "CAFE"), ["Café.md"]);
    }

    #[test]
    fn a_folder_or_nothing_lists_what_is_directly_in_it_first() {
        assert_eq!(best(PATHS, "")[..4], ["Café.md", "main/", "src/", ".env"]);
        assert_eq!(best(PATHS, "src/"), ["src/domain/", "src/main.rs", "src/domain/mail.rs"]);
    }
}
