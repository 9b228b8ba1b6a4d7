//! A join within the memory limit: on one index if that fits, and otherwise by tiles from disk.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use kelir_core::arrow::array::RecordBatch;
use kelir_core::plugin::{
    BatchStream, Estimate, Reservation, Spill, Stored, Task, Workers, bytes_of, later, lazily,
};
use kelir_core::{Error, Result};
use parking_lot::Mutex;

use super::join::{BuildSide, BuildSideCollector, JoinRunner};
use super::tiled::TiledJoin;
use super::{OutputParts, held_bytes};
use crate::operators::JoinSide;

/// A file's footer gives its rows exactly, but their size only roughly.
const MARGIN: f64 = 1.5;

/// The size of a build side, where that is known before it is read.
#[derive(Clone, Copy)]
pub(crate) struct KnownSize {
    rows: f64,
    bytes: f64,
}

pub(crate) struct BoundedJoin {
    runner: Arc<JoinRunner>,
    tiled: TiledJoin,
    spill: Spill,
    known_size: Option<KnownSize>,
    /// The two runs of a full join by tiles must agree on what matches.
    can_be_tiled: bool,
}

#[derive(Clone)]
pub(crate) enum BuildOutcome {
    Whole(Arc<BuildSide>),
    /// The build side does not fit in memory.
    Spilled(Stored),
}

/// A build side that is sure to fit, and so keeps no batch that it might have to spill.
pub(crate) struct InMemoryBuild {
    indexing: BuildSideCollector,
    /// With the memory that has been counted so far.
    reserved: Mutex<(Reservation, usize)>,
    spill: Spill,
}

impl InMemoryBuild {
    pub fn add(&self, batch: RecordBatch) -> Result<()> {
        let more = held_bytes(batch.num_rows() as f64, bytes_of(&batch) as f64) as usize;
        self.indexing.add(batch)?;
        let (reserved, counted) = &mut *self.reserved.lock();
        *counted += more;
        reserved.grow_to(*counted, "one side of a join, which is far larger than its file says,")
    }

    pub async fn build(self: Arc<Self>) -> Result<BuildOutcome> {
        let (mut reserved, counted) =
            std::mem::replace(&mut *self.reserved.lock(), (self.spill.memory().reservation(), 0));
        reserved.release(reserved.bytes().saturating_sub(counted));
        self.spill
            .workers()
            .clone()
            .run(move || self.indexing.build(Some(reserved)))
            .await
            .map(BuildOutcome::Whole)
    }
}

impl BoundedJoin {
    pub fn new(
        task: &Task,
        build_side: JoinSide,
        parts: OutputParts,
        known_size: Option<KnownSize>,
    ) -> Result<Arc<Self>> {
        let runner = JoinRunner::new(task, build_side, parts)?;
        let tiled = TiledJoin::new(task, build_side, parts)?;
        let is_volatile = task.plan().expressions().iter().any(|expr| expr.is_volatile());
        let can_be_tiled = !is_volatile || parts.by_tiles(build_side).len() == 1;
        Ok(Arc::new(Self { runner, tiled, spill: task.spill(), known_size, can_be_tiled }))
    }

    /// What [`BoundedJoin::new`] takes of the build side's estimate.
    pub fn known_size(estimate: &Estimate) -> Option<KnownSize> {
        estimate.exact.then(|| KnownSize { rows: estimate.rows, bytes: estimate.bytes() })
    }

    /// The quick way to read the build side, if it is known to fit.
    pub fn fitting(&self) -> Result<Option<Arc<InMemoryBuild>>> {
        let mut reserved = self.spill.memory().reservation();
        let fits =
            |size: &KnownSize| reserved.add_if_room(held_bytes(size.rows, MARGIN * size.bytes) as usize);
        let Some(KnownSize { rows, .. }) = self.known_size.filter(fits) else {
            return Ok(None);
        };
        let indexing = self.runner.indexing(rows)?;
        let reserved = Mutex::new((reserved, 0));
        Ok(Some(Arc::new(InMemoryBuild { indexing, reserved, spill: self.spill.clone() })))
    }

    /// Reads the build side.
    pub async fn index(&self, batches: BatchStream) -> Result<BuildOutcome> {
        let workers = self.spill.workers().clone();
        let runner = self.runner.clone();
        if let Some(fitting) = self.fitting()? {
            let adding = fitting.clone();
            let at_once = 2 * workers.threads();
            let add = move |batch| {
                let adding = adding.clone();
                workers.run(move || adding.add(batch))
            };
            batches.map_ok(add).try_buffered(at_once).boxed().try_collect::<()>().await?;
            return fitting.build().await;
        }
        let stored = self.spill.store(batches, self.spill.memory().room() / 3).await?;
        let mut reserved = self.spill.memory().reservation();
        if !reserved.add_if_room(held_bytes(stored.rows() as f64, stored.bytes() as f64) as usize) {
            return Ok(BuildOutcome::Spilled(stored));
        }
        workers.run(move || runner.index(stored.chunks(), Some(reserved))).await.map(BuildOutcome::Whole)
    }

    /// The whole output, for a build side that did not fit.
    pub fn by_tiles(self: Arc<Self>, build_side: Stored, probes: BatchStream) -> BatchStream {
        later(async move {
            if !self.can_be_tiled {
                let cause = "a full join with random() or the like in its condition cannot spill to disk; \
                             raise the memory limit, or compute that value in a subquery";
                return Err(Error::Query(cause.into()));
            }
            Ok(self.tiled.run(build_side, self.spill.store(probes, 0).await?))
        })
    }

    /// The whole output, from the left and the right side.
    #[cfg(feature = "cluster")]
    pub fn run(self: Arc<Self>, mut sides: [BatchStream; 2]) -> BatchStream {
        sides.rotate_left(self.runner.build_side as usize);
        let [build_side, probes] = sides;
        later(async move {
            Ok(match self.index(build_side).await? {
                BuildOutcome::Whole(side) => probed(side, probes, self.spill.workers()),
                BuildOutcome::Spilled(stored) => self.by_tiles(stored, probes),
            })
        })
    }
}

/// All that `side` gives for `probes` but its own unpaired rows, in no order.
pub(super) fn pairs(side: Arc<BuildSide>, probes: BatchStream, workers: &Workers) -> BatchStream {
    let pool = workers.clone();
    let probe = move |batch: Result<RecordBatch>| {
        let side = side.clone();
        pool.stream(lazily(move || Ok(side.probe(batch?))))
    };
    probes.map(probe).flatten_unordered(2 * workers.threads()).boxed()
}

/// The same, and then its unpaired rows.
pub(super) fn probed(side: Arc<BuildSide>, probes: BatchStream, workers: &Workers) -> BatchStream {
    let pairs = pairs(side.clone(), probes, workers);
    pairs.chain(workers.stream(lazily(move || Ok(side.finish())))).boxed()
}
