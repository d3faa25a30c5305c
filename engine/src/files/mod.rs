//! The files of a conversation's folder.
