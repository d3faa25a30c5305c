//! The files in a conversation's folder.
