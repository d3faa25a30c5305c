//! Tests of mentions.
