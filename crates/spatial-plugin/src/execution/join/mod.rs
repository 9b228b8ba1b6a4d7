//! A spatial join of any type: one side is indexed, and the other streams past it.

mod further;
mod probe;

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
use kelir_geometry::join::{Condition, IndexMode, Matcher, Side};
#[cfg(feature = "local")]
use kelir_geometry::partition::Partitioner;
use parking_lot::Mutex;
use rayon::prelude::*;

use self::further::{Further, columns_of, compares_columns};
use self::probe::Probe;
use super::gather::Gather;
use super::join_side::{ReadSide, SideReader};
use super::share::{Lone, Share};
use crate::operators::{Hand, SpatialJoin};
use crate::{Hints, data_error};

/// An estimate may be wild, and even unused room is limited.
const MOST_EXPECTED_ROWS: f64 = 16e6;

pub(crate) struct JoinRunner {
    pub(super) indexed: Hand,
    pub(super) condition: Condition,
    index: IndexMode,
    readers: [SideReader; 2],
    /// The columns of each side that the further conditions or the output need.
    kept: [Vec<usize>; 2],
    schemas: [SchemaRef; 2],
    /// The further conditions that go before the exact spatial test, and the others.
    before_exact: Option<Further>,
    after_exact: Option<Further>,
    output: Gather,
    gives_pairs: bool,
    lone: [Lone; 2],
    candidates: Counter,
    pub(super) cancellation: Cancellation,
}

/// The indexed side while it is read. Each batch is added as it comes, so that its memory is used again.
pub(crate) struct Indexing {
    runner: Arc<JoinRunner>,
    gathered: Mutex<Gathered>,
}

struct Gathered {
    side: Side,
    keys: KeyNumbers,
    batches: Vec<RecordBatch>,
}

/// One batch of a side, reduced to what the join keeps.
struct Digest(ReadSide, RecordBatch);

fn nullable(schema: &DFSchema) -> SchemaRef {
    Arc::new(Schema::new(
        schema.fields().iter().map(|field| field.as_ref().clone().with_nullable(true)).collect::<Vec<_>>(),
    ))
}

impl JoinRunner {
    pub fn new(task: &Task, indexed: Hand, share: Share) -> Result<Arc<Self>> {
        let join = task.operator::<SpatialJoin>()?;
        let test = join.test_towards(indexed)?;
        // The bands settle an equality exactly.
        let further = join.terms[1..].iter().filter(|term| join.equality(term).is_none()).cloned();
        let (cheap, other): (Vec<_>, Vec<_>) = further.partition(compares_columns);
        let further = [cheap, other].map(conjunction);
        let tested: Vec<_> = further.iter().flatten().flat_map(|all| columns_of(all, join)).collect();
        let given: Vec<_> = join.output().into_iter().map(|i| join.origin(i)).collect();
        let kept = Hand::BOTH.map(|hand| {
            let needed = tested.iter().chain(given.iter().flatten()).filter(|(own, _)| *own == hand);
            Vec::from_iter(needed.map(|(_, i)| *i).collect::<BTreeSet<_>>())
        });
        let among_kept =
            |(hand, i): (Hand, usize)| (hand, kept[hand as usize].partition_point(|&other| other < i));
        let compiled = |all: Expr| Further::new(&all, join, among_kept, task.evaluator());
        let [before_exact, after_exact] = further.map(|all| all.map(compiled).transpose());
        let lone =
            |hand: Hand| if share.lone_rows[hand as usize] { Lone::of(join, hand) } else { Lone::None };
        let reader = |hand| SideReader::new(join, &test, hand, task.evaluator());
        Ok(Arc::new(Self {
            indexed,
            readers: [reader(Hand::Left)?, reader(Hand::Right)?],
            condition: test.relation.condition(),
            index: Hints::of(task.registry()).index,
            schemas: [nullable(join.inputs[0].schema()), nullable(join.inputs[1].schema())],
            before_exact: before_exact?,
            after_exact: after_exact?,
            output: Gather {
                schema: task.schema().clone(),
                columns: given.into_iter().map(|origin| origin.map(among_kept)).collect(),
            },
            kept,
            gives_pairs: share.pairs,
            lone: Hand::BOTH.map(lone),
            candidates: task.metrics().counter("candidates"),
            cancellation: task.cancellation().clone(),
        }))
    }

    fn read(&self, hand: Hand, batch: RecordBatch) -> Result<Digest> {
        let batch = conform(batch, &self.schemas[hand as usize])?;
        Ok(Digest(self.readers[hand as usize].read(&batch)?, batch.project(&self.kept[hand as usize])?))
    }

    /// An indexed side that is still empty, with room for `expected_rows`.
    pub fn indexing(self: &Arc<Self>, expected_rows: f64) -> Result<Indexing> {
        let keys = KeyNumbers::new(self.readers[self.indexed as usize].key_types.iter().cloned())?;
        let side = Side::with_capacity(expected_rows.min(MOST_EXPECTED_ROWS) as usize);
        Ok(Indexing {
            runner: self.clone(),
            gathered: Mutex::new(Gathered { side, keys, batches: Vec::new() }),
        })
    }

