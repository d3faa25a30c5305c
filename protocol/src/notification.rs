//! What a person is called back for.
