//! Searching conversations.
