//! Load balancing: dividing the probe side into tasks by the estimated cost of each row.

use rayon::prelude::*;

use super::{Condition, Matcher, Reach, Side};
use crate::index::Axis;
use crate::partition::{Partition, Partitioner, Rows, sort_along_curve};
use crate::{Bounds, Metric, Predicate};

const CELLS: usize = 256;

/// A summed-area table of the build boxes in each cell, which estimates a window's candidates in constant
/// time.
struct SummedAreaTable {
    columns: Axis,
    rows: Axis,
    sums: Vec<[f64; CELLS + 1]>,
}

fn accumulate(table: &mut [[f64; CELLS + 1]]) {
    let mut below = [0.0; CELLS + 1];
    for row in table {
        let mut so_far = 0.0;
        for (cell, below) in row.iter_mut().zip(&mut below) {
            so_far += *cell;
            *below += so_far;
            *cell = *below;
        }
    }
}

impl SummedAreaTable {
    fn of(boxes: &[Bounds], extent: &Bounds) -> Self {
        let columns = Axis::new(extent.min.x, extent.max.x, CELLS);
        let rows = Axis::new(extent.min.y, extent.max.y, CELLS);
        let mut density = Self { columns, rows, sums: vec![[0.0; CELLS + 1]; CELLS + 1] };
        // The corners form a difference array. One prefix sum gives each cell's count, and a second the
        // table.
        for one in boxes.iter().filter(|one| !one.is_empty()) {
            density
                .corners(one)
                .into_iter()
                .for_each(|(row, column, sign)| density.sums[row][column] += sign);
        }
        accumulate(&mut density.sums);
        density.sums.rotate_right(1);
        density.sums.iter_mut().for_each(|row| row.rotate_right(1));
        accumulate(&mut density.sums);
        density
    }

    fn corners(&self, one: &Bounds) -> [(usize, usize, f64); 4] {
        let left = self.columns.cell(one.min.x);
        let right = self.columns.cell(one.max.x) + 1;
        let bottom = self.rows.cell(one.min.y);
        let top = self.rows.cell(one.max.y) + 1;
        [(bottom, left, 1.0), (bottom, right, -1.0), (top, left, -1.0), (top, right, 1.0)]
    }

    fn under(&self, window: &Bounds) -> f64 {
        self.corners(window).into_iter().map(|(row, column, sign)| sign * self.sums[row][column]).sum()
    }
}

impl Matcher {
    /// Divides the rows of `probe` into about `wanted` tasks, the costliest first. Each row is in one task,
    /// so no pair is found twice. A task's flag is false if none of its rows can have a match.
    pub fn tasks(&self, probe: &Side, partitioner: Partitioner, wanted: usize) -> Vec<(Partition, bool)> {
        let max_reach = |reach: &Reach| match reach {
            Reach::Constant(reach) => *reach,
            Reach::PerRow(reaches) => reaches.iter().copied().fold(0.0, f64::max),
        };
        let reach = match self.condition {
            Condition::Holds(predicate) => {
                (!matches!(predicate, Predicate::Disjoint | Predicate::Equals)).then_some(0.0)
            }
            Condition::Near { metric: Metric::Planar, .. } => {
                Some(max_reach(&probe.reach) + max_reach(&self.side.reach))
            }
            _ => None,
        };
        let around = |bounds: &Bounds| Metric::Planar.windows(bounds, reach.unwrap_or(0.0)).0;
        let boxes = &probe.layer.bounds;
        let extent = Bounds::of_all(&self.side.layer.bounds);
        let density = SummedAreaTable::of(&self.side.layer.bounds, &extent);

        let vertices: Vec<f32> =
            (0..boxes.len()).map(|row| 1.0 + probe.layer.wkb_bytes(row) as f32 / 16.0).collect();
        let candidates = |window: Bounds| {
            if window.intersects(&extent) && !window.is_empty() { density.under(&window) as f32 } else { 0.0 }
        };
        let cost = |bounds: &Bounds, vertices: f32| vertices * (1.0 + candidates(around(bounds)));
        // A collection's box may cover a dense region that none of its members is near.
        let of_row = |row: usize| match probe.layer.pieces(row).as_deref() {
            Ok([]) | Err(_) => cost(&boxes[row], vertices[row]),
            Ok(pieces) => pieces.iter().map(|piece| cost(&piece.bounds, piece.vertices as f32)).sum(),
        };
        let costs: Vec<f32> = (0..boxes.len()).into_par_iter().map(of_row).collect();
        let times = |side: &Side| {
            side.bands
                .iter()
                .flatten()
                .map(|band| band.range().unwrap_or((i64::MAX, i64::MIN)))
                .collect::<Vec<_>>()
        };
        let probe_times = times(probe);
        let build_times = times(&self.side).into_iter().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));

        let rows = Rows::new(boxes, &vertices).with_costs(&costs).with_times(&probe_times);
        let task = |mut part: Partition| {
            sort_along_curve(&mut part.rows, boxes);
            // An infinite side turns into NaN when it is moved, so only a clear miss counts.
            let window = around(&part.extent);
            let is_apart = reach.is_some() && !window.is_empty() && !window.intersects(&extent);
            let is_at_other_times =
                part.times.zip(build_times).is_some_and(|(own, other)| own.0 > other.1 || other.0 > own.1);
            (part, !(is_apart || is_at_other_times))
        };
        partitioner.cut(&rows, wanted).into_iter().map(task).collect()
    }
}
