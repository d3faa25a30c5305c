//! The page's scripts, WebAssembly and style sheet, which the build script compressed, and the files
//! that let it be installed.

use std::sync::LazyLock;

use atlas_app::{Assets, api::Build};
use axum::{
    extract::{Path, RawQuery},
    http::{
        HeaderMap,
        header::{
            ACCEPT_ENCODING, CACHE_CONTROL, CONTENT_ENCODING, CONTENT_SECURITY_POLICY,
            CONTENT_TYPE, VARY,
        },
    },
    response::{IntoResponse, Redirect, Response},
};

use super::{access::text, nothing_here};

const JAVASCRIPT: &str = "text/javascript; charset=utf-8";

/// The most redirects in a row. Browsers follow 16 at least.
const REDIRECTS: u8 = 15;

/// The files of an installed app. It remembers their names, so they hold no hash.
const INSTALLED: [(&str, &str, &[u8]); 5] = {
    macro_rules! file {
        ($name:literal, $content_type:literal) => {
            ($name, $content_type, include_bytes!(concat!("../../assets/", $name)))
        };
    }
    [
        file!("manifest.webmanifest", "application/manifest+json"),
        file!("apple-touch-icon.png", "image/png"),
        file!("icon-192.png", "image/png"),
        file!("icon-512.png", "image/png"),
        file!("icon-maskable.png", "image/png"),
    ]
};

/// One of the page's files. They stand in a folder that is named after a hash of them all, so a
/// browser may keep them for ever.
struct Asset {
    name: &'static str,
    brotli: &'static [u8],
    /// The copy for plain http, over which browsers do not ask for brotli.
    gzip: &'static [u8],
    plain: &'static [u8],
}

include!(concat!(env!("OUT_DIR"), "/assets.rs"));

pub fn build() -> Build {
    static NAME: LazyLock<String> =
        LazyLock::new(|| format!("{PAGE}-{}", atlas_transcript::VERSION));
    Build(&NAME)
}

pub fn urls() -> Assets {
    let [script, loader, wasm, style] = ["page.js", "loader.js", "page.wasm", "page.css"]
        .map(|name| format!("/assets/atlas-{PAGE}/{name}"));
    Assets { script, loader, wasm, style, build: build().0 }
}

pub async fn serve(Path(name): Path<String>, query: RawQuery, headers: HeaderMap) -> Response {
    if let Some((_, content_type, bytes)) = INSTALLED.into_iter().find(|file| file.0 == name) {
        let headers = [(CONTENT_TYPE, content_type), (CACHE_CONTROL, "public, max-age=86400")];
        return (headers, bytes).into_response();
    }
    let file = name.strip_prefix(&format!("atlas-{PAGE}/"));
    let Some(asset) = ASSETS.iter().find(|asset| Some(asset.name) == file) else {
        return retry_redirect(&name, query).ok_or_else(nothing_here).into_response();
    };
    let content_type = match asset.name.rsplit('.').next() {
        Some("js") => JAVASCRIPT,
        Some("css") => "text/css; charset=utf-8",
        _ => "application/wasm",
    };
    let packed = [("br", asset.brotli), ("gzip", asset.gzip)]
        .into_iter()
        .find(|(encoding, _)| accepts(&headers, encoding));
    (
        [
            (CONTENT_TYPE, content_type),
            (CACHE_CONTROL, "public, max-age=31536000, immutable"),
            (VARY, "accept-encoding"),
        ],
        packed.map(|(encoding, _)| [(CONTENT_ENCODING, encoding)]),
        packed.map_or(asset.plain, |(_, bytes)| bytes),
    )
        .into_response()
}

/// The service worker's script. Its address is its scope, so it stands at the root.
pub async fn service_worker() -> impl IntoResponse {
    let policy = "default-src 'none'; connect-src 'self'; img-src 'self'; frame-ancestors 'none'";
    let headers = [(CONTENT_TYPE, JAVASCRIPT), (CONTENT_SECURITY_POLICY, policy)];
    (headers, include_str!("../../assets/service-worker.js"))
}

/// A redirect to the same file. During an upgrade, the page may have come from an instance of another
/// version behind the same address, and each redirect lets the proxy pick again.
fn retry_redirect(name: &str, RawQuery(tries): RawQuery) -> Option<Redirect> {
    let tries: u8 = tries.map_or(Ok(0), |tries| tries.parse()).ok()?;
    (name.starts_with("atlas-") && tries < REDIRECTS)
        .then(|| Redirect::temporary(&format!("?{}", tries + 1)))
}

fn accepts(headers: &HeaderMap, encoding: &str) -> bool {
    text(headers, ACCEPT_ENCODING).unwrap_or_default().split(',').any(|item| {
        let mut parts = item.split(';').map(str::trim);
        parts.next() == Some(encoding)
            && !parts.any(|part| part.strip_prefix("q=").is_some_and(|q| q.parse() == Ok(0.0)))
    })
}
