//! How a place in a file is written.

/// Splits `a.rs:12`, `a.rs:12:5`, `a.rs:12-20` or `a.rs#L12` into the path and the line.
pub fn path_and_line(place: &str) -> (&str, Option<u32>) {
    let split = |(at, _)| {
        let rest: &str = &place[at + 1..];
        let rest = rest.strip_prefix('L').unwrap_or(rest);
        let is_range = rest.chars().all(|c| c.is_ascii_digit() || ":-–L".contains(c));
        let line = rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
        is_range.then(|| (&place[..at], Some(line)))
    };
    place.match_indices([':', '#']).find_map(split).unwrap_or((place, None))
}
