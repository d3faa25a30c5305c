//! Finding a conversation's files by a few typed letters.
