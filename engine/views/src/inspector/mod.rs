//! The inspector's views of a frame: a row in the list, and its bytes when that is unfolded.

mod bytes;
mod row;

pub use bytes::bytes;
pub use row::row;
