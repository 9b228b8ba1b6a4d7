//! Nearest neighbours that do not fit in memory.
//!
//! A block of probing rows looks through the tiles of neighbours, the nearest first, and keeps only
//! those that are among some row's k nearest so far. Each row's farthest of them rules out most other
//! tiles. What is left is joined as in memory.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use futures::{StreamExt, stream};
use kelir_core::arrow::array::{AsArray, BooleanArray, BooleanBufferBuilder, RecordBatch, UInt64Array};
use kelir_core::arrow::compute::filter_record_batch;
use kelir_core::arrow::datatypes::UInt64Type;
use kelir_core::plugin::{
    BATCH_ROWS, BatchStream, Batches, Chunk, Stored, bytes_of, compacted, later, lazily, stream_of,
};
use kelir_core::{Error, Result};
use kelir_geometry::join::Condition;
use kelir_geometry::tiling::Tiling;
use kelir_geometry::{Bounds, PairTester};
use parking_lot::Mutex;
use rayon::prelude::*;

use super::disk::{Disk, blocks, joined, read_block};
use super::join::Run;
use super::placer::{Route, with_columns, without_columns};
use crate::data_error;
use crate::execution::bounded_join::pairs;
use crate::execution::held_bytes;
use crate::execution::join::BuildSide;

const MAX_TILES: usize = 1024;

/// The room is for the probing rows, the neighbours that are kept, and those that are looked at.
const SHARES: f64 = 3.0;

struct Search {
    run: Run,
    disk: Disk,
    tiling: Tiling,
    /// For each tile, its chunks of neighbours, each with the number of its first row among all.
    tiles: Vec<Vec<(Chunk, u64)>>,
    /// Which neighbours have a match, if the join gives unpaired ones.
    matched: Option<Mutex<BooleanBufferBuilder>>,
}

pub(super) fn join(
    run: Run,
    disk: Disk,
    [neighbours, probes]: [Stored; 2],
    gives_unpaired_neighbours: bool,
) -> BatchStream {
    later(async move {
        let rows = neighbours.rows();
        let tiling =
            disk.plan(&neighbours, &run.home, disk.tiles_for(&neighbours, SHARES).min(MAX_TILES)).await?;
        let (neighbours, tiling) = disk.distribute(neighbours, &run.home, &tiling, Some(Route::Home)).await?;
        let (probes, _) = disk.distribute(probes, &run.visitors, &tiling, Some(Route::Home)).await?;
        run.tiles.add(tiling.tiles());

        let mut next = 0;
        let mut numbered = |chunk: &Chunk| {
            next += chunk.rows() as u64;
            (chunk.clone(), next - chunk.rows() as u64)
        };
        let tiles = neighbours.iter().map(|tile| tile.chunks().iter().map(&mut numbered).collect()).collect();
        let matched = gives_unpaired_neighbours.then(|| {
            let mut none = BooleanBufferBuilder::new(rows);
            none.append_n(rows, false);
            Mutex::new(none)
        });
        let all: Vec<_> =
            probes.iter().flat_map(|tile| blocks(tile.chunks(), disk.room() / SHARES)).collect();
        let workers = disk.spill.workers().clone();
        let search = Arc::new(Search { run, disk, tiling, tiles, matched });
        let unpaired = workers.stream(search.clone().unpaired_neighbours());
        let each = move |block: Vec<Chunk>| {
            let search = search.clone();
            let read = workers.run(move || read_block(&block));
            later(async move { Ok(search.join(read.await?)) })
        };
        Ok(stream::iter(all).flat_map(each).chain(unpaired).boxed())
    })
}

fn held_by(batch: &RecordBatch) -> f64 {
    held_bytes(batch.num_rows() as f64, bytes_of(batch) as f64)
}

fn slices(batch: &RecordBatch) -> Vec<RecordBatch> {
    let slice = |start| batch.slice(start, BATCH_ROWS.min(batch.num_rows() - start));
    (0..batch.num_rows()).step_by(BATCH_ROWS).map(slice).collect()
}

