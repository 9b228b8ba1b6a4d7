//! A join within the memory limit: on one index if that fits, and otherwise by tiles from disk.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use kelir_core::arrow::array::RecordBatch;
use kelir_core::plugin::{
    BatchStream, Estimate, Reservation, Spill, Stored, Task, Workers, bytes_of, later, lazily,
};
use kelir_core::{Error, Result};
use parking_lot::Mutex;

use super::join::{IndexedSide, Indexing, JoinRunner};
use super::tiled::TiledJoin;
use super::{Share, held_bytes};
use crate::operators::Hand;

/// A file's footer gives its rows exactly, but their size only roughly.
const MARGIN: f64 = 1.5;

pub(crate) struct BoundedJoin {
    runner: Arc<JoinRunner>,
    tiled: TiledJoin,
    spill: Spill,
    /// The rows and bytes of the indexed side, if they are known before it is read.
    known_size: Option<(f64, f64)>,
    /// The two runs of a full join by tiles must agree on what matches.
    can_be_tiled: bool,
}

#[derive(Clone)]
pub(crate) enum Indexed {
    Whole(Arc<IndexedSide>),
    /// It does not fit.
    Spilled(Stored),
}

/// An indexed side that is sure to fit, and so keeps no batch that it might have to spill.
pub(crate) struct Fitting {
    indexing: Indexing,
    /// With the memory that has been counted so far.
    reserved: Mutex<(Reservation, usize)>,
    spill: Spill,
}

impl Fitting {
    pub fn add(&self, batch: RecordBatch) -> Result<()> {
        let more = held_bytes(batch.num_rows() as f64, bytes_of(&batch) as f64) as usize;
        self.indexing.add(batch)?;
        let (reserved, counted) = &mut *self.reserved.lock();
        *counted += more;
        reserved.grow_to(*counted, "one side of a join, which is far larger than its file says,")
    }

    pub async fn build(self: Arc<Self>) -> Result<Indexed> {
        let (mut reserved, counted) =
            std::mem::replace(&mut *self.reserved.lock(), (self.spill.memory().reservation(), 0));
        reserved.release(reserved.bytes().saturating_sub(counted));
        self.spill
            .workers()
            .clone()
            .run(move || self.indexing.build(Some(reserved)))
            .await
            .map(Indexed::Whole)
    }
}

impl BoundedJoin {
    pub fn new(
        task: &Task,
        indexed: Hand,
        share: Share,
        known_size: Option<(f64, f64)>,
    ) -> Result<Arc<Self>> {
        let (runner, tiled) = (JoinRunner::new(task, indexed, share)?, TiledJoin::new(task, indexed, share)?);
        let is_volatile = task.plan().expressions().iter().any(|expr| expr.is_volatile());
        let can_be_tiled = !is_volatile || share.by_tiles(indexed).len() == 1;
        Ok(Arc::new(Self { runner, tiled, spill: task.spill(), known_size, can_be_tiled }))
    }

    /// What [`BoundedJoin::new`] takes of the indexed side's estimate.
    pub fn known_size(estimate: &Estimate) -> Option<(f64, f64)> {
        estimate.exact.then(|| (estimate.rows, estimate.bytes()))
    }

    /// The quick way to read the indexed side, if it is known to fit.
    pub fn fitting(&self) -> Result<Option<Arc<Fitting>>> {
        let mut reserved = self.spill.memory().reservation();
        let fits =
            |&(rows, bytes): &(f64, f64)| reserved.add_if_room(held_bytes(rows, MARGIN * bytes) as usize);
        let Some((rows, _)) = self.known_size.filter(fits) else {
            return Ok(None);
        };
        let (indexing, reserved) = (self.runner.indexing(rows)?, Mutex::new((reserved, 0)));
        Ok(Some(Arc::new(Fitting { indexing, reserved, spill: self.spill.clone() })))
    }

    /// Reads the indexed side.
    pub async fn index(&self, batches: BatchStream) -> Result<Indexed> {
        let (workers, runner) = (self.spill.workers().clone(), self.runner.clone());
        if let Some(fitting) = self.fitting()? {
            let (adding, at_once) = (fitting.clone(), 2 * workers.threads());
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
            return Ok(Indexed::Spilled(stored));
        }
        workers.run(move || runner.index(stored.chunks(), Some(reserved))).await.map(Indexed::Whole)
    }

    /// The whole output, for an indexed side that did not fit.
    pub fn by_tiles(self: Arc<Self>, indexed: Stored, probes: BatchStream) -> BatchStream {
        later(async move {
            if !self.can_be_tiled {
                let cause = "a full join with random() or the like in its condition cannot spill to disk; \
                             raise the memory limit, or compute that value in a subquery";
                return Err(Error::Query(cause.into()));
            }
            Ok(self.tiled.run(indexed, self.spill.store(probes, 0).await?))
        })
    }

    /// The whole output, from the left and the right side.
    #[cfg(feature = "cluster")]
    pub fn run(self: Arc<Self>, mut sides: [BatchStream; 2]) -> BatchStream {
        sides.rotate_left(self.runner.indexed as usize);
        let [indexed, probes] = sides;
        later(async move {
            Ok(match self.index(indexed).await? {
                Indexed::Whole(side) => probed(side, probes, self.spill.workers()),
                Indexed::Spilled(stored) => self.by_tiles(stored, probes),
            })
        })
    }
}

/// All that `side` gives for `probes` but its own lone rows, in no order.
pub(super) fn pairs(side: Arc<IndexedSide>, probes: BatchStream, workers: &Workers) -> BatchStream {
    let pool = workers.clone();
    let probe = move |batch: Result<RecordBatch>| {
        let side = side.clone();
        pool.stream(lazily(move || Ok(side.probe(batch?))))
    };
    probes.map(probe).flatten_unordered(2 * workers.threads()).boxed()
}

/// The same, and then its lone rows.
pub(super) fn probed(side: Arc<IndexedSide>, probes: BatchStream, workers: &Workers) -> BatchStream {
    let pairs = pairs(side.clone(), probes, workers);
    pairs.chain(workers.stream(lazily(move || Ok(side.finish())))).boxed()
}