    /// Indexes `chunks`, for which the memory is `reserved`. Call it on the workers.
    pub fn index(
        self: &Arc<Self>,
        chunks: &[Chunk],
        reserved: Option<Reservation>,
    ) -> Result<Arc<IndexedSide>> {
        let indexing = self.indexing(chunks.iter().map(Chunk::rows).sum::<usize>() as f64)?;
        chunks.par_iter().try_for_each(|chunk| indexing.add(chunk.read()?))?;
        indexing.build(reserved)
    }

    /// The lone rows in a `batch` of the indexed side, given which of them have a match.
    pub(super) fn lone_among(
        &self,
        batch: RecordBatch,
        is_matched: impl Fn(usize) -> bool,
    ) -> Result<RecordBatch> {
        let kept = conform(batch, &self.schemas[self.indexed as usize])?
            .project(&self.kept[self.indexed as usize])?;
        self.lone_rows(self.indexed, &kept, 0..kept.num_rows(), is_matched)
    }

    /// The lone rows of one side among `rows`, given which of them have a match.
    fn lone_rows(
        &self,
        hand: Hand,
        batch: &RecordBatch,
        rows: Range<usize>,
        is_matched: impl Fn(usize) -> bool,
    ) -> Result<RecordBatch> {
        let lone = self.lone[hand as usize];
        let chosen =
            rows.filter(|&row| lone == Lone::AllWithMark || is_matched(row) == (lone == Lone::Matched));
        let chosen = UInt32Array::from_iter_values(chosen.map(|row| row as u32));
        let marks: Vec<bool> = chosen
            .values()
            .iter()
            .filter(|_| lone == Lone::AllWithMark)
            .map(|&row| is_matched(row as usize))
            .collect();
        self.output.batch(Hand::BOTH.map(|own| (own == hand).then_some((batch, &chosen))), &marks)
    }
}

impl Indexing {
    /// Any number of threads can add at once.
    pub fn add(&self, batch: RecordBatch) -> Result<()> {
        let (Digest(side, kept), mut all) =
            (self.runner.read(self.runner.indexed, batch)?, self.gathered.lock());
        let side = side.numbered(|values| Ok(all.keys.add(values)?.into_iter().map(Some).collect()))?;
        all.side.append(side);
        all.batches.push(kept);
        Ok(())
    }

    /// Indexes what has been added, and leaves nothing. Call it on the workers.
    pub fn build(&self, reserved: Option<Reservation>) -> Result<Arc<IndexedSide>> {
        let runner = self.runner.clone();
        let (own, probing) = (runner.indexed as usize, runner.indexed.other() as usize);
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
        let matched = (0..if runner.lone[own] == Lone::None { 0 } else { matcher.rows() })
            .map(|_| AtomicBool::new(false))
            .collect();
        Ok(Arc::new(IndexedSide { runner, matcher, rows: rows?, keys, matched, _reserved: reserved }))
    }
}

pub(crate) struct IndexedSide {
    runner: Arc<JoinRunner>,
    pub(super) matcher: Matcher,
    rows: RecordBatch,
    keys: KeyNumbers,
    /// Empty unless the join gives lone rows of this side.
    pub(super) matched: Vec<AtomicBool>,
    _reserved: Option<Reservation>,
}

impl IndexedSide {
    /// A batch of the other side as the kernels see it, and the columns that are kept of it.
    pub(super) fn probing(&self, batch: RecordBatch) -> Result<(Side, RecordBatch)> {
        let Digest(side, rows) = self.runner.read(self.runner.indexed.other(), batch)?;
        Ok((side.numbered(|values| self.keys.find(values))?, rows))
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
        let probing = self.runner.indexed.other();
        let batches = batches.into_iter().map(|batch| conform(batch, &self.runner.schemas[probing as usize]));
        let all =
            concat_batches(&self.runner.schemas[probing as usize], &batches.collect::<Result<Vec<_>>>()?)?;
        let side =
            self.runner.readers[probing as usize].read(&all)?.numbered(|values| self.keys.find(values))?;
        let needs_all = !matches!(self.runner.lone[probing as usize], Lone::None | Lone::Matched);
        let (needed, skipped): (Vec<_>, Vec<_>) = self
            .matcher
            .tasks(&side, partitioner, wanted)
            .into_iter()
            .partition(|(_, may_match)| *may_match || needs_all);
        let task = |rows: Vec<u32>| -> Batches {
            let (all, indexed, rows) = (all.clone(), self.clone(), UInt32Array::from(rows));
            Box::new((0..rows.len()).step_by(BATCH_ROWS).flat_map(move |start| {
                let taken = kelir_core::arrow::compute::take_record_batch(
                    &all,
                    &rows.slice(start, BATCH_ROWS.min(rows.len() - start)),
                );
                let indexed = indexed.clone();
                lazily(move || Ok(indexed.probe(taken?)))
            }))
        };
        Ok((needed.into_iter().map(|(part, _)| task(part.rows)).collect(), skipped.len()))
    }

    /// The output that can be given only once all probes are done.
    pub fn finish(self: Arc<Self>) -> Batches {
        let rows = self.matched.len();
        Box::new((0..rows).step_by(BATCH_ROWS).map(move |start| {
            self.runner.lone_rows(
                self.runner.indexed,
                &self.rows,
                start..rows.min(start + BATCH_ROWS),
                |row| self.matched[row].load(Relaxed),
            )
        }))
    }
}
