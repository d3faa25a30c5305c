//! One frame, unfolded: its exact bytes, or the same with JSON's structure laid out.

use atlas_protocol::{ConversationId, Frame, INSPECTED_BYTES, size_words};
use atlas_transcript::escape;

/// Deeper levels are not indented further, which bounds what a line of brackets can grow to.
const DEEPEST: usize = 16;

pub fn draw(id: ConversationId, frame: &Frame, pretty: bool) -> String {
    let body = &frame.body;
    let mut end = body.len().min(INSPECTED_BYTES);
    // A cut inside a character would show as bytes that are not UTF-8.
    while end + 3 > INSPECTED_BYTES && body.get(end).is_some_and(|byte| byte & 0xc0 == 0x80) {
        end -= 1;
    }
    let shown = &body[..end];
    let text = if pretty { exactly(&lay_out(shown)) } else { exactly(shown) };
    let other = match matches!(shown.trim_ascii_start().first(), Some(b'{' | b'[')) {
        true => format!(
            r#"<button type="button" class="button quiet" data-pretty="{}">{}</button>"#,
            !pretty,
            if pretty { "Exact bytes" } else { "Pretty-print" }
        ),
        false => String::new(),
    };
    let cut = match end < body.len() {
        true => format!(
            "<span>The first {} of {}</span>",
            size_words(end as u64),
            size_words(body.len() as u64)
        ),
        false => String::new(),
    };
    format!(
        r#"<p>{other}<a class="button quiet" href="/api/conversations/{id}/frames/{seq}" download="frame-{seq}.txt">Download</a>{cut}</p><pre tabindex="0">{text}</pre>"#,
        seq = frame.seq
    )
}

/// Bytes that are not UTF-8, and characters that cannot be seen or that reorder text, are spelled out.
fn exactly(bytes: &[u8]) -> String {
    let hidden = |c: char| {
        (c.is_control() && c != '\n')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{200b}' | '\u{feff}')
    };
    let spell = |bytes: &[u8]| {
        bytes.iter().map(|byte| format!("<mark>\\x{byte:02x}</mark>")).collect::<String>()
    };
    let mut html = String::new();
    for chunk in bytes.utf8_chunks() {
        for part in chunk.valid().split_inclusive(hidden) {
            let plain = part.strip_suffix(hidden).unwrap_or(part);
            html += &(escape(plain) + &spell(&part.as_bytes()[plain.len()..]));
        }
        html += &spell(chunk.invalid());
    }
    // Each mark is an element, and a run of them needs only one.
    html.replace("</mark><mark>", "")
}

/// Changes only the space between tokens, so numbers, escapes, the order of keys and a cut-off end
/// stay as they were sent. A parser would keep none of them.
fn lay_out(json: &[u8]) -> Vec<u8> {
    let (mut out, mut depth) = (Vec::new(), 0_usize);
    let (mut in_string, mut escaped, mut opened) = (false, false, false);
    let new_line = |out: &mut Vec<u8>, depth: usize| {
        out.push(b'\n');
        out.resize(out.len() + 2 * depth.min(DEEPEST), b' ');
    };
    for &byte in json {
        if in_string {
            out.push(byte);
            (in_string, escaped) = (escaped || byte != b'"', !escaped && byte == b'\\');
            continue;
        }
        if byte.is_ascii_whitespace() {
            continue;
        }
        let closes = matches!(byte, b'}' | b']');
        depth = depth.saturating_sub(closes.into());
        if opened != closes {
            new_line(&mut out, depth);
        }
        out.push(byte);
        (in_string, opened) = (byte == b'"', matches!(byte, b'{' | b'['));
        depth += usize::from(opened);
        match byte {
            b',' => new_line(&mut out, depth),
            b':' => out.push(b' '),
            _ => {}
        }
    }
    out
}

#[test]
fn laying_out_keeps_every_token() {
    let json = br#"{"b":1.10, "a":[],"b":["{\",\\",{"cut":"of"#;
    let expected = "{\n  \"b\": 1.10,\n  \"a\": [],\n  \"b\": [\n    \"{\\\",\\\\\",\n    {\n      \"cut\": \"of";
    assert_eq!(String::from_utf8(lay_out(json)).unwrap(), expected);
}

#[test]
fn what_cannot_be_seen_is_spelled_out() {
    assert_eq!(
        exactly(b"<\xc3\xa9\0\xff>\r"),
        "&lt;é<mark>\\x00\\xff</mark>&gt;<mark>\\x0d</mark>"
    );
}
