//! DBSCAN for points in the plane, on cells whose diagonal is `eps`.
//!
//! All points of a cell are neighbours. So a full cell is core without a single distance, cells are
//! merged rather than points, and a dense spot costs no more than its number of points.

use std::ops::Range;

use rayon::prelude::*;

use super::{Dbscan, GoOn, NOISE, Roots, Sets};
use crate::join::Side;
use crate::layer::Tag;
use crate::{Bounds, Metric, Result, Xy};

/// Beyond this many cells along a side, the rounding of a position could exceed the margin.
const MOST_CELLS: f64 = 1e9;
const MARGIN: f64 = 1e-6;
const CELLS_PER_TASK: usize = 2048;
/// How many cells away a neighbour can be.
const REACH: u64 = 2;

/// The group, then the row and the column of the grid in one number.
type Address = (u64, u64);

struct Cells {
    eps: f64,
    addresses: Vec<Address>,
    /// Where each cell's points start, and where the last cell's end.
    starts: Vec<u32>,
    points: Vec<Xy>,
}

/// `None` if cells do not suit this input.
pub(super) fn roots(dbscan: &Dbscan, side: &Side, keys: &[u64], go_on: GoOn<'_>) -> Result<Option<Roots>> {
    let layer = &side.layer;
    let extent = layer.bounds.iter().fold(Bounds::EMPTY, |all, one| all.union(one));
    let side = dbscan.eps / std::f64::consts::SQRT_2 * (1.0 - MARGIN);
    let only_points = layer.tags.iter().all(|tag| [Tag::POINT, Tag::NULL].contains(tag));
    let fits = (extent.width() + extent.height()) / side < MOST_CELLS;
    if !(dbscan.metric == Metric::Planar && only_points && fits && side.is_normal()) {
        return Ok(None);
    }

    let address = |row: usize| {
        let step = |value: f64, origin: f64| ((value - origin) / side) as u64 + REACH;
        let point = layer.bounds[row].min;
        (keys.get(row).copied().unwrap_or(0), step(point.y, extent.min.y) << 32 | step(point.x, extent.min.x))
    };
    let mut order: Vec<(Address, u32)> =
        (0..layer.len()).filter(|&row| !layer.is_null(row)).map(|row| (address(row), row as u32)).collect();
    order.par_sort_unstable_by_key(|(address, _)| *address);
    let points = order.par_iter().map(|(_, row)| layer.bounds[*row as usize].min).collect();
    let mut cells = Cells { eps: dbscan.eps, addresses: Vec::new(), starts: vec![0], points };
    for members in order.chunk_by(|a, b| a.0 == b.0) {
        cells.addresses.push(members[0].0);
        cells.starts.push(cells.starts[cells.starts.len() - 1] + members.len() as u32);
    }

    let (mut roots, mut is_core) = (vec![NOISE; layer.len()], vec![false; layer.len()]);
    let (of_points, cores) = cells.cluster(dbscan.min_points, go_on)?;
    for (((_, row), root), core) in order.iter().zip(of_points).zip(cores) {
        (roots[*row as usize], is_core[*row as usize]) = (root, core);
    }
    Ok(Some((roots, is_core)))
}

impl Cells {
    fn points_of(&self, cells: &Range<usize>) -> Range<usize> {
        self.starts[cells.start] as usize..self.starts[cells.end] as usize
    }

    fn near(&self, a: usize, b: usize) -> bool {
        self.points[a].distance(self.points[b]) <= self.eps
    }

    /// Shows `visit` each cell with the run of cells around it in each of five rows. Cells come in
    /// order, so each run is found by moving on from the last.
    fn sweep<T: Copy + Send>(
        &self,
        go_on: GoOn<'_>,
        visit: impl Fn(usize, &[Range<usize>; 5], &mut Vec<T>) + Sync,
    ) -> Result<Vec<T>> {
        let tasks = self.addresses.par_chunks(CELLS_PER_TASK).enumerate().map(
            |(task, addresses)| -> Result<Vec<T>> {
                let leftmost = |(key, cell): Address, row: usize| {
                    (key, cell + ((row as u64) << 32) - (REACH << 32 | REACH))
                };
                let mut runs: [Range<usize>; 5] = std::array::from_fn(|row| {
                    self.addresses.partition_point(|&other| other < leftmost(addresses[0], row))..0
                });
                let mut out = Vec::new();
                for (i, &address) in addresses.iter().enumerate() {
                    for (row, run) in runs.iter_mut().enumerate() {
                        let first = leftmost(address, row);
                        run.start +=
                            self.addresses[run.start..].iter().take_while(|&&other| other < first).count();
                        run.end = run.start
                            + self.addresses[run.start..]
                                .iter()
                                .take_while(|&&other| other <= (first.0, first.1 + 2 * REACH))
                                .count();
                    }
                    go_on()?;
                    visit(task * CELLS_PER_TASK + i, &runs, &mut out);
                }
                Ok(out)
            },
        );
        Ok(tasks.collect::<Result<Vec<Vec<T>>>>()?.concat())
    }

    /// A cell stands for each cluster.
    fn cluster(&self, min_points: usize, go_on: GoOn<'_>) -> Result<Roots> {
        let own = |cell: usize| self.points_of(&(cell..cell + 1));
        let is_core: Vec<bool> = self.sweep(go_on, |cell, runs, out: &mut Vec<bool>| {
            let around = || runs.iter().flat_map(|run| self.points_of(run));
            let has_enough = |point| {
                around().filter(|&other| self.near(point, other)).take(min_points).count() == min_points
            };
            let could_have = runs.iter().map(|run| self.points_of(run).len()).sum::<usize>() >= min_points;
            out.extend(
                own(cell).map(|point| own(cell).len() >= min_points || (could_have && has_enough(point))),
            );
        })?;
        let cores = |cell: usize| own(cell).filter(|&point| is_core[point]);
        let core_bounds: Vec<Bounds> = (0..self.addresses.len())
            .into_par_iter()
            .map(|cell| Bounds::around(cores(cell).map(|core| self.points[core])))
            .collect();
        let reaches = |point: usize, cell: usize| {
            core_bounds[cell].distance(&Bounds::at(self.points[point])) <= self.eps
                && cores(cell).any(|core| self.near(point, core))
        };

        let sets = Sets::new(self.addresses.len());
        let core_cells: Vec<u32> = self.sweep(go_on, |cell, runs, out: &mut Vec<u32>| {
            let mut others = runs.iter().cloned().flatten().filter(|&other| !core_bounds[other].is_empty());
            if core_bounds[cell].is_empty() {
                return out.extend(own(cell).map(|point| {
                    others.clone().find(|&other| reaches(point, other)).map_or(NOISE, |other| other as u32)
                }));
            }
            for other in others.by_ref().take_while(|&other| other < cell) {
                if sets.find(cell as u32) != sets.find(other as u32)
                    && cores(cell).any(|core| reaches(core, other))
                {
                    sets.merge(cell as u32, other as u32);
                }
            }
            out.extend(own(cell).map(|_| cell as u32));
        })?;
        let roots =
            core_cells.into_par_iter().map(|cell| if cell == NOISE { NOISE } else { sets.find(cell) });
        Ok((roots.collect(), is_core))
    }
}
