//! Grid-based DBSCAN for points in the plane.
//!
//! A cell's diagonal is `eps`, so all points of a cell are neighbours, and every other neighbour lies in the
//! 5 × 5 cells around it. The points are sorted by cell, and two sweeps over the occupied cells follow:
//!
//! 1. Find the core points. A cell with `min_points` points is all core, with no distance computed.
//! 2. Merge cells whose core points are within `eps`, and assign each border point to a cell.
//!
//! Cells are merged rather than points, so a dense region takes linear time.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rayon::prelude::*;

use super::{CancelCheck, Dbscan, Labels, NOISE, UnionFind};
use crate::join::Side;
use crate::layer::RowKind;
use crate::{Bounds, Metric, Result, Xy};

/// Beyond this many cells along a side, the rounding of a position could exceed the margin.
const MAX_CELLS: f64 = 1e9;
const MARGIN: f64 = 1e-6;
const POINTS_PER_TASK: usize = 1 << 15;
const CELLS_PER_TASK: usize = 2048;
/// How many cells away a neighbour can be.
const NEIGHBOUR_CELLS: u32 = 2;
/// Neighbours are counted in branch-free groups of this size. Only a larger cell gets a bounding box.
const SMALL_CELL_POINTS: usize = 16;

/// A cell's sort key: the band key, the grid row and the grid column, with 32 bits for each.
type Address = u128;
const ROW_STEP: Address = 1 << 32;

struct Cells {
    eps: f64,
    addresses: Vec<Address>,
    /// Where each cell's points start, and where the last cell's end.
    starts: Vec<u32>,
    points: Vec<Xy>,
}

/// Which points of a cell are core.
enum Cores {
    None,
    Few,
    Within(Box<Bounds>),
}

/// Clusters `side`. `None` unless it has only points in the plane, and few enough cells along each axis.
pub(super) fn roots(
    dbscan: &Dbscan,
    side: &Side,
    keys: &[u32],
    check_cancelled: CancelCheck<'_>,
) -> Result<Option<Labels>> {
    let layer = &side.layer;
    let boxes: Vec<_> = layer.bounds.par_chunks(POINTS_PER_TASK).map(Bounds::of_all).collect();
    let extent = Bounds::of_all(&boxes);
    let side = dbscan.eps / std::f64::consts::SQRT_2 * (1.0 - MARGIN);
    let only_points = layer.row_kinds.iter().all(|kind| [RowKind::POINT, RowKind::NULL].contains(kind));
    let fits = (extent.width() + extent.height()) / side < MAX_CELLS;
    if !(dbscan.metric == Metric::Planar && only_points && fits && side.is_normal()) {
        return Ok(None);
    }

    // The sort key is a point's cell address, then its row. NULLs sort last.
    let entry = |row: usize| {
        let step = |value: f64, origin: f64| u128::from(((value - origin) / side) as u32 + NEIGHBOUR_CELLS);
        let point = layer.bounds[row].min;
        let group = keys.get(row).copied().map_or(0, u128::from);
        if layer.is_null(row) {
            u128::MAX
        } else {
            group << 96 | step(point.y, extent.min.y) << 64 | step(point.x, extent.min.x) << 32 | row as u128
        }
    };
    let mut order: Vec<u128> =
        (0..layer.len()).into_par_iter().with_min_len(POINTS_PER_TASK).map(entry).collect();
    order.par_sort_unstable();
    order.truncate(order.partition_point(|&entry| entry < u128::MAX));
    let rows: Vec<u32> = order.par_iter().map(|&entry| entry as u32).collect();
    let points = rows.par_iter().map(|&row| layer.bounds[row as usize].min).collect();

    // The addresses overwrite the sort keys in place, which avoids faulting in new memory.
    let mut starts = vec![0; order.len() + 1];
    let mut count = 0;
    let mut last = Address::MAX;
    for at in 0..order.len() {
        let address = order[at] >> 32;
        order[count] = address;
        starts[count] = at as u32;
        count += usize::from(std::mem::replace(&mut last, address) != address);
    }
    starts[count] = order.len() as u32;
    starts.truncate(count + 1);
    order.truncate(count);
    let cells = Cells { eps: dbscan.eps, addresses: order, starts, points };

    let mut roots = vec![NOISE; layer.len()];
    let mut is_core = vec![false; layer.len()];
    let Labels { roots: of_points, is_core: cores } = cells.cluster(dbscan.min_points, check_cancelled)?;
    for ((row, root), core) in rows.into_iter().zip(of_points).zip(cores) {
        if root != NOISE {
            roots[row as usize] = root;
            is_core[row as usize] = core;
        }
    }
    Ok(Some(Labels { roots, is_core }))
}

impl Cells {
    fn points_of(&self, cells: &Range<usize>) -> Range<usize> {
        self.starts[cells.start] as usize..self.starts[cells.end] as usize
    }

    fn near(&self, a: usize, b: usize) -> bool {
        self.points[a].distance(self.points[b]) <= self.eps
    }

    /// Whether `wanted` points in these `runs` of cells are near `point`.
    fn has_neighbours(&self, point: usize, runs: &[Range<usize>; 5], wanted: usize) -> bool {
        let own = self.points[point];
        let mut found = 0;
        for row in [2, 1, 3, 0, 4] {
            for others in self.points[self.points_of(&runs[row])].chunks(SMALL_CELL_POINTS) {
                found += others.iter().filter(|other| own.distance(**other) <= self.eps).count();
                if found >= wanted {
                    return true;
                }
            }
        }
        false
    }

