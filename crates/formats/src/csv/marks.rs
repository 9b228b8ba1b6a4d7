//! Finding the next quote or the end of a cell.
//!
//! Most cells are so short that to start a search takes longer than the search. So 64 bytes are compared
//! at once, and serve all cells that end within them.

use memchr::{memchr, memchr3};
use wide::u8x64;

const WINDOW: usize = u64::BITS as usize;

pub(super) struct Marks<'a> {
    text: &'a [u8],
    separator: u8,
    /// Where the window starts. Each of its bytes is a bit in the two sets.
    start: usize,
    quotes: u64,
    cell_ends: u64,
}

impl<'a> Marks<'a> {
    pub fn new(text: &'a [u8], separator: u8) -> Self {
        Self { text, separator, start: 0, quotes: 0, cell_ends: 0 }
    }

    /// The first separator or line end from `from` on.
    #[inline(always)]
    pub fn cell_end(&mut self, from: usize) -> Option<usize> {
        self.nearby(from, |marks| marks.cell_ends)
            .or_else(|| Some(from + memchr3(self.separator, b'\n', b'\r', &self.text[from..])?))
    }

    /// The first quote from `from` on.
    #[inline(always)]
    pub fn quote(&mut self, from: usize) -> Option<usize> {
        self.nearby(from, |marks| marks.quotes).or_else(|| Some(from + memchr(b'"', &self.text[from..])?))
    }

    /// Where the cell that a quote opens at `start` is closed.
    #[inline(always)]
    pub fn closing_quote(&mut self, start: usize) -> Option<usize> {
        let mut at = self.quote(start + 1)?;
        while self.text.get(at + 1) == Some(&b'"') {
            at = self.quote(at + 2)?;
        }
        Some(at)
    }

    /// The first mark of a set from `from` on, if it lies within a window's length.
    #[inline(always)]
    fn nearby(&mut self, from: usize, set: impl Fn(&Self) -> u64) -> Option<usize> {
        let passed = from.wrapping_sub(self.start);
        let mut ahead = if passed < WINDOW { set(self) >> passed } else { 0 };
        if ahead == 0 {
            let window = u8x64::from_array(*self.text[from..].first_chunk()?);
            let is = |byte| window.simd_eq(u8x64::splat(byte));
            self.start = from;
            self.quotes = is(b'"').to_bitmask();
            self.cell_ends = (is(self.separator) | is(b'\n') | is(b'\r')).to_bitmask();
            ahead = set(self);
        }
        (ahead != 0).then(|| from + ahead.trailing_zeros() as usize)
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn it_finds_what_a_plain_search_does_from_anywhere() {
        let mut random = rand::rngs::StdRng::seed_from_u64(1);
        for _ in 0..500 {
            let letters = random.random_range(5..300);
            let byte = |number: usize| *b"\";\n\r".get(number).unwrap_or(&(number as u8 | 0x80));
            let text: Vec<u8> =
                (0..random.random_range(0..400)).map(|_| byte(random.random_range(0..letters))).collect();
            let mut marks = Marks::new(&text, b';');
            for _ in 0..200 {
                let from = random.random_range(0..=text.len());
                let plain = |wanted: &[u8]| (from..text.len()).find(|&at| wanted.contains(&text[at]));
                assert_eq!(marks.quote(from), plain(b"\""));
                assert_eq!(marks.cell_end(from), plain(b";\n\r"));
            }
        }
    }
}
