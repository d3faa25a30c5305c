//! Finds texts from an entry's source in the entry as it is shown, where markup has become nodes.

use std::{cmp::Reverse, ops::Range};

/// The bytes within which matches count as standing together.
const NEAR: usize = 200;
const MOST_PLACES: usize = 500;

/// A place between two characters: a text node's number, and the UTF-16 units before it there.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    pub node: usize,
    pub offset: u32,
}

pub struct Found {
    /// The starts and ends of the matches, from where most of the texts stand closest together.
    pub places: Vec<[Point; 2]>,
    /// Whether each text was found.
    pub is_complete: bool,
}

/// An entry's words, with one space for whatever stands between two of them.
#[derive(Default)]
pub struct EntryText {
    words: String,
    /// The start of each byte's character.
    points: Vec<Point>,
}

fn is_gap(c: char) -> bool {
    c.is_whitespace() || c.is_ascii_punctuation()
}

impl EntryText {
    pub fn push(&mut self, node: usize, text: &str) {
        let mut offset = 0;
        for c in text.chars() {
            if !is_gap(c) || !self.words.ends_with(' ') {
                self.words.push(if is_gap(c) { ' ' } else { c });
                self.points.resize(self.words.len(), Point { node, offset });
            }
            offset += c.len_utf16() as u32;
        }
    }

    pub fn find(&self, texts: &[String]) -> Found {
        let (mut matches, mut is_complete) = (Vec::new(), true);
        for (index, text) in texts.iter().enumerate() {
            let words: Vec<_> = text.split(is_gap).filter(|word| !word.is_empty()).collect();
            let mut places = self.places(&words.join(" "));
            is_complete &= !places.is_empty();
            if places.is_empty() {
                // Markup may have joined or parted the words of a phrase.
                places = words.iter().flat_map(|word| self.places(word)).collect();
            }
            matches.extend(places.into_iter().map(|place| (place, index)));
        }
        matches.sort_by_key(|(place, _)| place.start);
        let worth = |&first: &usize| {
            let (start, mut seen, mut span) = (matches[first].0.start, Vec::new(), 0);
            for (place, index) in matches[first..].iter().take_while(|it| it.0.start < start + NEAR)
            {
                if !seen.contains(index) {
                    seen.push(*index);
                    span = place.start - start;
                }
            }
            (seen.len(), Reverse(span))
        };
        let best = (0..matches.len()).rev().max_by_key(worth).unwrap_or(0);
        matches.rotate_left(best);
        let places = matches.into_iter().take(MOST_PLACES).map(|(place, _)| self.ends(place));
        Found { places: places.collect(), is_complete }
    }

    /// The places of a phrase as whole words or, if there are none, as parts of words.
    fn places(&self, phrase: &str) -> Vec<Range<usize>> {
        let found = self.words.match_indices(phrase).filter(|_| !phrase.is_empty());
        let is_edge = |at: usize| self.words.as_bytes().get(at).is_none_or(|byte| *byte == b' ');
        let (whole, parts): (Vec<_>, _) =
            found.map(|(at, _)| at..at + phrase.len()).partition(|place| {
                place.start.checked_sub(1).is_none_or(is_edge) && is_edge(place.end)
            });
        if whole.is_empty() { parts } else { whole }
    }

    fn ends(&self, place: Range<usize>) -> [Point; 2] {
        let last = self.points[place.end - 1];
        let units = self.words[..place.end].chars().next_back().map_or(0, char::len_utf16);
        [self.points[place.start], Point { offset: last.offset + units as u32, ..last }]
    }
}

#[test]
fn the_best_match_is_where_the_whole_words_stand_together() {
    let filler = "and so on ".repeat(3);
    let mut text = EntryText::default();
    for (node, words) in
        ["bored foxes, red ", &filler, "😀 a (red) ", "fox", " ran"].iter().enumerate()
    {
        text.push(node, words);
    }
    let best = |texts: &[&str]| {
        let found = text.find(&texts.iter().map(|text| text.to_string()).collect::<Vec<_>>());
        (found.places[0].map(|point| (point.node, point.offset)), found.is_complete)
    };
    assert_eq!(best(&["red"]), ([(0, 13), (0, 16)], true));
    assert_eq!(best(&["red", "fox"]), ([(2, 6), (2, 9)], true));
    assert_eq!(best(&["red) **fox** ran"]), ([(2, 6), (4, 4)], true));
    assert_eq!(best(&["😀", "absent", "?"]), ([(2, 0), (2, 2)], false));
}
