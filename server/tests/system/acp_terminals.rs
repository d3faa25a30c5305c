//! Tests of acp_terminals.
