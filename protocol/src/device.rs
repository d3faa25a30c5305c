//! The devices and tokens that are logged in.
