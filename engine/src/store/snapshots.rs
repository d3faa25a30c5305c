//! The git snapshots around turns.
