//! The geometry elements of GML 2 and GML 3.

mod reader;
mod writer;

pub use self::reader::read;
pub use self::writer::{Options, write, write_envelope};
