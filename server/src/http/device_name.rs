//! A name for a browser that its owner recognises in the list of devices.

/// The browsers, by a sign in their user agents. The first match counts, since most also name those
/// that they descend from.
const BROWSERS: [(&str, &str); 8] = [
    ("Edg", "Edge"),
    ("OPR/", "Opera"),
    ("SamsungBrowser/", "Samsung Internet"),
    ("Firefox/", "Firefox"),
    ("FxiOS/", "Firefox"),
    ("CriOS/", "Chrome"),
    ("Chrome/", "Chrome"),
    ("Safari/", "Safari"),
];

const SYSTEMS: [(&str, &str); 7] = [
    ("iPad", "iPad"),
    ("iPhone", "iPhone"),
    ("Android", "Android"),
    ("CrOS", "ChromeOS"),
    ("Windows", "Windows"),
    ("Macintosh", "Mac"),
    ("Linux", "Linux"),
];

/// The device's name. `traits` is what the login page's script found, unless a link bypassed it.
pub fn of(user_agent: &str, traits: Option<&str>) -> String {
    let find = |table: &[(&str, &'static str)]| {
        table.iter().find(|(sign, _)| user_agent.contains(sign)).map(|(_, name)| *name)
    };
    let has = |word| traits.map(|traits| traits.contains(word));
    let browser = if has("app") == Some(true) { Some("Atlas app") } else { find(&BROWSERS) };
    let system = match (find(&SYSTEMS), has("touch")) {
        (Some("Mac"), Some(true)) => Some("iPad"),
        (Some("Mac"), None) if browser == Some("Safari") => Some("Mac or iPad"),
        (system, _) => system,
    };
    let browser = browser.unwrap_or("Browser");
    system.map_or(browser.into(), |system| format!("{browser} on {system}"))
}

#[test]
fn common_browsers_get_their_names() {
    let mac = "(Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 Version/18.0 Safari/605.1";
    for (user_agent, traits, name) in [
        (mac, None, "Safari on Mac or iPad"),
        (mac, Some(""), "Safari on Mac"),
        (mac, Some("touch "), "Safari on iPad"),
        (mac, Some("touch app"), "Atlas app on iPad"),
        ("(iPhone; CPU iPhone OS like Mac OS X) CriOS/130 Safari/604.1", None, "Chrome on iPhone"),
        ("(Linux; Android 10; K) Chrome/130.0 Mobile Safari/537.36", None, "Chrome on Android"),
        ("(Windows NT 10.0) Chrome/130.0 Safari/537.36 Edg/130.0", None, "Edge on Windows"),
        ("(X11; Linux x86_64; rv:130.0) Gecko/20100101 Firefox/130.0", None, "Firefox on Linux"),
        ("<script>", None, "Browser"),
    ] {
        assert_eq!(of(user_agent, traits), name);
    }
}
