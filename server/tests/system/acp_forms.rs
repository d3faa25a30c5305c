//! Tests of acp_forms.
