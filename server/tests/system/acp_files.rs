//! Tests of acp_files.
