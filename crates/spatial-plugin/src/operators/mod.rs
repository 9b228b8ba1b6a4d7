//! The logical spatial operators.

mod cluster;
mod filter;
mod join;
mod nearest;
mod test;

use std::sync::Arc;

use kelir_core::plugin::logical::{Extension, LogicalPlan, UserDefinedLogicalNodeCore};
pub(crate) use kelir_core::plugin::operator;

pub(crate) use self::cluster::Cluster;
pub(crate) use self::filter::SpatialFilter;
pub(crate) use self::join::{Hand, SpatialJoin};
pub(crate) use self::nearest::NearestSearch;
pub(crate) use self::test::{Relation, SpatialTest};

pub(crate) fn into_plan(operator: impl UserDefinedLogicalNodeCore) -> LogicalPlan {
    LogicalPlan::Extension(Extension { node: Arc::new(operator) })
}

/// A schema has no order, so operators that hold one are ordered only where they are equal.
macro_rules! unordered {
    ($operator:ty) => {
        impl PartialOrd for $operator {
            fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
                (self == other).then_some(std::cmp::Ordering::Equal)
            }
        }
    };
}
use unordered;
