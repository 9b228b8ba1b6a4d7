//! Single keys of a page that refers to a dictionary: runs of one key, and runs of keys packed into bits.

use super::thrift::unsigned;

/// The key of `row`, if `runs` are whole up to there. They start with the bits of a key.
pub(super) fn key_at(mut runs: &[u8], mut row: usize) -> Option<usize> {
    let bits = usize::from(*runs.split_off_first().filter(|bits| **bits <= 32)?);
    loop {
        let header = usize::try_from(unsigned(&mut runs)?).ok()?;
        let (count, bytes, first_bit) = match header & 1 {
            0 => (header >> 1, bits.div_ceil(8), 0),
            _ => ((header >> 1).checked_mul(8)?, (header >> 1).checked_mul(bits)?, row.checked_mul(bits)?),
        };
        if row < count {
            let own = runs.get(first_bit / 8..(first_bit + bits).div_ceil(8))?;
            let around = own.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte));
            return usize::try_from(around >> (first_bit % 8) & ((1 << bits) - 1)).ok();
        }
        (runs, row) = (runs.get(bytes..)?, row - count);
    }
}
