//! The command palette.
