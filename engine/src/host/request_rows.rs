//! A request from another instance: a row that the asker posts, and the host claims and answers.

use std::{collections::HashSet, sync::Arc};

use atlas_model::{Result, timing::POLL};
use atlas_protocol::{Error, HostId};
use atlas_store::{Store, Topic, retry};
use serde_json::Value;
use tokio::time::timeout;
use uuid::Uuid;

use super::{
    Epoch, Request,
    requests::{LATE, misunderstood},
};
use crate::Engine;

/// A posted request. Dropping it deletes the row, whether or not the answer has come.
struct Posted(Store, Uuid);

impl Drop for Posted {
    fn drop(&mut self) {
        let (store, id) = (self.0.clone(), self.1);
        // It is one bounded transaction, and the row expires if that fails.
        tokio::spawn(async move {
            if let Err(error) = store.delete_request(id).await {
                tracing::debug!(%error, "a request is left to expire");
            }
        });
    }
}

impl Engine {
    pub(super) async fn ask_by_row(&self, host: HostId, request: Request) -> Result<Value> {
        if !self.is_present(host).await? {
            return Err(Error::unavailable("The conversation's host is not responding."));
        }
        let (store, id, wait) = (&self.0.store, Uuid::new_v4(), request.wait(&self.0.timing));
        let (mut replied, _posted) = (store.subscribe(Topic::Reply(id)), Posted(store.clone(), id));
        store.post_request(id, host, atlas_model::json(&request), wait).await?;
        let reply = async {
            loop {
                replied.wait_up_to(POLL).await;
                match retry(|| store.reply_to(id)).await? {
                    Some(Some(reply)) => return Ok(reply),
                    Some(None) => {}
                    // It has expired, or gone with the host's lease.
                    None => return Err(request.unanswered(LATE)),
                }
            }
        };
        let reply = timeout(wait, reply).await.map_err(|_| request.unanswered(LATE))??;
        serde_json::from_str(&reply).map_err(misunderstood)?
    }
}

impl Epoch {
    pub(super) async fn watch_requests(self: Arc<Self>) {
        let mut woken = self.store.subscribe(Topic::Requests(self.id));
        let (mut renewed, mut served) = (self.deadline.subscribe(), HashSet::new());
        while self.store.is_shared() {
            match retry(|| self.store.open_requests(self.id)).await {
                Ok(requests) => {
                    let open = requests.iter().map(|(id, _)| *id).collect();
                    let earlier = std::mem::replace(&mut served, open);
                    for (id, body) in requests.into_iter().filter(|(id, _)| !earlier.contains(id)) {
                        self.spawn(self.clone().serve_row(id, body));
                    }
                }
                Err(error) => tracing::error!(%error, "the host's requests cannot be read"),
            }
            tokio::select! { () = woken.wait() => {}, _ = renewed.changed() => {} }
        }
    }

    async fn serve_row(self: Arc<Self>, id: Uuid, body: String) {
        let attempt = Uuid::new_v4();
        let serving = async {
            let request: Request = serde_json::from_str(&body).map_err(misunderstood)?;
            if !request.only_reads()
                && !retry(|| self.store.claim_request(self.fence, id, attempt)).await?
            {
                return Err(request.unanswered("The host restarted before it answered."));
            }
            self.serve(request).await
        };
        let (reply, kept) = (atlas_model::json(&serving.await), self.timing.reply_life());
        if let Err(error) = retry(|| self.store.reply(id, &reply, kept)).await {
            tracing::warn!(%error, "a reply could not be stored");
        }
    }
}
