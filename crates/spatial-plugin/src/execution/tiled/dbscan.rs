//! DBSCAN within the memory limit: at once if the rows fit, and otherwise by tiles.
//!
//! A tile holds its own rows and a copy of each other row within `eps` of them. So it knows exactly
//! which of its own rows are core, but not which copies are. For each copy it therefore gives a *link* to
//! every cluster that has a core row within `eps`, and [`merge`] settles what each link means.

use std::sync::Arc;

use futures::{StreamExt, stream};
use kelir_core::Result;
use kelir_core::arrow::array::{AsArray, RecordBatch, UInt8Array, UInt32Array, UInt64Array};
use kelir_core::arrow::compute::take_record_batch;
use kelir_core::arrow::datatypes::UInt8Type;
use kelir_core::plugin::{
    BATCH_ROWS, BatchStream, Chunk, Counter, Spill, Stored, Task, compacted, later, stream_of,
};
use kelir_geometry::Metric;
use kelir_geometry::join::{Condition, Matcher, Reach};

use super::disk::{Disk, held_by, joined};
use super::merge::{RowStatus, merge};
use super::placer::{Placement, Placer, Route, TileRole, with_columns, without_columns};
use crate::data_error;
use crate::execution::dbscan::DbscanRunner;
use crate::operators::Dbscan;

const MAX_TILES: usize = 4096;

/// Clustering takes this much more than an index.
const OVERHEAD: f64 = 1.5;

pub(crate) struct TiledDbscan {
    runner: Arc<DbscanRunner>,
    placer: Arc<Placer>,
    metric: Metric,
    eps: f64,
    spill: Spill,
    tiles: Counter,
}

impl TiledDbscan {
    pub fn new(task: &Task) -> Result<Arc<Self>> {
        let cluster = task.operator::<Dbscan>()?;
        Ok(Arc::new(Self {
            runner: Arc::new(DbscanRunner::new(task)?),
            placer: Placement::of_dbscan(cluster).compile(task.evaluator(), cluster.input.schema())?,
            metric: cluster.metric,
            eps: cluster.eps(),
            spill: task.spill(),
            tiles: task.metrics().counter("tiles"),
        }))
    }

    /// The whole output.
    pub fn run(self: Arc<Self>, input: BatchStream) -> BatchStream {
        later(async move {
            let rows = self.spill.store(input, self.spill.memory().room() / 4).await?;
            let mut reserved = self.spill.memory().reservation();
            if !reserved.add_if_room((OVERHEAD * held_by(rows.chunks())) as usize) {
                let tiles = self.clone().on_disk(rows).await?;
                return self.merged(self.spill.store(tiles, 0).await?).await;
            }
            let labelled =
                self.spill.workers().clone().run(move || self.runner.run(&read_all(&rows)?)).await?;
            Ok(stream_of(labelled).inspect(move |_| _ = &reserved).boxed())
        })
    }

    /// The output, from what [`TiledDbscan::tile`] gave for all tiles.
    pub async fn merged(&self, tiles: Stored) -> Result<BatchStream> {
        let runner = self.runner.clone();
        let memory = self.spill.memory().clone();
        let workers = self.spill.workers();
        Ok(workers.stream(workers.run(move || merge(runner, tiles, &memory)).await?))
    }

    async fn on_disk(self: Arc<Self>, rows: Stored) -> Result<BatchStream> {
        let disk = Disk::new(&self.spill);
        let mut wanted = disk.tiles_for(&rows, OVERHEAD).min(MAX_TILES);
        let mut largest = f64::INFINITY;
        loop {
            let tiling = disk.plan(&rows, &self.placer, wanted).await?;
            let (_, tiling) = disk.distribute(rows.clone(), &self.placer, &tiling, None).await?;
            let (tiles, _) =
                disk.distribute(rows.clone(), &self.placer, &tiling, Some(Route::HomeAndAround)).await?;
            let before = std::mem::replace(
                &mut largest,
                tiles.iter().map(|tile| held_by(tile.chunks())).fold(0.0, f64::max),
            );
            // Where smaller tiles do not help, a tile may still fit in what is left beside the room.
            if OVERHEAD * largest <= disk.room() || largest > 0.8 * before || wanted == MAX_TILES {
                self.tiles.add(tiles.len());
                let each = move |(number, tile)| self.clone().tile(number, tile, disk.room());
                return Ok(stream::iter(tiles.into_iter().enumerate()).flat_map(each).boxed());
            }
            wanted = (4 * tiling.tiles()).min(MAX_TILES);
        }
    }

