//! What is in the outbox, and why it has not left.

use leptos::prelude::*;

use super::panel::{panel, row};
use crate::{
    outbox::{Delivery, Outgoing},
    page::Page,
};

pub fn view(page: Page) -> Option<AnyView> {
    let (outbox, uploads) = (page.outbox.read(), page.composer.uploads.read());
    let items = || outbox.of(page.conversation());
    let rows = items().map(|item| row("row", &words(item), &item.attachments, Vec::new()));
    let remark = match uploads.iter().find(|upload| items().any(|it| it.waits_for(upload.id))) {
        _ if items().any(|item| item.delivery == Delivery::Retrying) => {
            Some("no answer yet, trying again".into())
        }
        upload => upload.map(|upload| upload.state()),
    };
    panel("Sending", remark.as_deref(), None, rows.collect())
}

fn words(item: &Outgoing) -> String {
    [item.call.as_ref().map_or("", |call| &call.label), &item.text].concat()
}
