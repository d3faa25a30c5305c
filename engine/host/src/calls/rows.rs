//! A host call from another instance: a row that the caller posts, and the host claims and answers.

use std::{collections::HashSet, sync::Arc};

use atlas_model::{Result, json};
use atlas_protocol::Error;
use atlas_store::{Topic, retry};
use futures::future::BoxFuture;
use serde_json::value::{RawValue, to_raw_value};
use uuid::Uuid;

use super::{Effect, HostCall, serve, table::row_handler};
use crate::{context::HostContext, epoch::Epoch};

/// A function that serves the call in one row, and gives the reply as JSON.
pub type Handler =
    for<'a> fn(&'a Arc<Epoch>, Uuid, &'a str) -> BoxFuture<'a, Result<Box<RawValue>>>;

/// The text of a call's row.
pub fn encode<C: HostCall>(call: &C) -> String {
    json(&(C::NAME, call))
}

pub fn decode_reply<C: HostCall>(reply: &str) -> Result<C::Reply> {
    serde_json::from_str(reply).map_err(other_version)?
}

fn other_version(cause: impl std::fmt::Display) -> Error {
    Error::unavailable(format!("The host runs another version of Atlas: {cause}."))
}

pub async fn watch_rows(epoch: Arc<Epoch>) {
    let HostContext { store, id, .. } = &*epoch.context;
    let mut woken = store.subscribe(Topic::Requests(*id));
    let (mut renewed, mut served) = (epoch.deadline.subscribe(), HashSet::new());
    while store.is_shared() {
        match retry(|| store.open_calls(*id)).await {
            Ok(requests) => {
                let open = requests.iter().map(|(id, _)| *id).collect();
                let earlier = std::mem::replace(&mut served, open);
                for (id, body) in requests.into_iter().filter(|(id, _)| !earlier.contains(id)) {
                    epoch.tasks.spawn(answer(epoch.clone(), id, body));
                }
            }
            Err(error) => tracing::error!(%error, "the host's requests cannot be read"),
        }
        tokio::select! { () = woken.wait() => {}, _ = renewed.changed() => {} }
    }
}

async fn answer(epoch: Arc<Epoch>, id: Uuid, body: String) {
    let serving = async {
        let (name, call): (&str, &RawValue) = serde_json::from_str(&body).map_err(other_version)?;
        let unknown = || other_version(format!("it has no call {name}"));
        row_handler(name).ok_or_else(unknown)?(&epoch, id, call.get()).await
    };
    let (reply, kept) = (json(&serving.await), epoch.context.timing.reply_life());
    if let Err(error) = retry(|| epoch.context.store.reply(id, &reply, kept)).await {
        tracing::warn!(%error, "a reply could not be stored");
    }
}

pub fn handle<'a, C: HostCall>(
    epoch: &'a Arc<Epoch>,
    id: Uuid,
    call: &'a str,
) -> BoxFuture<'a, Result<Box<RawValue>>> {
    Box::pin(async move {
        let (call, attempt): (C, _) =
            (serde_json::from_str(call).map_err(other_version)?, Uuid::new_v4());
        if C::EFFECT == Effect::Writes
            && !retry(|| epoch.context.store.claim_call(epoch.fence, id, attempt)).await?
        {
            return Err(C::unanswered("The host restarted before it answered."));
        }
        to_raw_value(&serve(epoch, call).await?).map_err(other_version)
    })
}
