//! Notifications: what calls a person back, by Web Push or by a webhook.

mod dispatcher;
mod egress;
mod message;
mod post;
mod push;
mod webhook;

use std::sync::Arc;

use atlas_model::{Result, Timing};
use atlas_protocol::{
    ConversationId, ENDPOINT_BYTES, Error, HostId, LoginId, NotificationState, PUSH_DEVICES,
    PermissionId, PushKeys, UserId,
};
use atlas_store::{Endpoint, Store, User};
use atlas_system::quarantine::Quarantine;
pub use dispatcher::Dispatcher;
pub use egress::EgressPolicy;
use futures::future::join_all;
use message::Notification;
pub use post::HttpClient;
use tokio::sync::OnceCell;
use url::{Origin, Url};
pub use webhook::{Webhook, WebhookFormat};

#[derive(Default)]
pub struct NotificationSettings {
    /// Whom a push service may write to about this server.
    pub contact: Option<Url>,
    /// Push services that may be private, or without TLS.
    pub allowed: Vec<Origin>,
    pub webhooks: Vec<Webhook>,
}

pub struct Notifier {
    store: Store,
    quarantine: Arc<Quarantine>,
    /// The id in this instance's data folder, which an edge has too.
    instance: HostId,
    settings: NotificationSettings,
    http_client: HttpClient,
    timing: Timing,
    key: OnceCell<push::Key>,
}

impl Notifier {
    pub(crate) async fn new(
        store: Store,
        quarantine: Arc<Quarantine>,
        instance: HostId,
        settings: NotificationSettings,
        http_client: HttpClient,
        timing: Timing,
    ) -> atlas_store::Result<Self> {
        let targets: Vec<_> = settings.webhooks.iter().flat_map(Webhook::targets).collect();
        store.register_webhooks(instance, &targets).await?;
        for hook in &settings.webhooks {
            for user in &hook.users {
                if store.user_named(user.clone()).await?.is_none() {
                    tracing::warn!(webhook = hook.name, user, "a webhook names an unknown user");
                }
            }
        }
        Ok(Self {
            store,
            quarantine,
            instance,
            settings,
            http_client,
            timing,
            key: OnceCell::new(),
        })
    }

    fn webhooks_of<'a>(&'a self, user: &'a User) -> impl Iterator<Item = &'a Webhook> {
        self.settings.webhooks.iter().filter(|hook| hook.users.contains(&user.name))
    }
}

impl Notifier {
    pub async fn state(&self, user: &User, login: LoginId) -> Result<NotificationState> {
        Ok(NotificationState {
            key: self.key().await?.public(),
            endpoint: self.store.endpoint(login).await?.map(|endpoint| endpoint.url),
            webhooks: self.webhooks_of(user).map(|hook| hook.name.clone()).collect(),
        })
    }

    /// Replaces the login's subscription.
    pub async fn subscribe(
        &self,
        user: UserId,
        login: LoginId,
        url: String,
        keys: PushKeys,
    ) -> Result<()> {
        if url.len() > ENDPOINT_BYTES || url.contains(char::is_control) {
            return Err(Error::bad_request(format!(
                "An endpoint is a URL of at most {ENDPOINT_BYTES} bytes."
            )));
        }
        egress::check_endpoint(&url, &self.settings.allowed)?;
        push::read_keys(&keys)?;
        match self.store.add_endpoint(user, login, Endpoint { url, keys }).await? {
            true => Ok(()),
            false => Err(Error::conflict(format!(
                "{PUSH_DEVICES} of your devices get notifications, which is the limit. Revoke one."
            ))),
        }
    }

    pub async fn unsubscribe(&self, login: LoginId) -> Result<()> {
        Ok(self.store.remove_endpoint(login, None).await?)
    }

    /// Tries this login's subscription and the user's webhooks, once, and says what went wrong.
    pub async fn test(&self, user: &User, login: LoginId) -> Result<()> {
        let message = Notification::test(user);
        let hooks = join_all(self.webhooks_of(user).map(|hook| self.call(hook, &message)));
        let (pushed, mut results) = tokio::join!(self.push(login, &message), hooks);
        results.extend(pushed);
        if results.is_empty() {
            return Err(Error::conflict("Notifications are off for this device."));
        }
        let failures: Vec<_> = results.into_iter().filter_map(|it| Some(it.err()?.cause)).collect();
        match failures.is_empty() {
            true => Ok(()),
            false => Err(Error::conflict(failures.join(" "))),
        }
    }

    /// Records that a person saw this request and those before it, so nobody is called for them.
    pub async fn saw_request(
        &self,
        user: UserId,
        id: ConversationId,
        request: PermissionId,
    ) -> Result<()> {
        self.store.authorize(user, id).await?;
        Ok(self.store.saw_request(user, id, request).await?)
    }
}
