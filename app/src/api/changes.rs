//! Changes on disk.
