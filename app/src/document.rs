//! The HTML documents, and the handover from the server's rendering to the browser's.

use atlas_protocol::{HostInfo, Update};
use leptos::{nonce::use_nonce, prelude::*};
use serde::{Deserialize, Serialize};

pub use crate::devices::login::LoginForm;
use crate::{
    devices,
    erase::Erase,
    layout,
    list::attention::{Attention, tab_icon},
    page::Page,
    press,
};

/// All that the server loads before it renders a page.
#[derive(Serialize, Deserialize)]
pub struct Boot {
    pub user: String,
    /// The first update: the list, and the conversation for `/c/ID`.
    pub update: Update,
    pub hosts: Vec<HostInfo>,
}

/// The URLs of the page's files, with content hashes.
pub struct Assets {
    pub script: String,
    /// The script that `script` imports to load the rest of the page.
    pub loader: String,
    pub wasm: String,
    pub style: String,
    /// What the page names to the feed.
    pub build: &'static str,
}

/// The whole document. Its script carries the nonce in context.
pub fn shell(mut boot: Boot, assets: &Assets) -> impl IntoView + use<> {
    // The entries travel once, as markup: hydration leaves the log's children alone.
    let entries = boot.update.screen.iter_mut().flat_map(|screen| screen.entries.drain(..));
    let transcript = entries.map(|entry| entry.html).collect();
    // No `<` may stand in a script element, or a title could end it.
    let data = serde_json::to_string(&boot).expect("a Boot is plain data").replace('<', "\\u003c");
    let Assets { script, wasm, .. } = assets;
    let start = format!(
        "import init, {{ hydrate }} from {script:?}; \
         init({{ module_or_path: {wasm:?} }}).then(hydrate);"
    );
    let page = Page::new(boot);
    let head = view! {
        <meta name="build" content=assets.build />
        <link rel="modulepreload" href=script.clone() nonce=use_nonce() />
        <link rel="modulepreload" href=assets.loader.clone() nonce=use_nonce() />
        <link rel="preload" href=wasm.clone() r#as="fetch" crossorigin="anonymous" />
    };
    let body = view! {
        {layout::view(page, transcript)}
        <script type="application/json" id="boot" inner_html=data></script>
        <script type="module" nonce=use_nonce() inner_html=start></script>
    };
    html(untrack(|| page.tab_title()), assets, head.erased(), body.erased())
}

/// Hydrates the document that [`shell`] rendered.
#[cfg(feature = "hydrate")]
pub fn hydrate() {
    let data = document().get_element_by_id("boot").and_then(|data| data.text_content());
    let boot = serde_json::from_str(&data.unwrap_or_default()).expect("the shell embeds a Boot");
    leptos::mount::hydrate_body(|| layout::view(Page::new(boot), Default::default()));
}

pub fn login_page(assets: &Assets, form: LoginForm) -> impl IntoView + use<> {
    html("Log in · Atlas".into(), assets, ().erased(), devices::login::view(form))
}

fn html(title: String, assets: &Assets, head: AnyView, body: AnyView) -> AnyView {
    view! {
        <!DOCTYPE html>
        <html lang="en">
            <head>
                <meta charset="utf-8" />
                <meta
                    name="viewport"
                    content="width=device-width, initial-scale=1, viewport-fit=cover"
                />
                // iOS would wrap numbers in links before hydration, which would then fail.
                <meta
                    name="format-detection"
                    content="telephone=no, date=no, address=no, email=no"
                />
                <meta name="color-scheme" content="light dark" />
                <meta name="theme-color" media="(prefers-color-scheme: light)" content="#ffffff" />
                <meta name="theme-color" media="(prefers-color-scheme: dark)" content="#17181c" />
                <meta name="apple-mobile-web-app-title" content="Atlas" />
                <script nonce=use_nonce() inner_html=layout::RESTORE_APPEARANCE></script>
                <script nonce=use_nonce() inner_html=press::script()></script>
                <title>{title}</title>
                <link rel="icon" href=tab_icon(Attention::default()) />
                <link rel="apple-touch-icon" href="/assets/apple-touch-icon.png" />
                // With cookies, or a proxy that has a login of its own would refuse it.
                <link rel="manifest" href="/assets/manifest.webmanifest" crossorigin="use-credentials" />
                <link rel="stylesheet" href=assets.style.clone() />
                {head}
            </head>
            <body>{body}</body>
        </html>
    }
    .erased()
}
