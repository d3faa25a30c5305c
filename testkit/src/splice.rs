//! Applies a splice to an entry's HTML, as the page does to its DOM. It relies on the renderer's
//! promise that every element is closed and that `<`, `>` and `&` stand only in markup.

use atlas_protocol::Splice;

pub fn apply(html: &str, splice: &Splice) -> String {
    // The offsets of the elements around the point: the entry, the part, and so on inwards.
    let (mut around, mut point) = (Vec::new(), 0);
    for &index in &splice.path {
        assert!(html[point..].starts_with('<'), "{splice:?} does not fit {html}");
        around.push(point);
        point = (0..index).fold(token_end(html, point), |at, _| node_end(html, at));
    }
    let mut units = splice.keep as usize;
    while units > 0 {
        let (rest, first) = (&html[point..], html[point..].chars().next().expect("more text"));
        assert!(first != '<', "{splice:?} keeps more text than there is in {html}");
        point +=
            if first == '&' { rest.find(';').expect("an entity") + 1 } else { first.len_utf8() };
        units -= first.len_utf16();
    }

    let text = splice.text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let mut spliced = html[..point].to_owned() + &text.replace('"', "&quot;");
    for (depth, &start) in around[1..].iter().rev().enumerate() {
        let name = html[start + 1..].split([' ', '>']).next().expect("a tag");
        spliced += &format!("{}</{name}>", splice.html.get(depth).map_or("", |html| html));
    }
    spliced + &html[node_end(html, around[1])..]
}

/// The end of the tag or the text that starts here.
fn token_end(html: &str, at: usize) -> usize {
    let rest = &html[at..];
    at + if rest.starts_with('<') { rest.find('>').map(|end| end + 1) } else { rest.find('<') }
        .expect("well-formed HTML")
}

fn node_end(html: &str, start: usize) -> usize {
    assert!(!html[start..].starts_with("</"), "a path leads past the last child in {html}");
    let mut at = token_end(html, start);
    if !html[start..].starts_with('<') || html[..at].ends_with("/>") {
        return at;
    }
    while !html[at..].starts_with("</") {
        at = node_end(html, at);
    }
    token_end(html, at)
}
