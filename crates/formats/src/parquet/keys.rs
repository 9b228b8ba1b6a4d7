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

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn each_key_is_found_in_runs_of_both_kinds_and_any_width() {
        let random = &mut StdRng::seed_from_u64(1);
        for bits in 0..=32_usize {
            let (mut runs, mut keys) = (vec![bits as u8], Vec::new());
            for _ in 0..20 {
                let (count, is_packed) = (random.random_range(1..8_u8), random.random::<bool>());
                runs.push(count << 1 | u8::from(is_packed));
                let mut key = || random.random::<u32>() as usize & ((1 << bits) - 1);
                if is_packed {
                    let new: Vec<_> = (0..8 * count).map(|_| key()).collect();
                    let bit = |at: usize| (new[at / bits] >> (at % bits) & 1) as u8;
                    let byte = |at: usize| (0..8).map(|i| bit(8 * at + i) << i).sum::<u8>();
                    runs.extend((0..usize::from(count) * bits).map(byte));
                    keys.extend(new);
                } else {
                    let key = key();
                    runs.extend(&key.to_le_bytes()[..bits.div_ceil(8)]);
                    keys.extend(std::iter::repeat_n(key, count.into()));
                }
            }
            for row in 0..=keys.len() {
                assert_eq!(key_at(&runs, row), keys.get(row).copied(), "row {row} of {bits} bits");
            }
        }
    }
}
