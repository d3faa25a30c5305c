//! The raw frames and the stderr of an agent, as the inspector shows them.
