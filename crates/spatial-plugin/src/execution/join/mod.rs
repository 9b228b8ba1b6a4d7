//! A spatial join of any type. The *build side* is read whole and indexed, and the *probe side*
//! streams past it.
//!
//! The index gives candidate pairs by their bounding boxes. The exact test and the residual filter then
//! keep the matches, and only those have their columns materialized.

mod gather;
mod lateral;
mod output_parts;
mod probe;
mod residual;
mod side_reader;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use kelir_core::arrow::array::{RecordBatch, UInt32Array};
use kelir_core::arrow::compute::concat_batches;
use kelir_core::arrow::datatypes::{Schema, SchemaRef};
use kelir_core::plugin::common::DFSchema;
use kelir_core::plugin::logical::utils::conjunction;
use kelir_core::plugin::{
    BATCH_ROWS, Batches, Cancellation, Chunk, Counter, KeyNumbers, Reservation, Task, conform, lazily,
};
use kelir_core::{Expr, Result};
use kelir_geometry::join::{Condition, IndexMode, Matcher, Pairs, Side};
#[cfg(feature = "local")]
use kelir_geometry::partition::Partitioner;
use parking_lot::Mutex;
use rayon::prelude::*;

use self::gather::{Gather, Taken};
use self::lateral::Lateral;
pub(crate) use self::output_parts::OutputParts;
use self::output_parts::UnpairedRows;
use self::probe::Probe;
use self::residual::{PairExpr, columns_of, compares_columns};
use self::side_reader::{ReadSide, SideReader};
use crate::operators::{JoinSide, SpatialJoin, SpatialRelation};
use crate::{Hints, data_error};

/// Caps what is allocated in advance, since an estimate can be far too high.
const MAX_EXPECTED_ROWS: f64 = 16e6;

pub(crate) struct JoinRunner {
    pub(super) build_side: JoinSide,
    pub(super) condition: Condition,
    index: IndexMode,
    readers: [SideReader; 2],
    /// The columns of each side that the residual terms or the output need.
    kept: [Vec<usize>; 2],
    schemas: [SchemaRef; 2],
    /// The residual terms that go before the exact spatial test, and the others.
    before_exact: Option<PairExpr>,
    after_exact: Option<PairExpr>,
    lateral: Option<Lateral>,
    output: Gather,
    gives_pairs: bool,
    unpaired: [UnpairedRows; 2],
    candidates: Counter,
    pub(super) cancellation: Cancellation,
}

/// The build side while it is read. Each batch is added as it comes, so that its memory is used again.
pub(crate) struct BuildSideCollector {
    runner: Arc<JoinRunner>,
    gathered: Mutex<Gathered>,
}

struct Gathered {
    side: Side,
    keys: KeyNumbers,
    batches: Vec<RecordBatch>,
}

/// One batch of a side, reduced to what the join needs.
struct SideBatch {
    side: ReadSide,
    /// The columns for the residual filter and the output.
    kept: RecordBatch,
}

fn nullable(schema: &DFSchema) -> SchemaRef {
    Arc::new(Schema::new(
        schema.fields().iter().map(|field| field.as_ref().clone().with_nullable(true)).collect::<Vec<_>>(),
    ))
}

impl JoinRunner {
    pub fn new(task: &Task, build_side: JoinSide, parts: OutputParts) -> Result<Arc<Self>> {
        let join = task.operator::<SpatialJoin>()?;
        let condition = join.condition_towards(build_side)?;
        // The index already tests equality keys exactly.
        let residual = join.residual().iter().filter(|term| join.equality(term).is_none()).cloned();
        let (cheap, other): (Vec<_>, Vec<_>) = residual.partition(compares_columns);
        let residual = [cheap, other].map(conjunction);
        let lateral = match &condition.relation {
            SpatialRelation::LateralNearest(lateral) => Some(lateral.as_ref()),
            _ => None,
        };
        let tested = residual.iter().flatten().chain(lateral.into_iter().flat_map(Lateral::expressions));
        let tested: Vec<_> = tested.flat_map(|expr| columns_of(expr, join)).collect();
        let given: Vec<_> = join.output().into_iter().map(|i| join.origin(i)).collect();
        let kept = JoinSide::BOTH.map(|side| {
            let needed = tested.iter().chain(given.iter().flatten()).filter(|(own, _)| *own == side);
            Vec::from_iter(needed.map(|(_, i)| *i).collect::<BTreeSet<_>>())
        });
        let among_kept =
            |(side, i): (JoinSide, usize)| (side, kept[side as usize].partition_point(|&other| other < i));
        let compiled = |expr: &Expr| PairExpr::new(expr, join, among_kept, task.evaluator());
        let [before_exact, after_exact] = residual.map(|all| all.as_ref().map(compiled).transpose());
        let lateral = lateral.map(|lateral| Lateral::new(lateral, compiled)).transpose()?;
        let unpaired = |side: JoinSide| {
            if parts.unpaired_rows[side as usize] { UnpairedRows::of(join, side) } else { UnpairedRows::None }
        };
        let reader = |side| SideReader::new(join, &condition, side, task.evaluator());
        Ok(Arc::new(Self {
            build_side,
            readers: [reader(JoinSide::Left)?, reader(JoinSide::Right)?],
            condition: condition.relation.condition(),
            index: Hints::of(task.registry()).index,
            schemas: [nullable(join.inputs[0].schema()), nullable(join.inputs[1].schema())],
            before_exact: before_exact?,
            after_exact: after_exact?,
            lateral,
            output: Gather {
                schema: task.schema().clone(),
                columns: given.into_iter().map(|origin| origin.map(among_kept)).collect(),
            },
            kept,
            gives_pairs: parts.pairs,
            unpaired: JoinSide::BOTH.map(unpaired),
            candidates: task.metrics().counter("candidates"),
            cancellation: task.cancellation().clone(),
        }))
    }

