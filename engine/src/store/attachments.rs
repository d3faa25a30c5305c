//! The files that were uploaded for prompts.
