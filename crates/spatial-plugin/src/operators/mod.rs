//! The logical spatial operators. The rewrite rules build them, and a mapping in any crate can read them.

mod condition;
mod dbscan;
mod display;
mod filter;
mod join;
mod lateral;
mod nearest;
mod windows;

use std::sync::Arc;

use kelir_core::plugin::logical::{Extension, LogicalPlan, UserDefinedLogicalNodeCore};
pub(crate) use kelir_core::plugin::operator;

pub use self::condition::{SpatialCondition, SpatialRelation, constant_wkb};
pub use self::dbscan::Dbscan;
pub use self::filter::SpatialFilter;
pub use self::join::{ColumnSource, JoinSide, SpatialJoin};
pub use self::lateral::LateralNearest;
pub use self::nearest::{NearestSearch, SearchOperands};
pub(crate) use self::windows::{ColumnWindows, TestedColumn, meets_any_window};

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
