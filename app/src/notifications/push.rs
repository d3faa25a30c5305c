//! The browser's side of Web Push: its permission, its service worker and its subscription.

use atlas_protocol::PushKeys;
use futures::future::LocalBoxFuture;
use js_sys::{JSON, Promise, Reflect};
use leptos::prelude::window;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{
    Notification, NotificationPermission, PushSubscription, PushSubscriptionOptionsInit,
    ServiceWorkerContainer, ServiceWorkerRegistration,
};

use crate::{api, browser, page::Page};

const BLOCKED: &str = "Notifications are blocked for this site. Allow them in the browser's or \
                       the device's settings, and come back.";

/// A change to the notifications, which gives what to say if it works, or else why not.
pub type Work = LocalBoxFuture<'static, Result<&'static str, String>>;

fn field(object: &JsValue, name: &str) -> JsValue {
    Reflect::get(object, &name.into()).unwrap_or_default()
}

fn text(object: &JsValue, name: &str) -> String {
    field(object, name).as_string().unwrap_or_default()
}

/// The service workers, which a page on plain http does not have.
fn workers() -> Option<ServiceWorkerContainer> {
    Some(window().navigator().service_worker()).filter(|workers| !workers.is_undefined())
}

/// Why this browser cannot be notified.
pub fn obstacle() -> Option<&'static str> {
    let window = window();
    let lacks = |name| field(&window, name).is_undefined();
    if !window.is_secure_context() {
        Some(
            "Browsers allow notifications only over HTTPS. Put Atlas behind a proxy or tunnel that \
             does TLS, or add a webhook to its config file.",
        )
    } else if workers().is_some() && !lacks("PushManager") && !lacks("Notification") {
        (Notification::permission() == NotificationPermission::Denied).then_some(BLOCKED)
    } else if browser::is_apple() && window.navigator().max_touch_points() > 1 {
        Some(
            "An iPad or iPhone notifies only for apps on its Home Screen. Choose Share, then Add \
             to Home Screen, and turn this on there.",
        )
    } else {
        Some("This browser or private window has no push notifications.")
    }
}

async fn settled<T: JsCast>(promise: Result<Promise, JsValue>) -> Result<T, String> {
    let value = match promise {
        Ok(promise) => JsFuture::from(promise).await,
        Err(error) => Err(error),
    };
    let why = |error| format!("The browser refused: {}", text(&error, "message"));
    value.map(JsCast::unchecked_into).map_err(why)
}

async fn existing<T: JsCast>(promise: Result<Promise, JsValue>) -> Option<T> {
    settled::<JsValue>(promise).await.ok().filter(JsValue::is_object).map(JsCast::unchecked_into)
}

async fn registration() -> Option<ServiceWorkerRegistration> {
    existing(Ok(workers()?.get_registration())).await
}

async fn subscription() -> Option<PushSubscription> {
    let manager = registration().await?.push_manager().ok().filter(|it| !it.is_undefined())?;
    existing(manager.get_subscription()).await
}

pub async fn endpoint() -> Option<String> {
    Some(subscription().await?.endpoint())
}

/// Subscribes this device. Safari asks a person only while a tap is being handled, so this asks
/// before it returns.
pub fn turn_on(key: String) -> Work {
    let asking = Notification::request_permission();
    Box::pin(async move {
        if settled::<JsValue>(asking).await? != "granted" {
            return Err(obstacle().unwrap_or("Notifications were not allowed.").into());
        }
        let workers = window().navigator().service_worker();
        settled::<JsValue>(Ok(workers.register("/service-worker.js"))).await?;
        let registration: ServiceWorkerRegistration = settled(workers.ready()).await?;
        // One that Atlas does not have may be dead, or made for another database's key.
        forget().await?;
        let options = PushSubscriptionOptionsInit::new();
        options.set_user_visible_only(true);
        options.set_application_server_key(&key.into());
        let new = registration.push_manager().and_then(|it| it.subscribe_with_options(&options));
        let new: PushSubscription = settled(new).await?;
        let plain = JSON::stringify(&new).and_then(|json| JSON::parse(&String::from(json)));
        let keys = field(&plain.unwrap_or_default(), "keys");
        let keys = PushKeys { p256dh: text(&keys, "p256dh"), auth: text(&keys, "auth") };
        api::subscribe(new.endpoint(), keys).await.map(|()| "").map_err(|error| error.0.message)
    })
}

pub async fn turn_off() -> Result<&'static str, String> {
    api::unsubscribe().await.map_err(|error| error.0.message)?;
    forget().await.map(|()| "")
}

async fn forget() -> Result<(), String> {
    match subscription().await {
        Some(old) => settled::<JsValue>(old.unsubscribe()).await.map(drop),
        None => Ok(()),
    }
}

/// Takes the notification about this place off the screen.
pub async fn dismiss(path: &str) {
    if let Some(worker) = registration().await.and_then(|registration| registration.active()) {
        browser::report(worker.post_message(&path.into()));
    }
}

/// Goes to the address that a tapped notification is about, which the worker names.
pub fn follow_taps(page: Page) {
    if let Some(workers) = workers() {
        browser::on(&workers, "message", move |event| page.go(&text(&event, "data")));
    }
}
