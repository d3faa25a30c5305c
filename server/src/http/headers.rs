//! The headers that confine what a browser does with a response.

use axum::{
    http::{HeaderName, HeaderValue, header::*},
    response::Response,
};
use url::form_urlencoded::byte_serialize;

/// The headers that each response gets, unless it has its own.
const DEFAULTS: [(&str, &str); 5] = [
    ("cache-control", "no-store"),
    ("content-security-policy", "default-src 'none'; frame-ancestors 'none'"),
    ("cross-origin-resource-policy", "same-origin"),
    // With `no-referrer`, browsers would send the login form with `Origin: null`.
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

pub async fn harden(mut response: Response) -> Response {
    for (name, value) in DEFAULTS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

/// The policy that lets a page load Atlas's own files and nothing else.
pub fn page_policy(nonce: &str) -> [(HeaderName, String); 1] {
    let policy = format!(
        "default-src 'none'; script-src 'self' 'nonce-{nonce}' 'wasm-unsafe-eval'; \
         style-src 'self'; img-src 'self' data:; connect-src 'self'; form-action 'self'; \
         manifest-src 'self'; media-src 'self'; base-uri 'none'; frame-ancestors 'none'"
    );
    [(CONTENT_SECURITY_POLICY, policy)]
}

/// The header that keeps a login page's address, which may hold a secret, out of the `Referer` of
/// its style sheet, and so out of a proxy's log.
pub const SECRET_ADDRESS: [(HeaderName, &str); 1] = [(REFERRER_POLICY, "strict-origin")];

/// The headers that have a browser show a file only as an image of this type, or else save it.
pub fn download_headers(name: &str, image_type: Option<String>) -> [(HeaderName, String); 2] {
    let disposition = if image_type.is_some() { "inline" } else { "attachment" };
    // RFC 8187 has no `+` for a space, and no bare `*`.
    let name: String = byte_serialize(name.as_bytes()).collect();
    let name = name.replace('+', "%20").replace('*', "%2A");
    [
        (CONTENT_TYPE, image_type.unwrap_or_else(|| "application/octet-stream".into())),
        (CONTENT_DISPOSITION, format!("{disposition}; filename*=UTF-8''{name}")),
    ]
}
