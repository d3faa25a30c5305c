//! Shows a pairing's QR code and short code, until a device has come in by one of them.

use atlas_protocol::{Pairing, PairingState};
use leptos::{prelude::*, task::spawn_local_scoped_with_cancellation};

use super::Logins;
use crate::{
    api::{self, ApiError},
    erase::Erase,
    retry,
    widgets::{Dialog, Tone, button, command_line, copy_button, dialog, hint, notice},
};

enum Stage {
    Making,
    Waiting(Pairing, PairingState),
    /// The name of the device that has come in.
    Paired(String),
    /// The reason why the code no longer works.
    Over(String),
}

pub(super) fn open(logins: Option<Logins>) {
    let content = |dialog: Dialog| {
        let stage = RwSignal::new(Stage::Making);
        spawn_local_scoped_with_cancellation(async move {
            stage.set(pair(stage).await.unwrap_or_else(|error| Stage::Over(error.0.message)));
            logins.iter().for_each(Logins::refetch);
        });
        let again = move || {
            button("button", "New code", move || {
                dialog.close();
                open(logins);
            })
        };
        move || match &*stage.read() {
            Stage::Making => hint("Making a code…"),
            Stage::Waiting(pairing, PairingState::LinkOnly) => {
                let text =
                    "Too many wrong codes were tried, so this one is off. The link still works.";
                offer(pairing, notice(Tone::Warning, text, Some(again())))
            }
            Stage::Waiting(pairing, _) => offer(pairing, code(pairing)),
            Stage::Paired(name) => {
                let done = button("button primary", "Done", move || dialog.close());
                notice(Tone::Plain, &format!("{name} is now logged in."), Some(done))
            }
            Stage::Over(reason) => notice(Tone::Warning, reason, Some(again())),
        }
    };
    dialog("pairing", "Pair a device", content);
}

/// Makes a pairing, shows each stage of it, and gives the last one.
async fn pair(stage: RwSignal<Stage>) -> Result<Stage, ApiError> {
    let (pairing, mut state) = (api::pair().await?, PairingState::Open);
    while matches!(state, PairingState::Open | PairingState::LinkOnly) {
        stage.set(Stage::Waiting(pairing.clone(), state));
        let known = state;
        while state == known {
            let follow = async || api::pairing(pairing.id, Some(known)).await;
            state = retry::while_unavailable(retry::PAUSE, follow).await?;
        }
    }
    let device = api::logins().await?.into_iter().find(|login| login.id == pairing.id);
    let over = || Stage::Over("This code has expired.".into());
    Ok(device.map_or_else(over, |device| Stage::Paired(device.name)))
}

fn code(pairing: &Pairing) -> AnyView {
    let address = pairing.link.split("/login").next().unwrap_or_default();
    let text = match pairing.qr {
        Some(_) => format!("Or open {address} there, and type this code."),
        None => "This code works in any browser on this computer.".into(),
    };
    view! { <p>{text}</p><p class="code">{pairing.code.clone()}</p> }.erased()
}

fn offer(pairing: &Pairing, code: AnyView) -> AnyView {
    let way = match &pairing.remedy {
        Some(remedy) => view! {
            <div class="remedy">
                <strong>"Other devices cannot open this address"</strong>
                {hint("On a network that you trust, restart Atlas like this, with this computer's \
                       name or IP address for ADDRESS. Then pair again.")}
                {command_line(remedy)}
                {hint("Elsewhere, put it behind a proxy or tunnel that does TLS, and give that \
                       address as --public-url.")}
            </div>
        }
        .erased(),
        None => view! {
            <p>"Scan this with the other device's camera."</p>
            <div class="qr" role="img" aria-label="QR code" inner_html=pairing.qr.as_deref().map(str::to_owned)></div>
        }
        .erased(),
    };
    view! {
        {way}
        {code}
        <footer>
            {hint("Good for one device, for 10 minutes.")}
            {copy_button("button", "Copy link", pairing.link.clone())}
        </footer>
    }
    .erased()
}