impl Search {
    fn join(self: Arc<Self>, probes: RecordBatch) -> BatchStream {
        later(async move {
            let workers = self.disk.spill.workers().clone();
            let search = self.clone();
            let own = probes.clone();
            let found = workers.run(move || {
                search.candidates(&own)?.map(|found| Ok((search.index(found.first())?, found))).transpose()
            });
            let Some((side, candidates)) = found.await? else {
                return self.by_halves(&probes);
            };
            let flags = side.clone();
            let last = self.clone();
            let note = lazily(move || {
                last.note_matches(&flags, &candidates);
                Ok(Box::new(std::iter::empty()))
            });
            // The neighbours' unpaired rows are known only at the very end.
            Ok(pairs(side, stream_of(slices(&probes)), &workers).chain(stream::iter(note)).boxed())
        })
    }

    fn by_halves(self: Arc<Self>, probes: &RecordBatch) -> Result<BatchStream> {
        let half = probes.num_rows() / 2;
        if half == 0 {
            return Err(self.disk.spill.memory().exhausted("the list of one row's nearest neighbours"));
        }
        let halves = [probes.slice(0, half), probes.slice(half, probes.num_rows() - half)];
        Ok(stream::iter(halves).flat_map(move |half| self.clone().join(half)).boxed())
    }

    /// `candidates` have their numbers as a last column, and stay in their order.
    fn index(&self, candidates: Option<&RecordBatch>) -> Result<Arc<BuildSide>> {
        let indexing = self.run.runner.indexing(candidates.map_or(0, RecordBatch::num_rows) as f64)?;
        candidates.map(|numbered| indexing.add(without_columns(numbered, 1)?)).transpose()?;
        indexing.build(None)
    }

    /// At most one batch, which holds the nearest neighbours of all `probes`. `None` if those do not fit.
    fn candidates(&self, probes: &RecordBatch) -> Result<Option<Vec<RecordBatch>>> {
        let Condition::Nearest { limit, .. } = self.run.runner.condition else {
            return Err(Error::internal("a join lost its k"));
        };
        let layer = self.run.visitors.layer(probes)?;
        let footprint = self.run.visitors.footprint;
        let windows_for = |reaches: &[f64]| footprint.of(&layer, |row| reaches[row]).map_err(data_error);
        let mut windows = windows_for(&vec![limit; layer.len()])?;
        // A lateral subquery takes rows that lie nowhere if it lacks others, and no window finds those.
        let needs_all_for =
            |reaches: &[f64]| self.run.runner.is_lateral() && reaches.contains(&f64::INFINITY);
        let mut needs_all = needs_all_for(&[limit]);
        let centre = Bounds::at(Bounds::of_all(&windows_for(&vec![0.0; layer.len()])?).centre());
        let mut order: Vec<_> =
            (0..self.tiles.len()).map(|tile| (self.tiling.extent(tile).distance(&centre), tile)).collect();
        order.sort_by(|a, b| a.0.total_cmp(&b.0));

        let mut kept = Vec::new();
        let max_bytes = self.disk.room() / SHARES;
        let mut is_first = true;
        let mut size = 0.0;
        for (_, tile) in order {
            let extent = self.tiling.extent(tile);
            let reaching = windows.iter().filter(|window| window.intersects(extent) && !extent.is_empty());
            let wanted = reaching.fold(Bounds::EMPTY, |all, window| all.union(window));
            let chunks = if wanted.is_empty() && !needs_all { &[][..] } else { &self.tiles[tile] };
            for (i, (chunk, first)) in chunks.iter().enumerate() {
                self.run.runner.cancellation.check()?;
                let near = self.rows_within(chunk, *first, (!needs_all).then_some(&wanted))?;
                size += held_by(&near);
                kept.push(near);
                // The first tile gives most rows their reach, and so spares reading the others.
                if size > 2.0 * max_bytes || (i + 1 == chunks.len() && std::mem::take(&mut is_first)) {
                    let (nearest, reaches) = self.narrowed(probes, joined(std::mem::take(&mut kept))?)?;
                    size = held_by(&nearest);
                    windows = windows_for(&reaches)?;
                    needs_all = needs_all_for(&reaches);
                    if size > 1.5 * max_bytes {
                        return Ok(None);
                    }
                    kept.push(nearest);
                }
            }
        }
        Ok(Some(if kept.is_empty() { kept } else { vec![joined(kept)?] }))
    }

