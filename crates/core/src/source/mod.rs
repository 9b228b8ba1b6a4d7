//! Where rows come from, and how a scan avoids reading those that a filter would drop.

mod conditions;
mod in_memory;
mod interface;
mod numeric;
mod part;
mod pruning;
mod ranges;
mod read;
mod table;
mod work_table;

pub(crate) use self::in_memory::MemorySource;
pub use self::interface::{Catalog, Coverage, Recipe, RoughSample, Source, sample_of_starts, sampled_parts};
pub(crate) use self::numeric::with_numerics_as_decimals;
pub use self::part::{Part, Region};
pub use self::pruning::can_skip;
pub(crate) use self::pruning::{PrunedScan, prune, with_pruning_terms};
pub(crate) use self::read::{needed_positions, read_needed_parts};
pub(crate) use self::table::{
    SourceTable, is_volatile, primary_key, scan, source_table, with_snapshots, with_tables,
    without_scan_names,
};
pub use self::table::{scanned_source, whole_source};
pub(crate) use self::work_table::{WorkTable, work_table};
