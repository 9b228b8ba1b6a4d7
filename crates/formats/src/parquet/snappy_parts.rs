//! Decompressing only parts of a Snappy stream, which the `snap` library cannot do.

use std::ops::Range;

use bytes::Bytes;

use super::thrift::unsigned;

/// Snappy's densest element gives 64 bytes for 3.
pub(super) const MOST_GROWTH: usize = 22;

/// The usual encoders work in blocks of this size, and let no element reach out of its block. The format does
/// not demand that, so other streams are left to the library.
const BLOCK: usize = 1 << 16;

/// A short element is copied as so many bytes, which takes no loop. The next one overwrites the excess.
const STRIDE: usize = 64;
const WORD: usize = 8;

/// So much is decompressed at a time, which spares most calls the work.
const AHEAD: usize = 8 << 10;

/// So much of the stream is read at a time, which holds any element.
const PIECE: u64 = 3 * BLOCK as u64 / 2;

/// Gives a range of a file.
pub(super) type Read<'a> = &'a dyn Fn(Range<u64>) -> Option<Bytes>;

/// Reads forwards. It keeps only the latest bytes, since new memory costs more than decompressing into it.
pub(super) struct Unpacking<'a> {
    read: Read<'a>,
    /// What is left of the stream. `piece` holds its first bytes.
    rest: Range<u64>,
    piece: Bytes,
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

/// As [`element`], without writing it. `None` if it is not whole.
#[inline(always)]
fn lengths(packed: &[u8]) -> Option<(usize, usize)> {
    let tag = usize::from(*packed.first()?);
    let (read, count) = match tag & 3 {
        0 if tag >> 2 < 60 => (2 + (tag >> 2), 1 + (tag >> 2)),
        0 => {
            let header = (tag >> 2) - 58;
            let count = little_endian(packed.get(1..header)?).checked_add(1)?;
            (count.checked_add(header)?, count)
        }
        1 => (2, 4 + (tag >> 2 & 7)),
        2 => (3, 1 + (tag >> 2)),
        _ => (5, 1 + (tag >> 2)),
    };
    (read <= packed.len()).then_some((read, count))
}

/// Passes elements until `wanted` bytes are measured or none is whole. Gives what is left, and those bytes.
fn measure(mut packed: &[u8], wanted: usize) -> (&[u8], usize) {
    /// The bytes that are measured one element at a time: at least, and at most while no pairs are alike.
    const STRETCHES: (usize, usize) = (32, 32 << 10);
    let (mut done, mut stretch) = (0, STRETCHES.0);
    while done < wanted {
        let (read, written) = alike_pairs(packed, wanted - done).unwrap_or_default();
        (packed, done) = (&packed[read..], done + written);
        stretch = if written > 16 * STRETCHES.0 { STRETCHES.0 } else { STRETCHES.1.min(2 * stretch) };
        let goal = wanted.min(done + stretch);
        while done < goal {
            let Some((read, written)) = lengths(packed) else { return (packed, done) };
            (packed, done) = (&packed[read..], done + written);
        }
    }
    (packed, done)
}

/// The lengths of as many pairs of elements as have the tags of the first, and write `most` bytes at most. Rising
/// numbers are mostly such pairs, and to check a tag is quicker than to wait for what it says.
#[inline(always)]
fn alike_pairs(packed: &[u8], most: usize) -> Option<(usize, usize)> {
    let (first, second) = lengths(packed).and_then(|first| Some((first, lengths(&packed[first.0..])?)))?;
    let (read, written, tags) = (first.0 + second.0, first.1 + second.1, [packed[0], packed[first.0]]);
    let is_told_by_tag = |tag: u8| tag & 3 != 0 || tag >> 2 < 60;
    tags.into_iter().all(is_told_by_tag).then_some(())?;
    let (mut rest, mut done) = (packed, 0);
    while done + written <= most
        && let Some((pair, after)) = rest.split_at_checked(read)
        && [pair[0], pair[first.0]] == tags
    {
        (rest, done) = (after, done + written);
    }
    Some((packed.len() - rest.len(), done))
}

