//! Tells which code spans and links in a message name a file.

use atlas_protocol::path_and_line;
use percent_encoding::percent_decode_str;

const PATH_BYTES: usize = 500;
/// The extensions that make a file of a name without a folder or a line. Any other `a.b` is mostly
/// a field or a method.
const EXTENSIONS: &str = "c cc cpp cs css csv dart ex go h hpp html java jpg js json jsx kt lock lua \
    md mjs nix php png proto py rb rs scss sh sql svelte svg swift tf toml ts tsx txt vue xml yaml yml zig";

/// The file and the line that a code span names.
pub fn of_code(code: &str) -> Option<(String, Option<u64>)> {
    let (path, line) = path_and_line(code);
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let has_extension = extension.starts_with(|c: char| c.is_ascii_alphabetic());
    let is_file = match (folder, name) {
        ("", _) if line.is_none() || !has_extension => {
            EXTENSIONS.split(' ').any(|known| known == extension)
                && name.len() > extension.len() + 1
        }
        ("", _) => !["com", "org", "net", "io", "local"].contains(&extension),
        _ => has_extension || name.is_empty() || line.is_some(),
    };
    let is_plain = |c: char| c.is_alphanumeric() || "/._-+@[]".contains(c);
    (is_file && path.len() <= PATH_BYTES && path.chars().all(is_plain))
        .then(|| (path.into(), line.map(Into::into)))
}

/// The file and the line that an address names, if it has no scheme or `file:`.
pub fn of_link(url: &str) -> Option<(String, Option<u64>)> {
    let (path, line) = path_and_line(url.strip_prefix("file://").unwrap_or(url));
    let path = path.split('#').next()?;
    let has_scheme = path.split('/').next()?.contains(':') || path.starts_with("//");
    (!has_scheme && !path.is_empty() && !path.starts_with("www."))
        .then(|| (percent_decode_str(path).decode_utf8_lossy().into(), line.map(Into::into)))
}

#[test]
fn files_are_told_from_other_code_and_addresses() {
    let file = |path: &str, line| Some((path.to_owned(), line));
    for code in ["src/a.rs:12", "src/a.rs:12:5", "src/a.rs:12-20", "src/a.rs#L12-L20"] {
        assert_eq!(of_code(code), file("src/a.rs", Some(12)), "{code}");
    }
    for code in ["Cargo.toml", "/home/me/文書.odt", "app/[id]/page.tsx", "src/store/", "a/.env"] {
        assert_eq!(of_code(code), file(code, None));
    }
    for code in ["self.name", "a/b", "1.2/3.4", "cat a.rs", "*.rs", ".rs", "a.com:80", "a::b", "/"]
    {
        assert_eq!(of_code(code), None, "{code}");
    }
    assert_eq!(of_link("file:///a%20b/c.rs#L3"), file("/a b/c.rs", Some(3)));
    assert_eq!(of_link("README.md#install"), file("README.md", None));
    for url in
        ["javascript:alert(1)", "data:text/html,x", "//a.com/b.rs", "#top", "https://a.com:80"]
    {
        assert_eq!(of_link(url), None, "{url}");
    }
}
