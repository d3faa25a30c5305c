//! What differs on disk, and what can be done about it.