impl<'a> Unpacking<'a> {
    /// `None` if `stream` cannot be read, or counts more than it can hold.
    pub fn new(read: Read<'a>, stream: Range<u64>) -> Option<Self> {
        let most = usize::try_from(stream.end.checked_sub(stream.start)?).ok()?.saturating_mul(MOST_GROWTH);
        let mut unpacking =
            Self { read, rest: stream, piece: Bytes::new(), len: 0, plain: Vec::new(), held: 0..0 };
        unpacking.read_more()?;
        let mut elements = &unpacking.piece[..];
        unpacking.len = usize::try_from(unsigned(&mut elements)?).ok().filter(|len| *len <= most)?;
        unpacking.leave(elements.len());
        unpacking.plain.reserve(unpacking.len.min(4 * BLOCK) + STRIDE);
        Some(unpacking)
    }

    fn read_more(&mut self) -> Option<()> {
        let more = (self.read)(self.rest.start..self.rest.end.min(self.rest.start.saturating_add(PIECE)))?;
        (more.len() > self.piece.len()).then(|| self.piece = more)
    }

    /// Passes all but the last `bytes` of the piece.
    fn leave(&mut self, bytes: usize) {
        let passed = self.piece.len() - bytes;
        self.rest.start += passed as u64;
        bytes::Buf::advance(&mut self.piece, passed);
    }

    /// Of the whole result.
    pub fn len(&self) -> usize {
        self.len
    }

    /// A part of the result that starts no earlier than the last. `None` if it lies beyond the end, or if the
    /// stream does not keep to blocks or is damaged there. After that it is of no more use.
    #[inline]
    pub fn get(&mut self, part: Range<usize>) -> Option<&[u8]> {
        while self.held.end < part.end {
            self.advance(part.start)?;
        }
        self.plain.get(part.start.checked_sub(self.held.start)?..part.end.checked_sub(self.held.start)?)
    }

    /// No block needs an earlier one, so those before `start` are only measured.
    fn skip_to(&mut self, start: usize) -> Option<()> {
        let mut done = self.held.end;
        while done < start {
            let (packed, measured) = measure(&self.piece, start - done);
            done += measured;
            self.leave(packed.len());
            if done < start {
                self.read_more()?;
            }
        }
        (done == start).then(|| self.held = start..start)
    }

