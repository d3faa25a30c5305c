//! Tells which code spans, links and words in a message name a file.

use std::ops::Range;

use atlas_protocol::path_and_line;
use percent_encoding::percent_decode_str;

use crate::html::is_cjk;

/// A path, and a line in it.
pub type File = (String, Option<u64>);

const PATH_BYTES: usize = 500;
/// The extensions that make a file of a name without a folder or a line. Any other `a.b` is mostly
/// a field or a method.
const EXTENSIONS: &str = "c cc cpp cs css csv dart ex go h hpp html java jpg js json jsx kt lock lua \
    md mjs nix php png proto py rb rs scss sh sql svelte svg swift tf toml ts tsx txt vue xml yaml yml zig";
/// The files that have no extension.
const NAMES: &str = "BUILD CODEOWNERS Containerfile Dockerfile Gemfile Jenkinsfile Justfile LICENSE \
    Makefile Procfile README Rakefile Vagrantfile justfile makefile .env .gitignore";

/// The file and the line that a code span names.
pub fn of_code(code: &str) -> Option<File> {
    let (path, line) = path_and_line(code);
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let has_extension = extension.starts_with(|c: char| c.is_ascii_alphabetic());
    let is_file = match (folder, name) {
        ("", _) if line.is_none() || !has_extension => is_known(name),
        ("", _) => !["com", "org", "net", "io", "local"].contains(&extension),
        _ => has_extension || name.is_empty() || line.is_some() || is_known(name),
    };
    let is_plain = |c: char| c.is_alphanumeric() || "/._-+@[]".contains(c);
    // Routers name folders `(group)` and `(.)photo`, and files `$id.tsx`.
    let is_plain_part = |(index, part): (usize, &str)| {
        let group = part.strip_prefix('(').and_then(|rest| rest.split_once(')'));
        let (group, rest) = group.unwrap_or(("", part));
        group.chars().chain(rest.chars()).all(|c| is_plain(c) || (c == '$' && index > 0))
    };
    (is_file && path.len() <= PATH_BYTES && path.split('/').enumerate().all(is_plain_part))
        .then(|| (path.into(), line.map(Into::into)))
}

fn is_known(name: &str) -> bool {
    let extension = name.rsplit_once('.').filter(|(stem, _)| !stem.is_empty()).map(|it| it.1);
    NAMES.split(' ').any(|known| known == name)
        || EXTENSIONS.split(' ').any(|known| Some(known) == extension)
}

/// The words of a text that name a file of a known kind, and a line in it.
pub fn in_prose(text: &str) -> Vec<(Range<usize>, File)> {
    let has_line = |text: &str| {
        text.split(':').skip(1).any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    if !has_line(text) {
        return Vec::new();
    }
    let is_gap = |c: char| c.is_whitespace() || is_cjk(c);
    let mut end = 0;
    let files = text.split_inclusive(is_gap).filter_map(|piece| {
        end += piece.len();
        let word = piece.trim_start_matches(['(', '"']);
        let start = end - word.len();
        let word = word.trim_end_matches(|c| is_gap(c) || ".,;:!?)\"".contains(c));
        let file = of_code(word).filter(|_| has_line(word))?;
        is_known(file.0.rsplit('/').next()?).then(|| (start..start + word.len(), file))
    });
    files.collect()
}

/// The file and the line that an address names, if it has no scheme or `file:`.
pub fn of_link(url: &str) -> Option<File> {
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
    for path in ["app/(auth)/page.tsx", "app/(.)photo/a.tsx", "routes/$id.tsx", "Makefile"] {
        assert_eq!(of_code(&format!("{path}:7")), file(path, Some(7)));
    }
    for code in ["open(a/b.rs)", "$HOME/a.rs", "localhost:80"] {
        assert_eq!(of_code(code), None, "{code}");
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
