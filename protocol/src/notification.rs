//! A browser's push subscription, and how a device's notifications stand.

use serde::{Deserialize, Serialize};

/// The most devices of one user that get notifications.
pub const PUSH_DEVICES: u64 = 50;

/// The longest address that a push service may give a browser.
pub const ENDPOINT_BYTES: usize = 2048;

/// A push subscription's keys, in base64url as a browser gives them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PushKeys {
    pub p256dh: String,
    pub auth: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NotificationState {
    /// The public VAPID key in base64url, which a browser subscribes with.
    pub key: String,
    /// The endpoint of this login's subscription.
    pub endpoint: Option<String>,
    /// The names of this instance's webhooks that report the user's conversations.
    pub webhooks: Vec<String>,
}