    /// Whether a row whose geometry is NULL or empty can be a neighbour.
    pub(super) fn is_lateral(&self) -> bool {
        self.lateral.is_some()
    }

    fn read(&self, side: JoinSide, batch: RecordBatch) -> Result<SideBatch> {
        let batch = conform(batch, &self.schemas[side as usize])?;
        Ok(SideBatch {
            side: self.readers[side as usize].read(&batch)?,
            kept: batch.project(&self.kept[side as usize])?,
        })
    }

    /// A build side that is still empty, with room for `expected_rows`.
    pub fn indexing(self: &Arc<Self>, expected_rows: f64) -> Result<BuildSideCollector> {
        let keys = KeyNumbers::new(self.readers[self.build_side as usize].key_types.iter().cloned())?;
        let side = Side::with_capacity(expected_rows.min(MAX_EXPECTED_ROWS) as usize);
        Ok(BuildSideCollector {
            runner: self.clone(),
            gathered: Mutex::new(Gathered { side, keys, batches: Vec::new() }),
        })
    }

    /// Indexes `chunks`, for which the memory is `reserved`. Call it on the workers.
    pub fn index(
        self: &Arc<Self>,
        chunks: &[Chunk],
        reserved: Option<Reservation>,
    ) -> Result<Arc<BuildSide>> {
        let indexing = self.indexing(chunks.iter().map(Chunk::rows).sum::<usize>() as f64)?;
        chunks.par_iter().try_for_each(|chunk| indexing.add(chunk.read()?))?;
        indexing.build(reserved)
    }

    /// The unpaired rows in a `batch` of the build side, given which of them have a match.
    pub(super) fn unpaired_among(
        &self,
        batch: RecordBatch,
        is_matched: impl Fn(usize) -> bool,
    ) -> Result<RecordBatch> {
        let kept = conform(batch, &self.schemas[self.build_side as usize])?
            .project(&self.kept[self.build_side as usize])?;
        self.unpaired_rows(self.build_side, &kept, 0..kept.num_rows(), is_matched)
    }

    /// The unpaired rows of one side among `rows`, given which of them have a match.
    fn unpaired_rows(
        &self,
        side: JoinSide,
        batch: &RecordBatch,
        rows: Range<usize>,
        is_matched: impl Fn(usize) -> bool,
    ) -> Result<RecordBatch> {
        let unpaired = self.unpaired[side as usize];
        let chosen = rows.filter(|&row| {
            unpaired == UnpairedRows::AllWithMark || is_matched(row) == (unpaired == UnpairedRows::Matched)
        });
        let chosen = UInt32Array::from_iter_values(chosen.map(|row| row as u32));
        let marks: Vec<bool> = if unpaired == UnpairedRows::AllWithMark {
            chosen.values().iter().map(|&row| is_matched(row as usize)).collect()
        } else {
            Vec::new()
        };
        self.output.batch(JoinSide::BOTH.map(|own| (own == side).then_some((batch, &chosen))), &marks)
    }
}

impl BuildSideCollector {
    /// Any number of threads can add at once.
    pub fn add(&self, batch: RecordBatch) -> Result<()> {
        let SideBatch { side, kept } = self.runner.read(self.runner.build_side, batch)?;
        let mut all = self.gathered.lock();
        let side = side.numbered(|values| Ok(all.keys.add(values)?.into_iter().map(Some).collect()))?;
        all.side.append(side);
        all.batches.push(kept);
        Ok(())
    }

