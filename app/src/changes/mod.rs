//! The page's changes.
