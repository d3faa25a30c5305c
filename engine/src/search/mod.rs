//! Search over conversations.
