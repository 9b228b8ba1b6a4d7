//! Matching a query to a table's indexes on expressions, partial indexes, and indexes with several keys.
//!
//! An index's definition and a query's expressions both become [`Term`]s, which can be compared. A match changes
//! costs, and the spelling of a geometry. The server alone decides which rows an index holds.

mod advice;
mod comparisons;
mod implication;
mod parse;
mod rounding;
mod spatial;
mod spelling;
mod term;
mod unique;
mod usage;

use std::sync::Arc;

pub(crate) use self::advice::BTreeAdviser;
pub use self::advice::spatial_index_proposals;
pub(crate) use self::comparisons::{Collation, Comparisons};
pub(crate) use self::parse::parse;
pub(crate) use self::rounding::Rounding;
pub(crate) use self::spatial::{SpatialKey, TableColumn, with_keys};
pub(crate) use self::term::Term;
pub(crate) use self::unique::UniqueLookups;
pub use self::usage::SpatialIndex;
use crate::IndexKind;

/// An index whose first key and whose predicate Kelir can read.
#[derive(Debug, Clone)]
pub(crate) struct Index {
    pub kind: IndexKind,
    /// Its keys, up to the first that Kelir cannot read.
    pub keys: Vec<Term>,
    /// One for each of `keys`.
    pub comparisons: Vec<Comparisons>,
    /// Whether no two of its rows agree in all of `keys`.
    pub is_unique: bool,
    /// The condition on the rows of a partial index.
    pub predicate: Option<Term>,
    /// Its first key, if that is a geometry or a geography.
    pub spatial: Option<Arc<SpatialKey>>,
    /// Its first key, if that is a rounded time.
    pub rounding: Option<Rounding>,
    /// Its kind, its keys and its predicate, as the server shows them.
    pub description: String,
}

impl Index {
    /// Whether its first column lists it too, which needs no matching.
    pub fn is_plain(&self) -> bool {
        matches!(self.keys.first(), Some(Term::Column(_)))
            && self.comparisons[0].equality
            && self.predicate.is_none()
            && !matches!(self.kind, IndexKind::Hash | IndexKind::Gin)
    }
}