    /// Indexes what has been added, and leaves nothing. Call it on the workers.
    pub fn build(&self, reserved: Option<Reservation>) -> Result<Arc<BuildSide>> {
        let runner = self.runner.clone();
        let own = runner.build_side as usize;
        let probing = runner.build_side.other() as usize;
        let nothing = runner.indexing(0.0)?.gathered.into_inner();
        let Gathered { side, keys, batches } = std::mem::replace(&mut *self.gathered.lock(), nothing);
        let reach = runner.readers[probing]
            .constant_reach(&RecordBatch::new_empty(runner.schemas[probing].clone()))?;
        let schema = Arc::new(runner.schemas[own].project(&runner.kept[own])?);
        let (matcher, rows) = rayon::join(
            || Matcher::with_index(side, runner.condition, reach, runner.index),
            move || concat_batches(&schema, &batches),
        );
        let matcher = matcher.map_err(data_error)?;
        let matched = (0..if runner.unpaired[own] == UnpairedRows::None { 0 } else { matcher.rows() })
            .map(|_| AtomicBool::new(false))
            .collect();
        Ok(Arc::new(BuildSide { runner, matcher, rows: rows?, keys, matched, _reserved: reserved }))
    }
}

pub(crate) struct BuildSide {
    runner: Arc<JoinRunner>,
    pub(super) matcher: Matcher,
    rows: RecordBatch,
    keys: KeyNumbers,
    /// Empty unless the join gives unpaired rows of this side.
    pub(super) matched: Vec<AtomicBool>,
    _reserved: Option<Reservation>,
}

impl BuildSide {
    /// A batch of the other side as the kernels see it, and the columns that are kept of it.
    pub(super) fn probing(&self, batch: RecordBatch) -> Result<(Side, RecordBatch)> {
        let SideBatch { side, kept: rows } = self.runner.read(self.runner.build_side.other(), batch)?;
        Ok((side.numbered(|values| Ok(self.keys.find(values)?))?, rows))
    }

    /// The nearest neighbours of the next `rows` of a batch from [`Self::probing`], with those that an `OFFSET`
    /// leaves out.
    pub(super) fn next_nearest(
        &self,
        side: &Side,
        kept: &RecordBatch,
        rows: &mut Range<usize>,
    ) -> Result<Pairs> {
        match &self.runner.lateral {
            Some(lateral) => lateral.search(self, side, kept).without_offset().next_pairs(rows),
            None => self.matcher.next_pairs(side, rows).map_err(data_error),
        }
    }

    /// The left and the right rows of `pairs`, which are row numbers in `probes` and in this side.
    fn sides<'a>(&'a self, probes: &'a RecordBatch, pairs: &'a [UInt32Array; 2]) -> [Taken<'a>; 2] {
        JoinSide::BOTH.map(|side| {
            Some(if side == self.runner.build_side { (&self.rows, &pairs[1]) } else { (probes, &pairs[0]) })
        })
    }

    /// The output for one batch of the other side, computed as it is read.
    pub fn probe(self: Arc<Self>, batch: RecordBatch) -> Batches {
        lazily(move || {
            let mut probe = Probe::new(self, batch)?;
            Ok(Box::new(std::iter::from_fn(move || probe.next_batch().transpose())))
        })
    }

    /// The output for all `batches` of the other side, as about `wanted` tasks with the costliest first,
    /// and the number of those that were left out because they lie elsewhere. Call it on the workers.
    #[cfg(feature = "local")]
    pub fn tasks(
        self: Arc<Self>,
        batches: Vec<RecordBatch>,
        partitioner: Partitioner,
        wanted: usize,
    ) -> Result<(Vec<Batches>, usize)> {
        let probing = self.runner.build_side.other();
        let batches = batches.into_iter().map(|batch| conform(batch, &self.runner.schemas[probing as usize]));
        let all =
            concat_batches(&self.runner.schemas[probing as usize], &batches.collect::<Result<Vec<_>>>()?)?;
        let side = self.runner.readers[probing as usize]
            .read(&all)?
            .numbered(|values| Ok(self.keys.find(values)?))?;
        let needs_all =
            !matches!(self.runner.unpaired[probing as usize], UnpairedRows::None | UnpairedRows::Matched);
        let (needed, skipped): (Vec<_>, Vec<_>) = self
            .matcher
            .tasks(&side, partitioner, wanted)
            .into_iter()
            .partition(|(_, may_match)| *may_match || needs_all);
        let task = |rows: Vec<u32>| -> Batches {
            let all = all.clone();
            let build_side = self.clone();
            let rows = UInt32Array::from(rows);
            Box::new((0..rows.len()).step_by(BATCH_ROWS).flat_map(move |start| {
                let taken = kelir_core::arrow::compute::take_record_batch(
                    &all,
                    &rows.slice(start, BATCH_ROWS.min(rows.len() - start)),
                );
                let build_side = build_side.clone();
                lazily(move || Ok(build_side.probe(taken?)))
            }))
        };
        Ok((needed.into_iter().map(|(part, _)| task(part.rows)).collect(), skipped.len()))
    }

    /// The output that can be given only once all probes are done.
    pub fn finish(self: Arc<Self>) -> Batches {
        let rows = self.matched.len();
        Box::new((0..rows).step_by(BATCH_ROWS).map(move |start| {
            self.runner.unpaired_rows(
                self.runner.build_side,
                &self.rows,
                start..rows.min(start + BATCH_ROWS),
                |row| self.matched[row].load(Relaxed),
            )
        }))
    }
}