    /// All rows of `chunk` if nothing is `wanted` in particular.
    fn rows_within(&self, chunk: &Chunk, first: u64, wanted: Option<&Bounds>) -> Result<RecordBatch> {
        let batch = chunk.read()?;
        let footprints = self.run.home.footprints(&batch)?;
        let is_near = footprints.iter().map(|footprint| {
            Some(wanted.is_none_or(|wanted| !footprint.is_empty() && footprint.intersects(wanted)))
        });
        let numbers = UInt64Array::from_iter_values(first..first + batch.num_rows() as u64);
        let numbered = with_columns(&batch, [Arc::new(numbers) as _])?;
        compacted(&filter_record_batch(&numbered, &BooleanArray::from_iter(is_near))?)
    }

    /// Those `candidates` that are among some row's nearest, and how far each row still has to look.
    fn narrowed(&self, probes: &RecordBatch, candidates: RecordBatch) -> Result<(RecordBatch, Vec<f64>)> {
        let Condition::Nearest { metric, k, limit } = self.run.runner.condition else {
            return Err(Error::internal("a join lost its k"));
        };
        let build_side = self.index(Some(&candidates))?;
        let is_used = Mutex::new(vec![false; candidates.num_rows()]);
        let of_slice = |slice: RecordBatch| {
            let (side, kept) = build_side.probing(slice)?;
            let mut tester = PairTester::default();
            let mut rows = 0..side.layer.len();
            let mut found = vec![(0, 0.0f64); side.layer.len()];
            while !rows.is_empty() {
                self.run.runner.cancellation.check()?;
                let pairs = build_side.next_nearest(&side, &kept, &mut rows)?;
                for (&row, &other) in pairs.probes.iter().zip(&pairs.matches) {
                    let other = (&build_side.matcher.side().layer, other as usize);
                    let distance =
                        tester.distance(metric, (&side.layer, row as usize), other).map_err(data_error)?;
                    let (count, farthest) = &mut found[row as usize];
                    *count += 1;
                    *farthest = farthest.max(distance.unwrap_or(limit));
                }
                let mut is_used = is_used.lock();
                pairs.matches.iter().for_each(|&other| is_used[other as usize] = true);
            }
            Ok(found.into_iter().map(|(count, farthest)| if count < k { limit } else { farthest }).collect())
        };
        let reaches = slices(probes).into_par_iter().map(of_slice).collect::<Result<Vec<Vec<f64>>>>()?;
        Ok((compacted(&filter_record_batch(&candidates, &is_used.into_inner().into())?)?, reaches.concat()))
    }

    fn note_matches(&self, side: &BuildSide, candidates: &[RecordBatch]) {
        let numbers = candidates.first().and_then(|batch| batch.columns().last());
        if let Some((matched, numbers)) = self.matched.as_ref().zip(numbers) {
            let mut matched = matched.lock();
            let numbers = numbers.as_primitive::<UInt64Type>().values();
            let found = numbers.iter().zip(&side.matched).filter(|(_, flag)| flag.load(Relaxed));
            found.for_each(|(number, _)| matched.set_bit(*number as usize, true));
        }
    }

    fn unpaired_neighbours(self: Arc<Self>) -> Batches {
        let chunks = self.tiles.concat().into_iter();
        Box::new(chunks.map_while(move |(chunk, first)| {
            let matched = self.matched.as_ref()?.lock();
            Some(chunk.read().and_then(|batch| {
                self.run.runner.unpaired_among(batch, |row| matched.get_bit(first as usize + row))
            }))
        }))
    }
}