    #[inline(never)]
    fn advance(&mut self, needed_from: usize) -> Option<()> {
        let block = needed_from.min(self.len) / BLOCK * BLOCK;
        if block > self.held.end {
            self.skip_to(block)?;
        }
        let spare = needed_from.min(self.held.end.saturating_sub(BLOCK)).saturating_sub(self.held.start);
        if spare >= BLOCK {
            self.plain.copy_within(spare..self.held.len(), 0);
            self.held.start += spare;
        }
        let (mut packed, mut done, mut padded) = (&self.piece[..], self.held.len(), [0; 1 + STRIDE]);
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
            match element(start, packed, plain, done) {
                Some((read, written)) if read <= packed.len() => {
                    (packed, done) = (&packed[read..], done + written)
                }
                _ => break,
            }
        }
        self.held.end = (done <= end).then_some(self.held.start + done)?;
        self.leave(packed.len());
        if done < goal { self.read_more() } else { Some(()) }
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::StdRng};

    use super::*;

    fn part(packed: &[u8], part: Range<usize>) -> Option<Vec<u8>> {
        Unpacking::new(&reader(packed), 0..packed.len() as u64)?.get(part).map(<[u8]>::to_vec)
    }

    fn reader(packed: &[u8]) -> impl Fn(Range<u64>) -> Option<Bytes> {
        |range| packed.get(range.start as usize..range.end as usize).map(Bytes::copy_from_slice)
    }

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
            let read = reader(&packed);
            let mut unpacking = Unpacking::new(&read, 0..packed.len() as u64).unwrap();
            let mut cuts: Vec<_> = (0..6).map(|_| random.random_range(0..plain.len())).collect();
            cuts.extend([plain.len() - 1, plain.len()]);
            cuts.sort_unstable();
            for &[start, end] in cuts.as_chunks().0 {
                assert!(unpacking.get(start..end) == Some(&plain[start..end]));
            }
            assert_eq!(unpacking.get(plain.len()..plain.len() + 1), None);
        }
        let far_copy = b"\x05\x04ab\x0b\x02\0\0\0";
        assert_eq!(part(far_copy, 0..5).unwrap(), b"ababa");
    }

    #[test]
    fn rising_numbers_are_measured_as_element_by_element() {
        let random = &mut StdRng::seed_from_u64(3);
        let plain: Vec<u8> = (0..3000u64).flat_map(|i| (i + i / 700 * 65_000).to_le_bytes()).collect();
        let packed = snap::raw::Encoder::new().compress_vec(&plain).unwrap();
        for _ in 0..500 {
            let mut packed = packed[3..random.random_range(4..packed.len())].to_vec();
            let (place, wanted) =
                (random.random_range(0..2 * packed.len()), random.random_range(0..plain.len()));
            packed.get_mut(place).into_iter().for_each(|byte| *byte = random.random());
            let (mut rest, mut done) = (&packed[..], 0);
            while done < wanted
                && let Some((read, written)) = lengths(rest)
            {
                (rest, done) = (&rest[read..], done + written);
            }
            assert!(measure(&packed, wanted) == (rest, done));
        }
    }

    #[test]
    fn a_copy_from_before_the_last_blocks_is_left_to_the_library() {
        let (length, zeros) = (b"\x82\x80\x10", b"\xfe\x01\0".repeat(4 * BLOCK / 64));
        let packed = [&length[..], b"\0\0", &zeros, b"\x03\0\0\x04\0"].concat();
        assert_eq!(snap::raw::Decoder::new().decompress_vec(&packed).unwrap().len(), 4 * BLOCK + 2);
        assert_eq!(part(&packed, 4 * BLOCK..4 * BLOCK + 2), None);
    }

    #[test]
    fn blocks_are_skipped_only_if_they_are_whole_and_apart() {
        let literal = |bytes: usize| [&[0xf8], &(bytes - 1).to_le_bytes()[..3], &vec![7; bytes]].concat();
        let last_byte = |literals: &[usize], cut: usize| {
            let mut packed = b"\x81\x80\x08".to_vec();
            packed.extend(literals.iter().flat_map(|&bytes| literal(bytes)));
            assert_eq!(snap::raw::Decoder::new().decompress_vec(&packed).unwrap().len(), 2 * BLOCK + 1);
            part(&packed[..packed.len() - cut], 2 * BLOCK..2 * BLOCK + 1)
        };
        assert_eq!(last_byte(&[BLOCK, BLOCK, 1], 0).unwrap(), [7]);
        assert_eq!(last_byte(&[BLOCK, BLOCK, 1], 100), None);
        assert_eq!(last_byte(&[BLOCK, BLOCK + 1], 0), None);
        assert_eq!(last_byte(&[2 * BLOCK, 1], 0), None);
    }

    #[test]
    fn damage_is_refused_or_read_as_the_library_reads_it() {
        let random = &mut StdRng::seed_from_u64(2);
        let packed = snap::raw::Encoder::new().compress_vec(&repetitive(random)[..2000]).unwrap();
        for _ in 0..5000 {
            let mut damaged = packed.clone();
            damaged[random.random_range(2..packed.len())] = random.random();
            let read = reader(&damaged);
            let mut unpacking = Unpacking::new(&read, 0..damaged.len() as u64).unwrap();
            let own = unpacking.get(0..2000).map(<[u8]>::to_vec).filter(|_| unpacking.rest.is_empty());
            assert!(own == snap::raw::Decoder::new().decompress_vec(&damaged).ok());
        }
    }
}