    /// The first cell from `start` on whose address is at least `address`. A linear scan, as it is seldom
    /// far.
    #[inline]
    fn first_from(&self, mut start: usize, address: Address) -> usize {
        while let Some(next) = self.addresses[start..].first_chunk::<4>() {
            let below = next.iter().filter(|&&other| other < address).count();
            start += below;
            if below < next.len() {
                return start;
            }
        }
        start + self.addresses[start..].iter().filter(|&&other| other < address).count()
    }

    /// Calls `visit` in parallel for each `wanted` cell, with the run of neighbouring cells in each of five
    /// grid rows, and with the part of the result that belongs to the cell's points. Cells are visited in
    /// order, so each run is found by advancing the previous one.
    fn sweep<T: Copy + Send + Sync>(
        &self,
        check_cancelled: CancelCheck<'_>,
        unvisited: T,
        wanted: impl Fn(usize) -> bool + Sync,
        visit: impl Fn(usize, &[Range<usize>; 5], &mut [T]) + Sync,
    ) -> Result<Vec<T>> {
        let mut all = vec![unvisited; self.points.len()];
        let mut tasks = Vec::new();
        let mut rest = &mut all[..];
        for first in (0..self.addresses.len()).step_by(CELLS_PER_TASK) {
            let cells = first..self.addresses.len().min(first + CELLS_PER_TASK);
            let (own, later) = std::mem::take(&mut rest).split_at_mut(self.points_of(&cells).len());
            tasks.push((cells, own));
            rest = later;
        }
        let reach = Address::from(NEIGHBOUR_CELLS);
        let leftmost = |cell: usize, row: usize| {
            self.addresses[cell] + row as Address * ROW_STEP - reach * (ROW_STEP + 1)
        };
        tasks.into_par_iter().try_for_each(|(cells, out)| {
            let before = self.points_of(&cells).start;
            let mut runs: [Range<usize>; 5] = std::array::from_fn(|row| {
                self.addresses.partition_point(|&other| other < leftmost(cells.start, row))..0
            });
            for cell in cells.filter(|&cell| wanted(cell)) {
                for (row, run) in runs.iter_mut().enumerate() {
                    run.start = self.first_from(run.start, leftmost(cell, row));
                    run.end = self.first_from(run.end.max(run.start), leftmost(cell, row) + 2 * reach + 1);
                }
                check_cancelled()?;
                let own = self.points_of(&(cell..cell + 1));
                visit(cell, &runs, &mut out[own.start - before..own.end - before]);
            }
            Ok(())
        })?;
        Ok(all)
    }

    /// Labels the sorted points. A cluster's id is the index of one of its cells.
    fn cluster(&self, min_points: usize, check_cancelled: CancelCheck<'_>) -> Result<Labels> {
        let own = |cell: usize| self.points_of(&(cell..cell + 1));
        let is_core = self.sweep(
            check_cancelled,
            true,
            |cell| own(cell).len() < min_points,
            |cell, runs, out| {
                let could_have =
                    runs.iter().map(|run| self.points_of(run).len()).sum::<usize>() >= min_points;
                for (is_core, point) in out.iter_mut().zip(own(cell)) {
                    *is_core = could_have && self.has_neighbours(point, runs, min_points);
                }
            },
        )?;
        let cores = |cell: usize| own(cell).filter(|&point| is_core[point]);
        let describe = |cell| match cores(cell).next() {
            None => Cores::None,
            Some(_) if own(cell).len() <= SMALL_CELL_POINTS => Cores::Few,
            Some(_) => Cores::Within(Box::new(Bounds::around(cores(cell).map(|core| self.points[core])))),
        };
        let kinds: Vec<Cores> = (0..self.addresses.len()).into_par_iter().map(describe).collect();
        let has_cores = |cell: &usize| !matches!(kinds[*cell], Cores::None);
        let reaches = |point: usize, cell: usize| match &kinds[cell] {
            Cores::Within(bounds) if bounds.distance(&Bounds::at(self.points[point])) > self.eps => false,
            _ => cores(cell).any(|core| self.near(point, core)),
        };

        // Only cells with core points are visited. A border point near several goes to the one with the
        // lowest index, so the result does not depend on thread timing.
        let sets = UnionFind::new(self.addresses.len());
        let owners: Vec<_> = self.points.par_iter().map(|_| AtomicU32::new(NOISE)).collect();
        self.sweep(
            check_cancelled,
            (),
            |cell| has_cores(&cell),
            |cell, runs, _| {
                own(cell).for_each(|point| owners[point].store(cell as u32, Relaxed));
                for other in runs.iter().cloned().flatten() {
                    if !has_cores(&other) {
                        for point in own(other) {
                            if owners[point].load(Relaxed) > cell as u32 && reaches(point, cell) {
                                owners[point].fetch_min(cell as u32, Relaxed);
                            }
                        }
                    } else if other < cell
                        && sets.find(cell as u32) != sets.find(other as u32)
                        && cores(cell).any(|core| reaches(core, other))
                    {
                        sets.merge(cell as u32, other as u32);
                    }
                }
            },
        )?;
        let root = |owner: AtomicU32| match owner.into_inner() {
            NOISE => NOISE,
            cell => sets.find(cell),
        };
        Ok(Labels { roots: owners.into_par_iter().map(root).collect(), is_core })
    }
}
