//! The clock, timers, and dates in the reader's own zone and language.

use std::{pin::pin, time::Duration};

use futures::future::{Either, select};
pub use gloo_timers::future::sleep;
use js_sys::{Date, JSON};
use wasm_bindgen::JsValue;

/// Milliseconds since the Unix epoch, on the server too.
pub fn now() -> i64 {
    match cfg!(target_family = "wasm") {
        true => Date::now() as i64,
        false => std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64,
    }
}

/// Awaits the future, or drops it if it takes longer than `limit`.
pub async fn within<T>(limit: Duration, future: impl Future<Output = T>) -> Option<T> {
    match select(pin!(future), sleep(limit)).await {
        Either::Left((value, _)) => Some(value),
        Either::Right(_) => None,
    }
}

pub fn date(millis: i64) -> Date {
    Date::new(&JsValue::from_f64(millis as f64))
}

pub fn day_words(millis: i64) -> String {
    date(millis).to_locale_date_string("default", &JsValue::UNDEFINED).into()
}

pub fn time_words(millis: i64, with_day: bool) -> String {
    let style = match with_day {
        true => r#"{"dateStyle":"medium","timeStyle":"short"}"#,
        false => r#"{"timeStyle":"short"}"#,
    };
    date(millis).to_locale_string("default", &JSON::parse(style).unwrap_or_default()).into()
}
