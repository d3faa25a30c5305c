//! Tells marks that are meant as Markdown from those that are part of the text.
//!
//! In doubt they are text, since that loses nothing.

use std::ops::Range;

use comrak::nodes::NodeMath;

use crate::html::is_cjk;

/// Whether what the parser took for a formula is one, and not the stretch between two prices or shell
/// variables, or in escaped brackets. `after` is the text that follows it.
pub fn is_formula(math: &NodeMath, after: &str) -> bool {
    let tex = math.literal.as_str();
    if !math.dollar_math {
        return true;
    }
    if !math.latex && !math.display_math {
        let word = after.split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
        let opens_variable = !["", "s", "st", "nd", "rd", "th"].contains(&word)
            || after.starts_with(['{', '(', '_']);
        if opens_variable || tex.ends_with(['"', '(', '/', ':']) || tex.contains("**") {
            return false;
        }
    }
    let is_padded = tex.starts_with(|c: char| c.is_whitespace() || c.is_control());
    let is_expression = has_signs(tex) && tex.contains(char::is_alphanumeric);
    let is_bracketed = math.latex && math.display_math && !is_padded && !is_expression;
    !is_bracketed && reads_as_tex(tex)
}

pub fn reads_as_tex(tex: &str) -> bool {
    let is_word = |word: &str| {
        let word = word.trim_end_matches([',', '.', ':', ';']);
        word.len() > 1 && word.bytes().all(|byte| byte.is_ascii_alphabetic())
    };
    let has_words = tex.contains(is_cjk)
        || (tex.split_whitespace().nth(1).is_some() && tex.split_whitespace().any(is_word));
    !tex.contains('`') && !tex.trim().is_empty() && (has_signs(tex) || !has_words)
}

fn has_signs(tex: &str) -> bool {
    tex.contains(['\\', '^', '_', '=', '{', '+', '<', '>', '(', '*', '|'])
}

/// Whether the `width` marks at each end of this span of `text` are meant as they stand: `2*3*4`,
/// `a/*.rs b/*.rs`, `__init__.py` or `10~20, 30~40`.
pub fn are_literal(text: &str, span: &Range<usize>, width: usize) -> bool {
    let (before, after) = (&text[..span.start], &text[span.end..]);
    let is_operand = |c: char| c.is_ascii_alphanumeric();
    match text[span.clone()].chars().next() {
        Some('*') if text[..span.end].ends_with("***") => false,
        Some('*') => {
            let is_product = before.ends_with(|c| is_operand(c) || c == ')' || c == ']')
                && after.starts_with(|c| is_operand(c) || c == '(');
            let inside = text.get(..span.end.saturating_sub(width)).unwrap_or_default();
            is_product || (before.ends_with('/') && inside.ends_with('/'))
        }
        Some('_') => {
            let has_member = after.strip_prefix('.').is_some_and(|it| it.starts_with(is_operand));
            width == 2 && (has_member || after.starts_with('(') || before.ends_with(['.', '/']))
        }
        Some('~') => width == 1,
        _ => false,
    }
}
