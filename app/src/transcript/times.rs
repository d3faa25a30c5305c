//! Writes the entries' times in the reader's own zone and language.

use js_sys::Date;
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlInputElement};

use crate::browser::{self, all, attribute, report};

pub fn localize(log: &Element) {
    for time in all(log, "time:empty") {
        let at = attribute(&time, "data-at").parse().unwrap_or_default();
        let is_today = browser::date(at).to_date_string() == Date::new_0().to_date_string();
        time.set_text_content(Some(&browser::time_words(at, !is_today)));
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
