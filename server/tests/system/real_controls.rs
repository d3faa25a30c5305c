//! Tests of real_controls.
