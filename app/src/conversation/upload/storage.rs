//! The files that are being uploaded, kept in IndexedDB so that they outlast the page.
//!
//! Where that is full or forbidden, an upload lasts only as long as its page. The calls are made by
//! name, because each binding would add to the script of the first load.

use std::time::Duration;

use atlas_protocol::AttachmentId;
use js_sys::{Array, Function, Promise, Reflect};
use leptos::prelude::window;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::EventTarget;

use super::Prepared;
use crate::browser;

/// The database's name. The login page deletes it.
const DATABASE: &str = "atlas";
const STORE: &str = "uploads";
/// The longest wait for the database, which in Safari may never answer.
const LIMIT: Duration = Duration::from_secs(10);

pub async fn put(user: &str, file: &Prepared) {
    let (id, conversation) = (file.id.to_string(), file.conversation.to_string());
    let texts = [user, &conversation, &id, &file.name].map(JsValue::from_str);
    let rest = [JsValue::from_f64(browser::now() as f64), file.bytes.clone()];
    let record: Array = texts.into_iter().chain(rest).collect();
    run("put", &[record.into(), id.into()]).await;
}

pub async fn remove(id: AttachmentId) {
    run("delete", &[id.to_string().into()]).await;
}

pub async fn has(id: AttachmentId) -> bool {
    run("count", &[id.to_string().into()]).await.is_some_and(|count| count.is_truthy())
}

/// The user's files, oldest first.
pub async fn all(user: &str) -> Vec<Prepared> {
    let read = |record: JsValue| {
        let record: Array = record.dyn_into().ok()?;
        let text = |index| record.get(index).as_string();
        let (conversation, id) = (text(1)?.parse().ok()?, text(2)?.parse().ok()?);
        let file = Prepared { conversation, id, name: text(3)?, bytes: record.get(5) };
        (text(0)? == user).then_some((record.get(4).as_f64()? as i64, file))
    };
    let records = run("getAll", &[]).await.map(|all| all.unchecked_into::<Array>().to_vec());
    let mut files: Vec<_> = records.into_iter().flatten().filter_map(read).collect();
    files.sort_by_key(|(time, _)| *time);
    files.into_iter().map(|(_, file)| file).collect()
}

/// Calls a method of the object store, and gives its result once that is committed.
async fn run(method: &str, arguments: &[JsValue]) -> Option<JsValue> {
    let work = async {
        let opening = call(&get(&window(), "indexedDB")?, "open", &[DATABASE.into()])?;
        let new = opening.clone();
        browser::on(opening.unchecked_ref(), "upgradeneeded", move |_| {
            let create = |database| call(&database, "createObjectStore", &[STORE.into()]);
            browser::report(get(&new, "result").and_then(create));
        });
        happens(&opening, "success").await?;
        let database = get(&opening, "result")?;
        let transaction = call(&database, "transaction", &[STORE.into(), "readwrite".into()])?;
        let store = call(&transaction, "objectStore", &[STORE.into()])?;
        let request = call(&store, method, arguments)?;
        // It closes once the transaction is over, and so never holds up the database's deletion.
        call(&database, "close", &[])?;
        happens(&transaction, "complete").await?;
        get(&request, "result")
    };
    browser::within(LIMIT, work).await?.ok()
}

fn get(target: &JsValue, name: &str) -> Result<JsValue, JsValue> {
    Reflect::get(target, &name.into())
}

fn call(target: &JsValue, method: &str, arguments: &[JsValue]) -> Result<JsValue, JsValue> {
    let method: Function = get(target, method)?.unchecked_into();
    Reflect::apply(&method, target, &arguments.iter().collect::<Array>())
}

/// Waits for an event, or for the failure that comes in its place.
async fn happens(target: &JsValue, event: &str) -> Result<JsValue, JsValue> {
    let target: &EventTarget = target.unchecked_ref();
    let outcome = Promise::new(&mut |resolve, reject| {
        for (event, settle) in [(event, &resolve), ("error", &reject), ("abort", &reject)] {
            browser::report(target.add_event_listener_with_callback(event, settle));
        }
    });
    JsFuture::from(outcome).await
}
