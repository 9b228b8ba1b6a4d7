//! Where one polygon's rings cross from a row of a grid to the next, as a bit for each cell.
//!
//! Reading the bits gives the crossings in order without a sort, in a time that depends on the size of the
//! polygon and not of the grid.

use std::ops::Range;

const WORD_BITS: usize = u64::BITS as usize;

/// A column and a row.
pub(super) type Place = (usize, usize);

pub(super) struct RowCrossings {
    columns: usize,
    bits: Vec<u64>,
    /// The corners of the box around all crossings.
    min: Place,
    max: Place,
}

impl RowCrossings {
    pub fn new(columns: usize, rows: usize) -> Self {
        let bits = vec![0; (columns * rows).div_ceil(WORD_BITS)];
        Self { columns, bits, min: (usize::MAX, usize::MAX), max: (0, 0) }
    }

    /// Counts a crossing for each cell left of `(column, row)`.
    #[inline]
    pub fn add(&mut self, (column, row): Place) {
        let cell = row * self.columns + column;
        self.bits[cell / WORD_BITS] ^= 1 << (cell % WORD_BITS);
        self.min = (self.min.0.min(column), self.min.1.min(row));
        self.max = (self.max.0.max(column), self.max.1.max(row));
    }

    /// Calls `visit` with each range of cells with an odd count, and forgets all crossings.
    ///
    /// Closed rings cross each row an even number of times, so no range runs on into the next row.
    #[inline]
    pub fn drain(&mut self, mut visit: impl FnMut(Range<usize>)) {
        let mut start = None;
        for row in self.min.1..=self.max.1 {
            let first_word = (row * self.columns + self.min.0) / WORD_BITS;
            let last_word = (row * self.columns + self.max.0) / WORD_BITS;
            for (word, at) in self.bits[first_word..=last_word].iter_mut().zip(first_word..) {
                while *word != 0 {
                    let cell = at * WORD_BITS + word.trailing_zeros() as usize;
                    *word &= *word - 1;
                    match start.take() {
                        Some(start) => visit(start..cell),
                        None => start = Some(cell),
                    }
                }
            }
        }
        self.min = (usize::MAX, usize::MAX);
        self.max = (0, 0);
    }
}
