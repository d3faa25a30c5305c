//! Writes the entries' times in the reader's own zone and language.

use js_sys::{Date, JSON};
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{Element, HtmlInputElement};

use super::all;
use crate::browser::report;

const TODAY: &str = r#"{"timeStyle":"short"}"#;
const ANOTHER_DAY: &str = r#"{"dateStyle":"medium","timeStyle":"short"}"#;

pub fn write_out(log: &Element) {
    for time in all(log, "time:empty") {
        let at = time.get_attribute("data-at").and_then(|at| at.parse::<i64>().ok());
        let at = Date::new(&JsValue::from_f64(at.unwrap_or_default() as f64));
        let is_today = at.to_date_string() == Date::new_0().to_date_string();
        let style = JSON::parse(if is_today { TODAY } else { ANOTHER_DAY }).unwrap_or_default();
        time.set_text_content(Some(&String::from(at.to_locale_string("default", &style))));
    }
    for input in all(log, "input[data-default]") {
        let at = Date::new(&input.get_attribute("data-default").into());
        report(input.remove_attribute("data-default"));
        let local = at.get_time() - at.get_timezone_offset() * 60_000.0;
        input.unchecked_ref::<HtmlInputElement>().set_value_as_number(local);
    }
}

/// What a `datetime-local` input holds, as RFC 3339.
pub fn with_zone(local: &str) -> String {
    let at = Date::new(&local.into());
    if at.get_time().is_nan() { local.to_owned() } else { at.to_iso_string().into() }
}
