//! What git knows of a conversation's folder.
