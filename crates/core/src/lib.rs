//! Kelir's core: from a logical plan to a physical plan that may span platforms, and from that plan to rows.
//!
//! This crate knows no platform and no geometry. Those arrive as [`plugin::Plugin`]s, through the same traits that
//! any outside crate would use. `docs/architecture.md` follows one query through the optimizer.
//!
//! Each module imports only from those above it in this table.
//!
//! | Module | Its job |
//! |---|---|
//! | `runtime` | batches, worker threads, metrics |
//! | `memory` | the memory limit, and spilling |
//! | `platform` | platforms, channels, costs |
//! | `statistics` | cardinalities, ranges, samples |
//! | `source` | sources, and the pruning of scans |
//! | `logical` | pins and other facts about logical operators |
//! | `estimate` | the estimate of each operator's output |
//! | `graph` | the plan as a graph with shared nodes |
//! | `extension` | the plugins' traits, the registry, and the `Planner`, `Node` and `Task` that plugins see |
//! | `rewrite` | binding and logical rewrites |
//! | `enumerate` | the search for the cheapest physical plan |
//! | `sampling` | drawing the samples that a plan needs |
//! | `query` | the order of the planning phases |
//! | `execute` | running a plan, and planning again |
//! | `recursion` | the loop of a recursive query |
//! | `advice` | what an index or another layout would gain |
//! | `explain` | reports |
//! | `context` | settings |
//! | `builder` | frames |
//! | `session` | tables and SQL |

mod advice;
mod builder;
mod context;
mod enumerate;
mod estimate;
mod execute;
mod explain;
mod extension;
mod graph;
mod logical;
mod memory;
mod platform;
mod query;
mod recursion;
mod rewrite;
mod runtime;
mod sampling;
mod session;
mod source;
mod statistics;

pub use arrow;
pub use datafusion_expr::{Expr, JoinType, SortExpr, col, lit};
pub use datafusion_functions as functions;
pub use datafusion_functions_aggregate::expr_fn as aggregates;
pub use kelir_sql::{Error, ErrorKind, Parameter, Position, Result, sqlstate};

pub use crate::advice::Advice;
pub use crate::builder::{Frame, RowFn, Value, closure};
pub use crate::context::Context;
pub use crate::enumerate::Rejected;
pub use crate::estimate::CancelledStage;
pub use crate::execute::Rows;
pub use crate::explain::{Explanation, OperatorReport, TransferReport};
pub use crate::platform::{PlatformId, Profile};
pub use crate::runtime::{Progress, Wait};
pub use crate::session::{ScriptRunner, ScriptStatement};

/// What a plugin, a platform or a source is made of.
pub mod plugin {
    pub use async_trait::async_trait;
    pub use datafusion_common as common;
    pub use datafusion_expr as logical;
    pub use datafusion_physical_expr as physical;
    pub use kelir_functions as functions;
    pub use kelir_functions::{KeyNumbers, bytes_of};
    pub use kelir_sql::lowering::{comparable, exact_operator};
    pub use kelir_sql::optimizer::fold_constant;
    pub use kelir_sql::tree::is_self_contained;
    pub use kelir_sql::volatile::{with_identity_of, without_identity};
    pub use kelir_sql::{
        ColumnDefinition, ConflictKey, ConflictUpdate, CopyOptions, IndexDefinition, NamedArguments,
        OnConflict, Routine, StatementToken, did_you_mean, is_built_in, with_exact_numerics,
    };

    pub use crate::extension::{
        Adviser, Alternative, Binder, CancellableCalls, Capability, Conversion, Estimator, Mapping, Node,
        Phase, Planner, Plugin, Proposal, Registry, Rewrite, Task, Variant,
    };
    pub use crate::logical::operator;
    pub use crate::memory::{Chunk, Memory, Reservation, ScratchFile, Spill, Stored, compacted};
    pub use crate::platform::{Channel, Cost, Data, Platform};
    pub use crate::rewrite::with_key_filter;
    pub use crate::runtime::{
        BATCH_ROWS, BatchStream, Batches, Cancellation, Counter, Evaluator, Hold, Lap, Metrics, Stopwatch,
        Workers, batch_of, catch_stream_panic, conform, evaluate, evaluate_all, later, lazily, stream_of,
    };
    pub use crate::session::{
        CatalogTransaction, CatalogWriter, FileWriter, StatementHandler, TableFunction,
    };
    pub use crate::source::{
        Catalog, Coverage, Part, Recipe, Region, RoughSample, Source, can_skip, sample_of_starts,
        sampled_parts, scanned_source, whole_source,
    };
    pub use crate::statistics::{ColumnEstimate, Estimate, Outliers, Range, SAMPLE_ROWS, Sample};
}
