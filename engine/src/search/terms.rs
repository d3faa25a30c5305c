//! Splits text into the terms that are indexed and asked for. The databases only compare them.

use std::{borrow::Cow, collections::HashMap, ops::Range};

use atlas_store::GAP;
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

/// The longest term. Of a longer word only the beginning counts.
const TERM_BYTES: usize = 64;
/// The most parts of a word. One with more is data, such as Base64, and is found only whole.
const MOST_PARTS: usize = 12;
/// The most positions that Postgres keeps of one term in one passage.
const MOST_REPEATS: usize = 255;

pub struct Term<'a> {
    pub text: Cow<'a, str>,
    /// The bytes of the source that it stands for.
    pub place: Range<usize>,
    /// Whether it is of a script without spaces, and so holds a character and the next one, if any.
    pub is_unspaced: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Letter,
    Unspaced,
    Emoji,
    /// A combining mark, which belongs to the character before it.
    Mark,
    Other,
}

fn class(c: char) -> Class {
    match u32::from(c) {
        ..0x80 if c.is_ascii_alphanumeric() => Class::Letter,
        ..0x80 => Class::Other,
        // Hangul's vowels and finals, and the half-width voicing marks.
        0x1160..=0x11ff | 0xff9e | 0xff9f => Class::Mark,
        _ if is_combining_mark(c) => Class::Mark,
        0x2600..=0x27bf | 0x2b50 | 0x1f300..=0x1faff => Class::Emoji,
        _ if !c.is_alphanumeric() => Class::Other,
        // Thai, Lao, Myanmar, Hangul, Khmer, and the scripts of Chinese and Japanese.
        0xe00..=0xeff | 0x1000..=0x109f | 0x1100..=0x115f | 0x1780..=0x17ff => Class::Unspaced,
        0x3000..=0x9fff | 0xac00..=0xd7ff | 0xf900..=0xfaff | 0xff66..=0xffdc => Class::Unspaced,
        0x20000..=0x3ffff => Class::Unspaced,
        _ => Class::Letter,
    }
}

/// The word without case, accents or width.
fn fold(word: &str) -> Cow<'_, str> {
    if word.is_ascii() {
        let word = &word[..word.len().min(TERM_BYTES)];
        let has_capitals = word.bytes().any(|byte| byte.is_ascii_uppercase());
        return if has_capitals { word.to_ascii_lowercase().into() } else { word.into() };
    }
    let mut plain = String::new();
    for c in word.nfkd().flat_map(char::to_lowercase).take(TERM_BYTES * 3) {
        match c {
            // Accents, the vowel points of Hebrew and Arabic, and variation selectors.
            '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5c7}' | '\u{64b}'..='\u{65f}' => {}
            '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}' => {}
            'ß' => plain.push_str("ss"),
            'æ' => plain.push_str("ae"),
            'œ' => plain.push_str("oe"),
            'ς' => plain.push('σ'),
            'ø' => plain.push('o'),
            'ł' => plain.push('l'),
            'đ' => plain.push('d'),
            'ı' => plain.push('i'),
            _ if class(c) == Class::Other => {}
            _ => plain.push(c),
        }
    }
    let mut plain: String = plain.nfc().collect();
    plain.truncate(plain.floor_char_boundary(TERM_BYTES));
    plain.into()
}

fn term(text: &str, place: Range<usize>, is_unspaced: bool) -> Term<'_> {
    Term { text: fold(&text[place.clone()]), place, is_unspaced }
}

/// The words of a text, in order.
pub fn words(text: &str) -> Vec<Term<'_>> {
    let mut units: Vec<(Class, Range<usize>)> = Vec::new();
    for (at, c) in text.char_indices() {
        let (class, end) = (class(c), at + c.len_utf8());
        match (units.last_mut().filter(|(_, last)| last.end == at), class) {
            (Some((_, last)), Class::Mark) | (Some((Class::Letter, last)), Class::Letter) => {
                last.end = end
            }
            (_, Class::Mark | Class::Other) => {}
            _ => units.push((class, at..end)),
        }
    }
    let word = |(index, (class, place)): (usize, &(Class, Range<usize>))| {
        let end = match (class, units.get(index + 1)) {
            (Class::Unspaced, Some((Class::Unspaced, next))) if next.start == place.end => next.end,
            _ => place.end,
        };
        Term { place: place.clone(), ..term(text, place.start..end, *class == Class::Unspaced) }
    };
    units.iter().enumerate().map(word).filter(|term| !term.text.is_empty()).collect()
}

