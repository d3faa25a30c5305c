//! A device's push subscription, and what its page has shown.

use atlas_protocol::{ConversationId, NotificationState, PermissionId, PushKeys};

use super::prelude::*;

#[server(endpoint = "notifications", protocol = Call)]
pub async fn notifications() -> Result<NotificationState> {
    Ok(engine().notifier.state(&caller().user, caller().login_id).await?)
}

#[server(endpoint = "subscribe", protocol = Call)]
pub async fn subscribe(endpoint: String, keys: PushKeys) -> Result<()> {
    Ok(engine().notifier.subscribe(user(), caller().login_id, endpoint, keys).await?)
}

#[server(endpoint = "unsubscribe", protocol = Call)]
pub async fn unsubscribe() -> Result<()> {
    Ok(engine().notifier.unsubscribe(caller().login_id).await?)
}

#[server(endpoint = "test_notifications", protocol = Call)]
pub async fn test_notifications() -> Result<()> {
    Ok(engine().notifier.test(&caller().user, caller().login_id).await?)
}

#[server(endpoint = "saw_request", protocol = Call)]
pub async fn saw_request(conversation: ConversationId, request: PermissionId) -> Result<()> {
    Ok(engine().notifier.saw_request(user(), conversation, request).await?)
}
