//! The DE-9IM intersection matrix.

use std::fmt;

use crate::shape::Location;
use crate::{GeometryError, Result};

/// A set of cells of the matrix.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(super) struct CellMask(u16);

const fn index(first: Location, second: Location) -> usize {
    first as usize * 3 + second as usize
}

impl CellMask {
    pub const NONE: CellMask = CellMask(0);

    pub const fn of(first: Location, second: Location) -> Self {
        CellMask(1 << index(first, second))
    }

    pub const fn and(self, other: CellMask) -> Self {
        CellMask(self.0 | other.0)
    }
}

/// The DE-9IM matrix: the dimension of the intersection of the interior, boundary and exterior of
/// one geometry with each of another's. It prints as nine characters, such as `212101212`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct Matrix {
    dimensions: [Option<u8>; 9],
    filled: CellMask,
}

impl Matrix {
    #[inline]
    pub(super) fn raise(&mut self, first: Location, second: Location, dimension: u8) {
        let cell = &mut self.dimensions[index(first, second)];
        *cell = (*cell).max(Some(dimension));
        self.filled = self.filled.and(CellMask::of(first, second));
    }

    pub(super) fn get(&self, first: Location, second: Location) -> Option<u8> {
        self.dimensions[index(first, second)]
    }

    #[inline]
    pub(super) fn any(&self, cells: CellMask) -> bool {
        self.filled.0 & cells.0 != 0
    }

    /// Whether the matrix matches a pattern of nine symbols from `T`, `F`, `*`, `0`, `1` and `2`.
    pub fn matches(&self, pattern: &str) -> Result<bool> {
        if pattern.len() != 9 || !pattern.bytes().all(|symbol| b"TtFf*012".contains(&symbol)) {
            return Err(GeometryError::Argument(format!(
                "the pattern '{pattern}' must be nine of T, F, *, 0, 1 and 2"
            )));
        }
        Ok(pattern.bytes().zip(self.dimensions).all(|(symbol, cell)| match symbol.to_ascii_uppercase() {
            b'*' => true,
            b'T' => cell.is_some(),
            b'F' => cell.is_none(),
            digit => cell == Some(digit - b'0'),
        }))
    }
}

impl fmt::Display for Matrix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.dimensions.iter().try_for_each(|cell| match cell {
            Some(dimension) => write!(f, "{dimension}"),
            None => f.write_str("F"),
        })
    }
}
