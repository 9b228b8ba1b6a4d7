//! Decompressing only the start of a Snappy stream, which the `snap` library cannot do.

use std::io;

use super::snappy::unpacked_len;
use super::thrift::unsigned;

/// A short element is copied as so many bytes, which takes no loop. The next one overwrites the excess.
const STRIDE: usize = 64;
const WORD: usize = 8;

/// Each call decompresses so much more than it is asked for, which spares most calls the work.
const AHEAD: usize = 8 << 10;

pub(super) struct Unpacking<'a> {
    packed: &'a [u8],
    /// Longer than the whole result by a stride.
    plain: Vec<u8>,
    done: usize,
}

fn little_endian(bytes: &[u8]) -> usize {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte))
}

/// Writes the element that starts `packed` at `done`, and gives its length in each. `start` is `packed` cut
/// or padded.
#[inline(always)]
fn element(start: &[u8; 1 + STRIDE], packed: &[u8], plain: &mut [u8], done: usize) -> Option<(usize, usize)> {
    let tag = usize::from(start[0]);
    let (read, count, back) = match tag & 3 {
        0 if tag >> 2 < 60 => {
            let (count, to) = (1 + (tag >> 2), plain.get_mut(done..done + STRIDE)?);
            to[..STRIDE / 2].copy_from_slice(&start[1..][..STRIDE / 2]);
            if count > STRIDE / 2 {
                to[STRIDE / 2..].copy_from_slice(&start[1 + STRIDE / 2..]);
            }
            return Some((1 + count, count));
        }
        0 => {
            let header = (tag >> 2) - 58;
            let count = little_endian(&start[1..header]).checked_add(1)?;
            plain.get_mut(done..)?.get_mut(..count)?.copy_from_slice(packed.get(header..)?.get(..count)?);
            return Some((header + count, count));
        }
        1 => (2, 4 + (tag >> 2 & 7), (tag >> 5) << 8 | usize::from(start[1])),
        2 => (3, 1 + (tag >> 2), little_endian(&start[1..3])),
        _ => (5, 1 + (tag >> 2), little_endian(&start[1..5])),
    };
    let span = plain.get_mut(done.checked_sub(back).filter(|_| back > 0)?..done + STRIDE)?;
    if back < WORD {
        (0..count).for_each(|i| span[back + i] = span[i]);
    } else {
        span.copy_within(..WORD, back);
        let mut copied = WORD;
        while copied < count {
            span.copy_within(copied..copied + WORD, back + copied);
            copied += WORD;
        }
    }
    Some((read, count))
}

impl<'a> Unpacking<'a> {
    pub fn new(mut packed: &'a [u8]) -> io::Result<Self> {
        let plain = vec![0; unpacked_len(packed)? + STRIDE];
        unsigned(&mut packed);
        Ok(Self { packed, plain, done: 0 })
    }

    /// Of the whole result.
    pub fn len(&self) -> usize {
        self.plain.len() - STRIDE
    }

    /// The first `length` bytes. `None` if there are fewer, or the stream is damaged in or soon after them.
    #[inline]
    pub fn first(&mut self, length: usize) -> Option<&[u8]> {
        if length > self.done {
            self.unpack_to(length.saturating_add(AHEAD).min(self.len()))?;
        }
        self.plain[..self.done].get(..length)
    }

    #[inline(never)]
    fn unpack_to(&mut self, length: usize) -> Option<()> {
        let (mut packed, mut done, mut padded) = (self.packed, self.done, [0; 1 + STRIDE]);
        while done < length {
            let start = match packed.first_chunk() {
                Some(start) => start,
                None => {
                    padded[..packed.len()].copy_from_slice(packed);
                    &padded
                }
            };
            let (read, written) = element(start, packed, &mut self.plain, done)?;
            (packed, done) = (packed.get(read..)?, done + written);
        }
        (done <= self.len()).then(|| (self.packed, self.done) = (packed, done))
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::StdRng};

    use super::*;

    /// Noise, and repeats of every length from near and far.
    fn repetitive(random: &mut StdRng) -> Vec<u8> {
        let mut bytes = vec![0];
        for _ in 0..random.random_range(0..200) {
            let count = 1 + random.random_range(0..1000) % (1 << random.random_range(0..11));
            let back = 1 + random.random_range(0..bytes.len()) % (1 << random.random_range(0..16));
            let is_noise = random.random();
            for _ in 0..count {
                bytes.push(if is_noise { random.random() } else { bytes[bytes.len() - back] });
            }
        }
        bytes
    }

    #[test]
    fn every_start_is_what_the_library_gives() {
        let random = &mut StdRng::seed_from_u64(1);
        for _ in 0..200 {
            let plain = repetitive(random);
            let packed = snap::raw::Encoder::new().compress_vec(&plain).unwrap();
            let mut unpacking = Unpacking::new(&packed).unwrap();
            for length in [0, random.random_range(0..plain.len()), 1, plain.len()] {
                assert!(unpacking.first(length) == Some(&plain[..length]));
            }
            assert_eq!(unpacking.first(plain.len() + 1), None);
        }
        let far_copy = b"\x05\x04ab\x0b\x02\0\0\0";
        assert_eq!(Unpacking::new(far_copy).unwrap().first(5).unwrap(), b"ababa");
    }

    #[test]
    fn damage_is_refused_or_read_as_the_library_reads_it() {
        let random = &mut StdRng::seed_from_u64(2);
        let packed = snap::raw::Encoder::new().compress_vec(&repetitive(random)[..2000]).unwrap();
        for _ in 0..5000 {
            let mut damaged = packed.clone();
            damaged[random.random_range(2..packed.len())] = random.random();
            let mut unpacking = Unpacking::new(&damaged).unwrap();
            let own = unpacking.first(2000).map(<[u8]>::to_vec).filter(|_| unpacking.packed.is_empty());
            assert!(own == snap::raw::Decoder::new().decompress_vec(&damaged).ok());
        }
    }
}
