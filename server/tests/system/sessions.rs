//! Adopting, forking and handing over sessions.
