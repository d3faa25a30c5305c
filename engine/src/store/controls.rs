//! What an agent last offered to set and invoke.
