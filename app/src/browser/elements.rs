//! Finding elements, listening to them, and moving the focus and the view to them.

use leptos::prelude::{document, request_animation_frame};
use wasm_bindgen::{JsCast, closure::Closure};
use web_sys::{Element, Event, EventTarget, HtmlElement, HtmlInputElement};

use super::report;

pub fn find(selector: &str) -> Option<Element> {
    report(document().query_selector(selector))?
}

pub fn first(within: &Element, selector: &str) -> Option<Element> {
    report(within.query_selector(selector))?
}

/// The elements that match now, whatever becomes of them meanwhile.
pub fn all(within: &Element, selector: &str) -> impl Iterator<Item = Element> + use<> {
    let found = report(within.query_selector_all(selector));
    (0..).map_while(move |index| Some(found.as_ref()?.item(index)?.unchecked_into()))
}

/// The element itself, or the nearest around it, that matches.
pub fn around(element: &Element, selector: &str) -> Option<Element> {
    report(element.closest(selector))?
}

/// The event's target, or the nearest element around it, that matches.
pub fn closest(event: &Event, selector: &str) -> Option<Element> {
    around(&event.target()?.dyn_into().ok()?, selector)
}

/// An attribute's value, which is empty if it is absent.
pub fn attribute(element: &Element, name: &str) -> String {
    element.get_attribute(name).unwrap_or_default()
}

pub fn set_attribute(element: &Element, name: &str, value: &str) {
    report(element.set_attribute(name, value));
}

/// Puts a text into a field of any kind, and says whether that changed it. The caret of a field that
/// has the text already stays where it is.
pub fn show_value(field: &Element, text: &str) -> bool {
    let field = field.unchecked_ref::<HtmlInputElement>();
    let differs = field.value() != text;
    if differs {
        field.set_value(text);
    }
    differs
}

/// Listens for as long as the page lives.
pub fn listen(target: &EventTarget, event: &str, listener: impl Fn() + 'static) {
    on(target, event, move |_| listener());
}

/// Listens for as long as the page lives, and passes the event on.
pub fn on(target: &EventTarget, event: &str, listener: impl Fn(Event) + 'static) {
    let listener = Closure::<dyn Fn(Event)>::new(listener).into_js_value();
    report(target.add_event_listener_with_callback(event, listener.unchecked_ref()));
}

pub fn focus(element: Option<Element>) {
    element.map(|element| report(element.unchecked_into::<HtmlElement>().focus()));
}

/// Focuses the first selector that matches, once the page reflects the signals that have just been
/// set.
pub fn focus_soon(selectors: &'static [&'static str]) {
    request_animation_frame(|| focus(selectors.iter().find_map(|it| find(it))));
}

pub fn click(element: &Element) {
    element.unchecked_ref::<HtmlElement>().click();
}

/// Scrolls no further than it takes to show the element.
pub fn reveal(element: &Element) {
    let options = web_sys::ScrollIntoViewOptions::new();
    options.set_block(web_sys::ScrollLogicalPosition::Nearest);
    element.scroll_into_view_with_scroll_into_view_options(&options);
}

pub fn set_pixels(element: &Element, property: &str, pixels: f64) {
    let style = element.unchecked_ref::<HtmlElement>().style();
    report(style.set_property(property, &format!("{}px", pixels.round() as i32)));
}

/// Whether an element is scrolled to its end.
pub fn is_at_end(scroller: &Element) -> bool {
    scroller.scroll_height() - scroller.scroll_top() - scroller.client_height() < 8
}
