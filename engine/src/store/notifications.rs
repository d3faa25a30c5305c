//! Push subscriptions, and the notifications that are due.
