//! The raw frames of a conversation, a page at a time.
