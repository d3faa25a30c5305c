//! One frame, unfolded: its exact bytes, or the same with JSON's structure laid out.

use atlas_protocol::{
    ConversationId, Frame, Html, INSPECTED_BYTES, html, reorders_text, size_words,
};

/// The deepest level that is indented further, which bounds what a line of brackets can grow to.
const DEEPEST: usize = 16;

pub fn bytes(id: ConversationId, frame: &Frame, pretty: bool) -> Html {
    let body = &frame.body;
    let mut end = body.len().min(INSPECTED_BYTES);
    // A cut inside a character would show as bytes that are not UTF-8.
    while end + 3 > INSPECTED_BYTES && body.get(end).is_some_and(|byte| byte & 0xc0 == 0x80) {
        end -= 1;
    }
    let shown = &body[..end];
    let text = if pretty { exactly(&lay_out(shown)) } else { exactly(shown) };
    html! {
        p {
            @if matches!(shown.trim_ascii_start().first(), Some(b'{' | b'[')) {
                button type="button" class="button quiet" data-pretty=(!pretty) {
                    @if pretty { "Exact bytes" } @else { "Pretty-print" }
                }
            }
            a class="button quiet" href={ "/api/conversations/" (id) "/frames/" (frame.seq) }
                download={ "frame-" (frame.seq) ".txt" } { "Download" }
            @if end < body.len() {
                span { "The first " (size_words(end as u64)) " of " (size_words(body.len() as u64)) }
            }
        }
        pre tabindex="0" { (text) }
    }
}

/// The bytes as text. Those that are not UTF-8, cannot be seen or reorder text are spelled out.
fn exactly(bytes: &[u8]) -> Html {
    let is_hidden = |c: char| {
        (c.is_control() && c != '\n') || reorders_text(c) || matches!(c, '\u{200b}' | '\u{feff}')
    };
    // Each piece is text, and then the bytes to spell out. A run of those needs only one element.
    let mut pieces: Vec<(&str, Vec<u8>)> = Vec::new();
    let mut add = |text, hidden: &[u8]| match (text, pieces.last_mut()) {
        ("", Some((_, run))) => run.extend(hidden),
        _ => pieces.push((text, hidden.to_vec())),
    };
    for chunk in bytes.utf8_chunks() {
        for part in chunk.valid().split_inclusive(is_hidden) {
            let text = part.trim_end_matches(is_hidden);
            add(text, &part.as_bytes()[text.len()..]);
        }
        add("", chunk.invalid());
    }
    html! {
        @for (text, hidden) in pieces {
            (text)
            @if !hidden.is_empty() { mark { @for byte in hidden { (format!("\\x{byte:02x}")) } } }
        }
    }
}

/// JSON with line breaks and indents. Only the space between tokens changes, so numbers, escapes, the
/// order of keys and a cut-off end stay as they were sent. A parser would keep none of them.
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
        &*exactly(b"<\xc3\xa9\0\xff>\r"),
        "&lt;é<mark>\\x00\\xff</mark>&gt;<mark>\\x0d</mark>"
    );
}
