//! Colours code a line at a time, within bounds.

use std::sync::LazyLock;

use atlas_protocol::{Html, html, html::printable};
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

/// The longest line that is coloured. After a longer one the rest of its block is plain, since the
/// grammar has lost its place.
const LONGEST_LINE: usize = 1000;

/// The bytes of code that one message may have coloured.
const MOST_BYTES: usize = 400 << 10;

/// The deepest nesting of scopes. A grammar beyond it has gone astray, and grows slower with each line.
const DEEPEST: usize = 100;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

/// Prefixes of scopes, with their CSS classes. The first that fits counts.
static CLASSES: LazyLock<Vec<(Scope, &str)>> = LazyLock::new(|| {
    let classes = [
        ("", "keyword.operator"),
        ("hc", "comment"),
        ("hf", "entity.name.function support.function support.macro variable.function"),
        ("hf", "meta.diff.range meta.mapping.key"),
        ("hs", "string markup.raw"),
        ("hk", "keyword storage entity.name.tag markup.heading variable.language"),
        ("hn", "constant support.constant entity.other.attribute-name"),
        ("ht", "entity.name entity.other.inherited-class support.type support.class"),
        ("hi", "markup.inserted"),
        ("hd", "markup.deleted"),
    ];
    let scopes = |(class, scopes): (&'static str, &'static str)| {
        scopes.split(' ').filter_map(move |scope| Some((Scope::new(scope).ok()?, class)))
    };
    classes.into_iter().flat_map(scopes).collect()
});

/// The licences of the grammars, which their package keeps in no form but its own.
pub fn grammar_licences() -> String {
    let all = two_face::acknowledgement::listing();
    let notices = all.for_syntaxes().iter();
    notices.map(|it| format!("--- {}\n\n{}\n\n", it.rel_path.display(), it.text.trim())).collect()
}

/// A highlighter for the blocks of code in one message or file, which share a budget.
#[derive(Default)]
pub struct Highlighter {
    block: Option<Block>,
    bytes: usize,
}

struct Block {
    parser: ParseState,
    scopes: ScopeStack,
}

// SAFETY: `ParseState` lacks `Send` only for the raw pointers in Oniguruma's `Region`. They lead to
// `malloc`ed arrays that the region alone owns (a clone copies them) and no thread is tied to.
unsafe impl Send for Block {}

impl Highlighter {
    /// One that colours nothing.
    pub(super) fn spent() -> Self {
        Self { block: None, bytes: MOST_BYTES }
    }

    pub fn begin(&mut self, language: &str) {
        let token = match language {
            "" | "text" | "txt" | "console" => None,
            "shell" => Some("sh"),
            "math" => Some("tex"),
            "jsx" => Some("tsx"),
            "jsonc" => Some("json"),
            "csharp" => Some("cs"),
            "golang" => Some("go"),
            other => Some(other),
        };
        self.block = token
            .and_then(|token| SYNTAXES.find_syntax_by_token(token))
            .map(|syntax| Block { parser: ParseState::new(syntax), scopes: ScopeStack::new() });
    }

    /// The block's next line as HTML, unless it is to be plain.
    pub fn line(&mut self, line: &str) -> Option<Html> {
        let (mut html, mut from) = (Html::default(), 0);
        for (end, class) in self.runs(line)? {
            let text = line.get(from..end)?;
            match class {
                "" => html.push_printable(text),
                _ => html.push(html! { span class=(class) { (printable(text)) } }),
            }
            from = end;
        }
        Some(html)
    }

    /// The block's next line as runs of one colour: where each ends, and its class or nothing.
    pub fn runs(&mut self, line: &str) -> Option<Vec<(usize, &'static str)>> {
        let mut block = self.block.take()?;
        self.bytes += line.len();
        if line.len() > LONGEST_LINE || self.bytes > MOST_BYTES || block.scopes.len() > DEEPEST {
            return None;
        }
        let mut runs: Vec<(usize, &str)> = Vec::new();
        let changes = block.parser.parse_line(line, &SYNTAXES).ok()?;
        let changes = changes.iter().map(|(at, change)| (*at, Some(change)));
        for (at, change) in changes.chain([(line.len(), None)]) {
            if at > runs.last().map_or(0, |(end, _)| *end) {
                let class = class(&block.scopes);
                runs.pop_if(|(_, last)| *last == class);
                runs.push((at, class));
            }
            if let Some(change) = change {
                block.scopes.apply(change).ok()?;
            }
        }
        self.block = Some(block);
        Some(runs)
    }
}

fn class(scopes: &ScopeStack) -> &'static str {
    let class = |scope: &Scope| CLASSES.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope));
    scopes.as_slice().iter().rev().find_map(class).map_or("", |(_, class)| class)
}
