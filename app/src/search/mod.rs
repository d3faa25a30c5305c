//! The page's search.
