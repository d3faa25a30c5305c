//! The static page for someone who is not logged in.

use leptos::{nonce::use_nonce, prelude::*};

use crate::{
    erase::Erase,
    widgets::{self, Tone, brand},
};

/// A script that tells the server what the user agent hides: an iPad's Safari calls itself a Mac's,
/// and an app on the Home Screen calls itself Safari.
const TRAITS: &str = "document.forms[0].traits.value = (navigator.maxTouchPoints > 1 ? 'touch ' : '') \
    + (matchMedia('(display-mode: standalone)').matches ? 'app' : '')";

/// A script that has the login lead on to this tab's own address, with the fragment that the server
/// never saw.
const NEXT: &str = "{ const { pathname, search, hash } = location, \
    next = pathname.startsWith('/c/') ? pathname + search + hash : new URLSearchParams(search).get('next'); \
    if (next) document.forms[0].action = '/login?next=' + encodeURIComponent(next) }";

/// A script that clears the drafts and uploads. In place of another page, the plain form means that this
/// browser's login has ended.
const FORGET: &str = "if (location.pathname != '/login') \
    try { localStorage.clear(); indexedDB.deleteDatabase('atlas') } catch {}";

pub enum LoginForm {
    /// The field for a code or a link, with what was wrong with the last one.
    Ask(Option<String>),
    /// The field with a mistyped code to correct.
    Correct { notice: String, typed: String },
    /// A button that spends this link. A link's preview presses no button.
    Confirm(String),
}

pub fn view(form: LoginForm) -> AnyView {
    let forget = matches!(form, LoginForm::Ask(None))
        .then(|| view! { <script nonce=use_nonce() inner_html=FORGET></script> });
    let fields = match form {
        LoginForm::Ask(notice) => ask(notice, String::new()),
        LoginForm::Correct { notice, typed } => ask(Some(notice), typed),
        LoginForm::Confirm(link) => view! {
            <h1>"Pair this device"</h1>
            <p class="hint">"This browser stays logged in until you log out or revoke it."</p>
            <input type="hidden" name="link" value=link />
            <button class="button primary">"Log in on this device"</button>
        }
        .erased(),
    };
    view! {
        <main class="login">
            <form method="post" action="/login">
                {brand()}
                {fields}
                <input type="hidden" name="traits" />
            </form>
        </main>
        <script nonce=use_nonce() inner_html=TRAITS></script>
        <script nonce=use_nonce() inner_html=NEXT></script>
        {forget}
    }
    .erased()
}

fn ask(notice: Option<String>, typed: String) -> AnyView {
    view! {
        <h1>"Log in"</h1>
        {notice.map(|text| widgets::notice(Tone::Danger, &text, None))}
        <label class="field">
            <span>"Pairing code or login link"</span>
            <input
                name="link"
                value=typed
                placeholder="XXXXX-XXXXX"
                required
                autofocus
                autocomplete="off"
                autocapitalize="characters"
                spellcheck="false"
                enterkeyhint="go"
                {leptos::attr::custom::custom_attribute("autocorrect", "off")}
            />
        </label>
        <button class="button primary">"Log in"</button>
        <p class="hint">
            "For a code, choose " <b>"Pair a device"</b> " in a browser that is logged in. Or run "
            <code>"atlas pair"</code> " or " <code>"atlas login-link"</code> " where Atlas runs."
        </p>
    }
    .erased()
}