/// Where the second and later parts of a word begin, as in `parse|HTTP|Header` and `utf8|Text`.
pub fn camel_case_splits(word: &str) -> Vec<usize> {
    let mut starts = Vec::new();
    let (mut letters, mut before) = (word.char_indices().peekable(), None::<char>);
    while let Some((at, c)) = letters.next() {
        let begins_word = letters.peek().is_some_and(|(_, next)| next.is_lowercase());
        if c.is_uppercase() && before.is_some_and(|before| before.is_lowercase() || begins_word) {
            starts.push(at);
        }
        before = Some(c);
    }
    starts
}

/// All that a passage is found by: its words, then the parts and the endings of its identifiers,
/// and its versions without their `v`.
pub fn of_passage(text: &str) -> Vec<Term<'_>> {
    let (mut terms, mut parts) = (words(text), Vec::new());
    let gap = || Term { text: GAP.into(), place: 0..0, is_unspaced: false };
    for (index, Term { place, .. }) in terms.iter().enumerate() {
        if let [b'v' | b'V', b'0'..=b'9', ..] = text[place.clone()].as_bytes() {
            let is_joined = |pair: &&[Term]| {
                matches!(text.get(pair[0].place.end..pair[1].place.start), Some("." | "-" | "+"))
            };
            let rest = terms[index..].windows(2).take_while(is_joined).take(MOST_PARTS);
            parts.extend([gap(), term(text, place.start + 1..place.end, false)]);
            parts.extend(rest.map(|pair| term(text, pair[1].place.clone(), false)));
        }
        let camel_case_splits = camel_case_splits(&text[place.clone()]);
        if (1..MOST_PARTS).contains(&camel_case_splits.len()) {
            let inner = camel_case_splits.iter().map(|at| place.start + at);
            let cuts: Vec<_> = [place.start].into_iter().chain(inner).chain([place.end]).collect();
            parts.push(gap());
            parts.extend(cuts.windows(2).map(|part| term(text, part[0]..part[1], false)));
            for &start in &cuts[1..cuts.len() - 2] {
                parts.extend([gap(), term(text, start..place.end, false)]);
            }
        }
    }
    terms.extend(parts.into_iter().filter(|part| !part.text.is_empty()));
    terms
}

/// A passage's terms with a space after each, and within what both databases can hold.
pub fn indexed(text: &str) -> String {
    let (terms, mut counts) = (of_passage(text), HashMap::new());
    let mut line = String::with_capacity(text.len());
    for term in &terms {
        let count = counts.entry(&*term.text).and_modify(|count| *count += 1).or_insert(1);
        line.extend([if *count <= MOST_REPEATS { &term.text } else { GAP }, " "]);
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_becomes_these_terms() {
        for (text, terms) in [
            ("Fix src/a_b.rs:12!", "fix src a b rs 12 "),
            ("parseHTTPHeader", "parsehttpheader · parse http header · httpheader "),
            ("v1.2.3-rc1. vat", "v1 2 3 rc1 vat · 1 2 3 rc1 "),
            ("utf8Text A1B2", "utf8text a1b2 · utf8 text "),
            ("Café cafe\u{301} STRAẞE İı Ｆｕｌｌ ΟΔΟΣ", "cafe cafe strasse ii full οδοσ "),
            ("用API全文検索", "用 api 全文 文検 検索 索 "),
            ("ﾃﾞｰ テ\u{3099}ー 한글 \u{1112}\u{1161}\u{11ab}", "デー ー デー ー 한글 글 한 "),
            ("हिन्दी ✅\u{fe0f}ok \0'\"\\#\u{301}", "हिन्दी ✅ ok "),
        ] {
            assert_eq!(indexed(text), terms, "{text}");
        }
    }

    #[test]
    fn fuzz_no_term_holds_anything_that_a_database_would_interpret() {
        atlas_fuzz::fuzz(2000, |rng| {
            let noise = String::from_iter((0..40).map(|_| rng.char('\0'..'\u{1ffff}')));
            let text = atlas_fuzz::mutate(rng, format!("parseHttp ⑴ ½ ŉ ﷺ 検索 é {noise}"));
            let text = String::from_utf8_lossy(&text);
            for term in of_passage(&text) {
                let is_plain = |c: char| !c.is_ascii() || matches!(c, 'a'..='z' | '0'..='9');
                assert!((1..=TERM_BYTES).contains(&term.text.len()));
                assert!(term.text.chars().all(is_plain), "{}", term.text);
                assert!(text.get(term.place).is_some());
            }
        });
    }
}
