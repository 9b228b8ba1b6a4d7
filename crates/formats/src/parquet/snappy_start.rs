//! Decompressing a Snappy stream only as far as it is needed, which the `snap` library cannot do.

use std::io;
use std::ops::Range;

use super::thrift::unsigned;

/// Snappy's densest element gives 64 bytes for 3.
const MOST_GROWTH: usize = 22;

/// Encoders work in blocks of this size, so their copies reach back no further, and no element is longer.
const BLOCK: usize = 1 << 16;

/// A short element is copied as so many bytes, which takes no loop. The next one overwrites the excess.
const STRIDE: usize = 64;
const WORD: usize = 8;

/// So much is decompressed at a time, which spares most calls the work.
const AHEAD: usize = 8 << 10;

pub(super) fn too_short() -> io::Error {
    io::Error::other("a page counts more than it can hold")
}

pub(super) fn unpacked_len(packed: &[u8]) -> io::Result<usize> {
    let unpacked = snap::raw::decompress_len(packed)?;
    if unpacked / MOST_GROWTH > packed.len() { Err(too_short()) } else { Ok(unpacked) }
}

/// Reads forwards. It keeps only the latest bytes, since new memory costs more than decompressing into it.
pub(super) struct Unpacking<'a> {
    packed: &'a [u8],
    len: usize,
    /// Holds the part `held` of the result, and room for more.
    plain: Vec<u8>,
    held: Range<usize>,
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
        let len = unpacked_len(packed)?;
        unsigned(&mut packed);
        Ok(Self { packed, len, plain: Vec::with_capacity(len.min(4 * BLOCK) + STRIDE), held: 0..0 })
    }

    /// Of the whole result.
    pub fn len(&self) -> usize {
        self.len
    }

    /// A part of the result that starts no earlier than the last. `None` if it lies beyond the end, or if up to
    /// there or soon after the stream is damaged or does not keep to blocks.
    #[inline]
    pub fn get(&mut self, part: Range<usize>) -> Option<&[u8]> {
        while self.held.end < part.end {
            self.advance(part.start)?;
        }
        self.plain.get(part.start.checked_sub(self.held.start)?..part.end.checked_sub(self.held.start)?)
    }

    #[inline(never)]
    fn advance(&mut self, needed_from: usize) -> Option<()> {
        let spare = needed_from.min(self.held.end.saturating_sub(BLOCK)).saturating_sub(self.held.start);
        if spare >= BLOCK {
            self.plain.copy_within(spare..self.held.len(), 0);
            self.held.start += spare;
        }
        let (mut packed, mut done, mut padded) = (self.packed, self.held.len(), [0; 1 + STRIDE]);
        let end = self.len - self.held.start;
        let goal = (done < end).then(|| end.min(done + AHEAD))?;
        self.plain.resize(self.plain.len().max(end.min(goal + BLOCK) + STRIDE), 0);
        let plain = &mut self.plain[..];
        while done < goal {
            let start = match packed.first_chunk() {
                Some(start) => start,
                None => {
                    padded[..packed.len()].copy_from_slice(packed);
                    &padded
                }
            };
            let (read, written) = element(start, packed, plain, done)?;
            (packed, done) = (packed.get(read..)?, done + written);
        }
        (done <= end).then(|| (self.packed, self.held.end) = (packed, self.held.start + done))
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
            let count = 1 + random.random_range(0..100_000) % (1 << random.random_range(0..17));
            let back = 1 + random.random_range(0..bytes.len()) % (1 << random.random_range(0..16));
            let is_noise = random.random();
            for _ in 0..count {
                bytes.push(if is_noise { random.random() } else { bytes[bytes.len() - back] });
            }
        }
        bytes
    }

    #[test]
    fn every_part_is_what_the_library_gives() {
        let random = &mut StdRng::seed_from_u64(1);
        for _ in 0..20 {
            let plain = repetitive(random);
            let packed = snap::raw::Encoder::new().compress_vec(&plain).unwrap();
            let mut unpacking = Unpacking::new(&packed).unwrap();
            let mut cuts: Vec<_> = (0..6).map(|_| random.random_range(0..plain.len())).collect();
            cuts.extend([plain.len() - 1, plain.len()]);
            cuts.sort_unstable();
            for &[start, end] in cuts.as_chunks().0 {
                assert!(unpacking.get(start..end) == Some(&plain[start..end]));
            }
            assert_eq!(unpacking.get(plain.len()..plain.len() + 1), None);
        }
        let far_copy = b"\x05\x04ab\x0b\x02\0\0\0";
        assert_eq!(Unpacking::new(far_copy).unwrap().get(0..5).unwrap(), b"ababa");
    }

    #[test]
    fn a_copy_from_before_the_last_blocks_is_left_to_the_library() {
        let (length, zeros) = (b"\x82\x80\x10", b"\xfe\x01\0".repeat(4 * BLOCK / 64));
        let packed = [&length[..], b"\0\0", &zeros, b"\x03\0\0\x04\0"].concat();
        assert_eq!(snap::raw::Decoder::new().decompress_vec(&packed).unwrap().len(), 4 * BLOCK + 2);
        assert_eq!(Unpacking::new(&packed).unwrap().get(4 * BLOCK..4 * BLOCK + 2), None);
    }

    #[test]
    fn damage_is_refused_or_read_as_the_library_reads_it() {
        let random = &mut StdRng::seed_from_u64(2);
        let packed = snap::raw::Encoder::new().compress_vec(&repetitive(random)[..2000]).unwrap();
        for _ in 0..5000 {
            let mut damaged = packed.clone();
            damaged[random.random_range(2..packed.len())] = random.random();
            let mut unpacking = Unpacking::new(&damaged).unwrap();
            let own = unpacking.get(0..2000).map(<[u8]>::to_vec).filter(|_| unpacking.packed.is_empty());
            assert!(own == snap::raw::Decoder::new().decompress_vec(&damaged).ok());
        }
    }
}
