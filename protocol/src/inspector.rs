//! What the inspector asks for.
