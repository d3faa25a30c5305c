//! A device's push subscription, and what its page has shown.

use atlas_protocol::{ConversationId, NotificationState, PermissionId, PushKeys};
#[cfg(feature = "ssr")]
use leptos::prelude::expect_context;
use leptos::server;

#[cfg(feature = "ssr")]
use super::Caller;
use super::{ApiError, Call};

#[server(endpoint = "notifications", protocol = Call)]
pub async fn notifications() -> Result<NotificationState, ApiError> {
    let Caller { engine, user, login_id, .. } = expect_context();
    Ok(engine.notifier.state(&user, login_id).await?)
}

#[server(endpoint = "subscribe", protocol = Call)]
pub async fn subscribe(endpoint: String, keys: PushKeys) -> Result<(), ApiError> {
    let Caller { engine, user, login_id, .. } = expect_context();
    Ok(engine.notifier.subscribe(user.id, login_id, endpoint, keys).await?)
}

#[server(endpoint = "unsubscribe", protocol = Call)]
pub async fn unsubscribe() -> Result<(), ApiError> {
    let Caller { engine, login_id, .. } = expect_context();
    Ok(engine.notifier.unsubscribe(login_id).await?)
}

#[server(endpoint = "test_notifications", protocol = Call)]
pub async fn test_notifications() -> Result<(), ApiError> {
    let Caller { engine, user, login_id, .. } = expect_context();
    Ok(engine.notifier.test(&user, login_id).await?)
}

#[server(endpoint = "saw_request", protocol = Call)]
pub async fn saw_request(
    conversation: ConversationId,
    request: PermissionId,
) -> Result<(), ApiError> {
    let (engine, user) = Caller::current();
    Ok(engine.notifier.saw_request(user, conversation, request).await?)
}
