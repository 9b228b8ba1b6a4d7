//! Kelir's core: from a query to a plan that may span platforms, and from that plan to rows.
//!
//! It knows no platform and no geometry. Those arrive as [`plugin::Plugin`]s, through the same
//! traits that any outside crate would use.

mod blocking;
mod builder;
mod channel;
mod context;
mod cost;
mod estimate;
mod execute;
mod explain;
mod expression;
mod keys;
mod mapping;
mod memory;
mod optimize;
mod panics;
mod platform;
mod progress;
mod registry;
mod script;
mod skipping;
mod source;
mod task;
mod workers;

pub use arrow;
pub use blocking::Wait;
pub use builder::{Frame, RowFn, Value, closure};
pub use context::Context;
pub use cost::Profile;
pub use datafusion_expr::{Expr, JoinType, SortExpr, col, lit};
pub use datafusion_functions as functions;
pub use datafusion_functions_aggregate::expr_fn as aggregates;
pub use execute::Rows;
pub use explain::{Explanation, OperatorReport, Rejected, TransferReport};
pub use kelir_sql::{Error, ErrorKind, Parameter, Position, Result, sqlstate};
pub use platform::PlatformId;
pub use progress::Progress;

/// What a plugin, a platform or a source is made of.
pub mod plugin {
    pub use async_trait::async_trait;
    pub use datafusion_common as common;
    pub use datafusion_expr as logical;
    pub use datafusion_physical_expr as physical;
    pub use kelir_sql::lowering::{comparable, exact_operator};
    pub use kelir_sql::optimizer::fold_constant;
    pub use kelir_sql::{StatementToken, did_you_mean, is_built_in};

    pub use crate::channel::{BatchStream, Channel, Conversion, Data, batch_of, conform, later, stream_of};
    pub use crate::cost::Cost;
    pub use crate::estimate::{ColumnEstimate, Estimate, Estimator, Outliers, Range, SAMPLE_ROWS, Sample};
    pub use crate::execute::Hold;
    pub use crate::expression::{Evaluator, evaluate, evaluate_all};
    pub use crate::keys::KeyNumbers;
    pub use crate::mapping::{Alternative, Mapping};
    pub use crate::memory::{Chunk, Memory, Reservation, ScratchFile, Spill, Stored, bytes_of, compacted};
    pub use crate::optimize::{Binder, Node, Phase, Planner, Rewrite, Variant, operator};
    pub use crate::panics::catch_stream_panic;
    pub use crate::platform::Platform;
    pub use crate::registry::{Plugin, Registry};
    pub use crate::script::{StatementHandler, TableFunction};
    pub use crate::skipping::{Part, Region, can_skip};
    pub use crate::source::{
        BATCH_ROWS, Batches, Catalog, Recipe, Source, lazily, sample_of_starts, sampled_parts, scanned_source,
    };
    pub use crate::task::{Counter, Metrics, Task};
    pub use crate::workers::{Cancellation, Workers};
}
