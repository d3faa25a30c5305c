//! What is being typed at the caret, and the text that would complete it.

use atlas_protocol::{AFTER_MENTION, Mention, SlashCommand};

/// Words that follow an `@` in code, and so are seldom meant as the start of a file's name.
const CODE_WORDS: &str = "apply charset container dataclass deprecated example font-face import \
    include inject input keyframes layer media mixin output override page param property return \
    returns see supports tailwind test theme throws type types use";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sigil {
    Command,
    File,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Typed {
    pub sigil: Sigil,
    /// What a completion replaces, in the browser's UTF-16 units.
    pub start: u32,
    pub end: u32,
    pub query: String,
}

pub fn units(text: &str) -> u32 {
    text.chars().map(|c| c.len_utf16() as u32).sum()
}

impl Typed {
    pub fn at(text: &str, caret: u32) -> Option<Self> {
        let mut passed = 0;
        let split = text.find(|c: char| {
            passed += c.len_utf16() as u32;
            passed > caret
        });
        let (before, after) = text.split_at(split.unwrap_or(text.len()));
        if let Some(mention) = Mention::all(before).last().filter(|mention| mention.open) {
            let closed = before[mention.start..].starts_with("@\"") && after.starts_with('"');
            let (start, end) = (units(&before[..mention.start]), caret + u32::from(closed));
            return Some(Self { sigil: Sigil::File, start, end, query: mention.path });
        }
        // With one space after it, a command shows its hint.
        let query = before.strip_prefix('/')?;
        let name = query.strip_suffix(' ').unwrap_or(query);
        (!name.contains(char::is_whitespace)).then(|| Self {
            sigil: Sigil::Command,
            start: 0,
            end: caret,
            query: query.into(),
        })
    }

    /// The commands that match, and the hint to show. Names that start with the query come first.
    pub fn commands(&self, offered: &[SlashCommand]) -> (Vec<Completion>, String) {
        if let Some(name) = self.query.strip_suffix(' ') {
            let command = offered.iter().find(|c| c.name == name && !c.hint.is_empty());
            return (Vec::new(), command.map(|c| c.hint.clone()).unwrap_or_default());
        }
        let (query, mut ranks) = (self.query.to_ascii_lowercase(), [const { Vec::new() }; 3]);
        for SlashCommand { name, description, hint } in offered {
            let rank = match name.to_ascii_lowercase().find(&query) {
                Some(0) => usize::from(name.len() > query.len()),
                Some(_) => 2,
                None => continue,
            };
            let (name, hint, detail) = (format!("/{name}"), hint.clone(), description.clone());
            ranks[rank].push(Completion { text: name.clone(), name, hint, detail });
        }
        (ranks.into_iter().flatten().collect(), String::new())
    }

    /// Whether Enter may take this completion unasked. A file must have a part of its path that starts
    /// as typed, since a sentence may end in a word such as `@media`, which many paths match loosely.
    pub fn clearly_means(&self, completion: &Completion) -> bool {
        let query = self.query.to_lowercase();
        let path = ["/", &completion.detail, &completion.name].concat().to_lowercase();
        let is_code = CODE_WORDS.split(' ').any(|it| it == query.trim_end_matches(AFTER_MENTION));
        self.sigil == Sigil::Command || path.contains(&format!("/{query}")) && !is_code
    }

    pub fn is_whole_command(&self, completion: &Completion) -> bool {
        self.sigil == Sigil::Command && completion.text[1..] == self.query
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Completion {
    text: String,
    pub name: String,
    pub hint: String,
    pub detail: String,
}

impl Completion {
    pub fn file(path: &str) -> Self {
        let slash = path.strip_suffix('/').unwrap_or(path).rfind('/');
        let (folder, name) = path.split_at(slash.map_or(0, |at| at + 1));
        let (name, detail) = (name.into(), folder.into());
        Self { text: Mention::write(path), name, hint: String::new(), detail }
    }

    /// The text to insert, and how far before its end the caret goes. Inside a folder, the search
    /// goes on.
    pub fn insertion(&self, go_inside: bool) -> (String, u32) {
        match go_inside && self.name.ends_with('/') {
            true => (self.text.clone(), self.text.ends_with('"').into()),
            false => (format!("{} ", self.text), 0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn typed(with_caret: &str) -> Option<(Sigil, u32, u32, String)> {
        let (before, after) = with_caret.split_once('|').unwrap();
        let typed = Typed::at(&format!("{before}{after}"), units(before))?;
        Some((typed.sigil, typed.start, typed.end, typed.query))
    }

    #[test]
    fn a_mention_is_found_by_the_browsers_units() {
        assert_eq!(typed("😀 @ма| rest"), Some((Sigil::File, 3, 6, "ма".into())));
        assert_eq!(typed("@\"a b/|\" rest"), Some((Sigil::File, 0, 7, "a b/".into())));
        assert_eq!(typed("/review @|"), Some((Sigil::File, 8, 9, String::new())));
        for done in ["@a |", "@\"a b\"|", "me@ex|", "|@a"] {
            assert_eq!(typed(done), None, "{done}");
        }
    }

    #[test]
    fn only_the_start_of_a_name_clearly_means_a_file() {
        let means = |text: &str| {
            let typed = Typed::at(text, units(text)).unwrap();
            typed.clearly_means(&Completion::file("src/ui/MediaPlayer.tsx"))
        };
        assert!(["@med", "@ui/", "@src/ui/M", "@mediaplayer.tsx"].into_iter().all(means));
        assert!(!["no @media", "no @media.", "@player", "@smp"].into_iter().any(means));
    }

    #[test]
    fn a_command_is_the_first_word_only() {
        assert_eq!(typed("/re|"), Some((Sigil::Command, 0, 3, "re".into())));
        for other in ["see /re|", "/review th|", "/review\n|"] {
            assert_eq!(typed(other), None, "{other}");
        }
    }
}