    /// A tile's own rows and its links, each with its cluster and its [`RowStatus`]. The `rows` have their
    /// [`TileRole`] as a last column, and so many bytes are `reserved` for them already.
    pub fn tile(self: Arc<Self>, number: usize, rows: Stored, reserved: f64) -> BatchStream {
        if rows.rows() == 0 {
            return stream::empty().boxed();
        }
        later(async move {
            let mut more = self.spill.memory().reservation();
            let crowd = format!("the crowd of {} rows that DBSCAN has to see at once", rows.rows());
            more.grow_to((OVERHEAD * held_by(rows.chunks()) - reserved) as usize, &crowd)?;
            let workers = self.spill.workers().clone();
            let (all, given) = workers
                .run(move || {
                    let all = joined(read_all(&rows)?)?;
                    self.own_rows_and_links(&all).map(|given| (all, given))
                })
                .await?;
            let count = given.len();
            let batch = move |start: usize| {
                // Capturing the reservation keeps it until the last batch has been read.
                let _reserved = &more;
                let some = &given[start..given.len().min(start + BATCH_ROWS)];
                let rows = UInt32Array::from_iter_values(some.iter().map(|(row, ..)| *row));
                let clusters = some
                    .iter()
                    .map(|(_, cluster, _)| cluster.map(|own| (number as u64) << 32 | u64::from(own)));
                let statuses = UInt8Array::from_iter_values(some.iter().map(|(.., status)| *status));
                let own = compacted(&take_record_batch(&without_columns(&all, 1)?, &rows)?)?;
                with_columns(&own, [Arc::new(UInt64Array::from_iter(clusters)) as _, Arc::new(statuses) as _])
            };
            Ok(workers.stream(Box::new((0..count).step_by(BATCH_ROWS).map(batch))))
        })
    }

    fn own_rows_and_links(&self, all: &RecordBatch) -> Result<Vec<(u32, Option<u32>, u8)>> {
        let roles = all.column(all.num_columns() - 1).as_primitive::<UInt8Type>().values();
        let side = || self.runner.side(std::slice::from_ref(all));
        let is_cancelled = || self.runner.cancellation.check().is_err();
        let members = self.runner.dbscan.members(side()?, &is_cancelled).map_err(data_error)?;
        let mut given = Vec::with_capacity(members.len());
        let mut doubtful = Vec::new();
        for ((row, &(cluster, is_core)), &role) in (0u32..).zip(&members).zip(roles) {
            match (role, is_core) {
                (TileRole::INNER, _) => given.push((row, cluster, RowStatus::INNER)),
                (TileRole::SHARED, true) => given.push((row, cluster, RowStatus::SHARED_CORE)),
                (TileRole::SHARED, false) => given.push((row, cluster, RowStatus::SHARED)),
                (_, true) => given.push((row, cluster, RowStatus::LINK)),
                // A copy that is not core may be near the core rows of several clusters.
                (_, false) => doubtful.extend(cluster.map(|_| row)),
            }
        }
        if doubtful.is_empty() {
            return Ok(given);
        }
        let mut probes = side()?;
        let mut copies =
            self.runner.side(&[take_record_batch(all, &UInt32Array::from(doubtful.clone()))?])?;
        copies.bands =
            probes.bands.as_ref().map(|bands| doubtful.iter().map(|&row| bands[row as usize]).collect());
        probes.reach = Reach::PerRow(
            members.iter().map(|(_, is_core)| if *is_core { self.eps } else { f64::NAN }).collect(),
        );
        let near = Condition::Near { metric: self.metric, strict: false };
        let matcher = Matcher::new(copies, near, self.eps).map_err(data_error)?;
        let mut rows = 0..members.len();
        let first_link = given.len();
        while !rows.is_empty() {
            self.runner.cancellation.check()?;
            let pairs = matcher.next_pairs(&probes, &mut rows).map_err(data_error)?;
            let link = |(&core, &copy): (&u32, &u32)| {
                (doubtful[copy as usize], members[core as usize].0, RowStatus::LINK)
            };
            given.extend(pairs.probes.iter().zip(&pairs.matches).map(link));
        }
        given[first_link..].sort_unstable();
        given.dedup();
        Ok(given)
    }
}

fn read_all(rows: &Stored) -> Result<Vec<RecordBatch>> {
    rows.chunks().iter().map(Chunk::read).collect()
}
