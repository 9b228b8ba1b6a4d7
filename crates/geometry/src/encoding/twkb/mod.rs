//! Tiny WKB: coordinates rounded to integers, each stored as a varint of its difference from the last.
//!
//! A geometry starts with a byte for its type and precision and a byte of the flags below.

mod reader;
mod writer;

pub use self::reader::read;
pub use self::writer::{Options, write};

const HAS_BOX: u8 = 1;
const HAS_SIZE: u8 = 2;
const HAS_IDS: u8 = 4;
/// A third byte follows, which says whether there are Z and M and gives their precision.
const HAS_DIMS: u8 = 8;
const IS_EMPTY: u8 = 16;

/// Maps numbers near zero to small ones: 0, -1, 1, -2 to 0, 1, 2, 3.
fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

fn unzigzag(value: u64) -> i64 {
    ((value >> 1) as i64) ^ -((value & 1) as i64)
}
