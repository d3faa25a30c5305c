//! The page's notifications.
