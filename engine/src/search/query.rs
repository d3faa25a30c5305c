//! Reads any text as a query, and marks what it matches in a passage.

use std::ops::Range;

use atlas_store::Phrase;

use super::terms::{self, Term};

/// The limits of a query. Of a longer one only the beginning counts.
const MOST_TERMS: usize = 32;
const QUERY_BYTES: usize = 4 << 10;
/// The text of a snippet before its first match, and in all.
const LEAD_BYTES: usize = 40;
const SNIPPET_BYTES: usize = 240;

/// The phrases of a query. A passage matches if it has them all.
pub struct Query(pub Vec<Phrase>);

impl Query {
    /// Reads a query. Words form a phrase if quoted, or joined by punctuation as in a path.
    pub fn read(text: &str) -> Self {
        let text = &text[..text.floor_char_boundary(QUERY_BYTES)];
        let is_break =
            |c: char| c.is_whitespace() || c.is_control() || "，。、；：！？".contains(c);
        let sections = text.split(['"', '“', '”', '„']).enumerate();
        let runs = sections.flat_map(|(index, section)| match index % 2 {
            0 => section.split(is_break).collect(),
            _ => vec![section],
        });
        let mut runs = runs.peekable();
        let (mut phrases, mut room) = (Vec::new(), MOST_TERMS);
        while let Some(run) = runs.next() {
            let mut words = terms::words(run);
            // The last character alone is a term only where the text of that script ends too.
            if let [.., before, last] = &words[..]
                && before.is_unspaced
                && last.is_unspaced
                && before.place.end == last.place.start
            {
                words.pop();
            }
            words.truncate(room);
            room -= words.len();
            let Some(last) = words.last() else { continue };
            let is_being_typed = runs.peek().is_none() && last.place.end == run.len();
            // Only the endings of an identifier are indexed, so its middle is the start of one.
            let is_identifier = !terms::camel_case_splits(&run[last.place.clone()]).is_empty();
            let open = is_being_typed || is_identifier || last.is_unspaced;
            phrases
                .push(Phrase { terms: words.into_iter().map(|it| it.text.into()).collect(), open });
        }
        Self(phrases)
    }

    /// The part of a passage that has the most phrases, in pieces of which every second is a match.
    pub fn snippet(&self, text: &str) -> Vec<String> {
        let terms = terms::of_passage(text);
        let mut matches: Vec<_> = (self.0.iter().enumerate())
            .flat_map(|(index, phrase)| places(phrase, &terms).map(move |place| (place, index)))
            .collect();
        matches.sort_by_key(|(place, _)| place.start);
        let worth = |&first: &usize| {
            let end = matches[first].0.start + SNIPPET_BYTES - LEAD_BYTES;
            let near = matches[first..].iter().take_while(|(place, _)| place.start < end);
            near.fold(0_u64, |phrases, (_, index)| phrases | 1 << index).count_ones()
        };
        let best = (0..matches.len()).rev().max_by_key(worth).unwrap_or(0);
        let first = matches.get(best).map_or(0, |(place, _)| place.start);

        let mut start = text.floor_char_boundary(first.saturating_sub(LEAD_BYTES));
        if start > 0 {
            start += text[start..first].find(char::is_whitespace).unwrap_or(0);
        }
        let end = text.floor_char_boundary(start + SNIPPET_BYTES);
        let (mut pieces, mut at) = (Vec::<String>::new(), start);
        for (place, _) in matches.iter().filter(|(it, _)| (start..end).contains(&it.start)) {
            let (from, to) = (place.start.max(at), place.end.min(end).max(at));
            match pieces.last_mut().filter(|_| from == at) {
                Some(marked) => marked.push_str(&on_one_line(&text[from..to])),
                None => pieces.extend([at..from, from..to].map(|piece| on_one_line(&text[piece]))),
            }
            at = to;
        }
        let cut = |is_cut| if is_cut { "…" } else { "" };
        pieces.push(on_one_line(text[at..end].trim_end()) + cut(end < text.trim_end().len()));
        pieces[0] = [cut(start > 0), pieces[0].trim_start()].concat();
        pieces
    }
}

fn places<'a>(phrase: &'a Phrase, terms: &'a [Term]) -> impl Iterator<Item = Range<usize>> + 'a {
    let last = phrase.terms.len() - 1;
    let place = move |(at, found): (usize, &[Term])| {
        let fits = |(index, (found, wanted)): (usize, (&Term, &String))| {
            found.text == **wanted || phrase.open && index == last && found.text.starts_with(wanted)
        };
        found.iter().zip(&phrase.terms).enumerate().all(fits).then(|| {
            // A pair of characters reaches into the next term's place.
            let is_pair = found[last].is_unspaced
                && terms.get(at + last + 1).is_some_and(|next| {
                    next.is_unspaced && next.place.start == found[last].place.end
                })
                && phrase.terms[last] == found[last].text;
            found[0].place.start..terms[at + last + usize::from(is_pair)].place.end
        })
    };
    terms.windows(phrase.terms.len()).enumerate().filter_map(place)
}

fn on_one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for c in text.chars().map(|c| if c.is_whitespace() || c.is_control() { ' ' } else { c }) {
        if c != ' ' || !line.ends_with(' ') {
            line.push(c);
        }
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marked(query: &str, text: &str) -> String {
        Query::read(query).snippet(text).join("|")
    }

    #[test]
    fn a_snippet_marks_what_matched() {
        assert_eq!(marked("cafe dea", "Le Café\n\n  deadlocks"), "Le |Café| |deadlocks|");
        assert_eq!(marked("http ", "parseHttpHeader(x)"), "parse|Http|Header(x)");
        assert_eq!(marked("a.rs", "a rust file: src/a.rs"), "a rust file: src/|a.rs|");
        assert_eq!(marked("文検索", "全文検索です"), "全|文検索|です");
        assert_eq!(marked("検", "全文検索です"), "全文|検|索です");
        assert_eq!(marked("1.2.3", "since v1.2.3."), "since v|1.2.3|.");
        assert_eq!(marked("ab a", "ab"), "|ab|");
    }

    #[test]
    fn a_snippet_is_taken_where_the_words_stand_together() {
        let filler = "and so on ".repeat(50);
        let snippet = marked("red fox", &format!("red {filler}a red fox {filler}fox"));
        assert!(snippet.starts_with('…') && snippet.ends_with('…'), "{snippet}");
        assert!(snippet.contains("on a |red| |fox| and"), "{snippet}");
    }

    #[test]
    fn fuzz_any_query_gives_a_bounded_snippet_of_any_text() {
        atlas_fuzz::fuzz(3000, |rng| {
            let sample = "parseHttpHeader \"全文検索 é\" src/a.rs a a a ".repeat(rng.usize(1..9));
            let [query, text] = [(); 2].map(|()| atlas_fuzz::mutate(rng, &sample));
            let query = Query::read(&String::from_utf8_lossy(&query));
            assert!(query.0.iter().map(|phrase| phrase.terms.len()).sum::<usize>() <= MOST_TERMS);
            let pieces = query.snippet(&String::from_utf8_lossy(&text));
            assert!(pieces.len() % 2 == 1 && pieces.concat().len() <= SNIPPET_BYTES + 6);
        });
    }
}
