//! The changes, the files and the inspector as HTML, which the page shows as it is. It does no I/O.

pub mod changes;
pub mod files;
pub mod inspector;
mod markup;
