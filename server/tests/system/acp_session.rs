//! Tests of acp_session.
