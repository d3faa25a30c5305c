//! The task that merges a host's logs into compressed pieces: soon after they grow, and at its start
//! whatever was left undone.
