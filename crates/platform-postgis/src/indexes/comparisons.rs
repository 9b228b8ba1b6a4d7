//! Which comparisons an index on text can answer.
//!
//! The server searches an index only for a comparison in the index's own collation. Kelir writes `=` in the column's
//! collation, and `<` in the collation `C`.

use super::Term;
use crate::catalog::Column;

/// A collation, by its OID.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Collation(pub u32);

impl Collation {
    /// That of a type that is not text.
    pub const NONE: Self = Self(0);
    /// The database's.
    pub const DEFAULT: Self = Self(100);
    pub const C: Self = Self(950);

    /// Whether an index in it answers `<` as Kelir writes it. Another collation does not, even if it sorts by bytes.
    pub fn serves_order(self) -> bool {
        self == Self::NONE || self == Self::C
    }
}

/// The comparisons by which one key of an index can be searched.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Comparisons {
    pub equality: bool,
    pub order: bool,
}

impl Comparisons {
    /// Those of `key` in `collation`. Only the server knows the collation in which an expression is compared.
    pub fn of(key: &Term, collation: Collation, columns: &[Column]) -> Self {
        let equality = match key {
            Term::Column(i) => columns[*i].collation == collation,
            _ => true,
        };
        Self { equality, order: collation.serves_order() }
    }
}
