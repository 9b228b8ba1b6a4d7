//! Exact predicates and distances for one pair of rows, with fast paths that avoid decoding.

use crate::distance::{self, planar};
use crate::encoding::wkb;
use crate::layer::RowKind;
use crate::memory::prefetch::prefetch_both_ends;
use crate::shape::Form;
use crate::topology::meets_point;
use crate::{Layer, Metric, Predicate, Result, Shape, WkbColumn};

/// The size from which an area is first tested against the other row's box and one of its vertices.
const LARGE_BYTES: usize = 512;

/// A layer and a row of it.
pub type Row<'a> = (&'a Layer, usize);

/// The planar distance between `a` and `b` in each row. `None` unless all values are 2D points.
pub fn point_distances(a: &impl WkbColumn, b: &impl WkbColumn) -> Option<Vec<f64>> {
    const PREFETCH_DISTANCE: usize = 16;
    let mut distances = vec![0.0; a.rows()];
    let mut waiting = [[&[0; wkb::POINT_BYTES]; 2]; PREFETCH_DISTANCE];
    for row in 0..a.rows() + PREFETCH_DISTANCE {
        let pair = &mut waiting[row % PREFETCH_DISTANCE];
        if let Some(due) = row.checked_sub(PREFETCH_DISTANCE) {
            distances[due] = wkb::as_point(pair[0])?.distance(wkb::as_point(pair[1])?);
        }
        if row < a.rows() {
            *pair = [a.wkb(row)?.try_into().ok()?, b.wkb(row)?.try_into().ok()?];
            // After a join the values are scattered over the build side.
            pair.iter().for_each(|value| prefetch_both_ends(std::slice::from_ref(*value), 0));
        }
    }
    Some(distances)
}

/// Tests pairs of rows, neither of them NULL, and allocates nothing for points and rectangles.
#[derive(Debug, Default)]
pub struct PairTester {
    first: Shape,
    second: Shape,
}

impl PairTester {
    /// Whether `predicate` holds from the first row to the second.
    #[inline]
    pub fn holds(&mut self, predicate: Predicate, (a, i): Row, (b, j): Row) -> Result<bool> {
        let a_box = &a.bounds[i];
        let b_box = &b.bounds[j];
        let is_box = |kind| kind == RowKind::POINT || kind == RowKind::RECTANGLE;
        match (a.row_kinds[i], b.row_kinds[j]) {
            (first, second) if is_box(first) && is_box(second) => match predicate {
                Predicate::Disjoint => return Ok(!a_box.intersects(b_box)),
                Predicate::Intersects | Predicate::Covers | Predicate::CoveredBy | Predicate::Equals => {
                    return Ok(predicate.possible(a_box, b_box));
                }
                _ => {}
            },
            (_, RowKind::POINT) => return self.holds_for_point(predicate, (a, i), (b, j)),
            (RowKind::POINT, _) => return self.holds_for_point(predicate.converse(), (b, j), (a, i)),
            _ => {}
        }
        self.holds_in_general(predicate, (a, i), (b, j))
    }

    #[inline]
    fn holds_for_point(&mut self, predicate: Predicate, (a, i): Row, (points, j): Row) -> Result<bool> {
        let point = points.bounds[j].min;
        if !a.bounds[i].holds(point) {
            return Ok(predicate == Predicate::Disjoint);
        }
        let shape = a.shape(i, &mut self.first)?;
        match shape.form {
            Form::Lines | Form::Area => Ok(predicate.holds_for_point_at(shape.locate(point))),
            _ if predicate == Predicate::Intersects => Ok(meets_point(shape, point)),
            _ => self.holds_in_general(predicate, (a, i), (points, j)),
        }
    }

    fn holds_in_general(&mut self, predicate: Predicate, (a, i): Row, (b, j): Row) -> Result<bool> {
        let a_box = &a.bounds[i];
        let b_box = &b.bounds[j];
        let boxes_allow = a_box.intersects(b_box) && predicate.possible(a_box, b_box);
        if !(boxes_allow || a_box.is_empty() || b_box.is_empty()) {
            return Ok(predicate == Predicate::Disjoint);
        }
        // The small shape is not decoded if one of its vertices decides the predicate, or if no edge of the
        // large area comes near its box.
        let is_first_larger = a.wkb_bytes(i) >= b.wkb_bytes(j);
        let ((large, row), (small, other), towards_small) = if is_first_larger {
            ((a, i), (b, j), predicate)
        } else {
            ((b, j), (a, i), predicate.converse())
        };
        if large.wkb_bytes(row) >= LARGE_BYTES
            && large.bounds[row].covers(&small.bounds[other])
            && let Some(vertex) = small.any_vertex(other)
            && let area @ Shape { form: Form::Area, .. } = large.shape(row, &mut self.first)?
            && let location = area.locate(vertex)
            && (towards_small.is_settled_by_point_at(location) || area.is_clear_of(&small.bounds[other]))
        {
            return Ok(towards_small.holds_for_point_at(location));
        }
        Ok(predicate.holds(a.shape(i, &mut self.first)?, b.shape(j, &mut self.second)?))
    }

    /// The distance between two rows, or `None` if either is empty.
    #[inline]
    pub fn distance(&mut self, metric: Metric, a: Row, b: Row) -> Result<Option<f64>> {
        self.distance_in(metric, a, b, distance::Cutoffs::ANY)
    }

    /// Whether the distance between two rows is at most `limit`.
    #[inline]
    pub fn within(&mut self, metric: Metric, a: Row, b: Row, limit: f64) -> Result<bool> {
        let cutoffs = distance::Cutoffs { near_enough: limit, too_far: limit };
        Ok(self.distance_in(metric, a, b, cutoffs)?.is_some_and(|distance| distance <= limit))
    }

    #[inline(always)]
    pub(crate) fn distance_in(
        &mut self,
        metric: Metric,
        (a, i): Row,
        (b, j): Row,
        cutoffs: distance::Cutoffs,
    ) -> Result<Option<f64>> {
        if metric == Metric::Planar && a.row_kinds[i] == RowKind::POINT && b.row_kinds[j] == RowKind::POINT {
            return Ok(Some(a.bounds[i].min.distance(b.bounds[j].min)));
        }
        self.distance_in_general(metric, (a, i), (b, j), cutoffs)
    }

    fn distance_in_general(
        &mut self,
        metric: Metric,
        (a, i): Row,
        (b, j): Row,
        cutoffs: distance::Cutoffs,
    ) -> Result<Option<f64>> {
        let a_box = &a.bounds[i];
        let b_box = &b.bounds[j];
        let planar = metric == Metric::Planar;
        Ok(match (a.row_kinds[i], b.row_kinds[j]) {
            (RowKind::POINT, RowKind::POINT) => Some(metric.between_points(a_box.min, b_box.min, cutoffs)?),
            _ if a_box.is_empty() || b_box.is_empty() => None,
            (RowKind::POINT, _) if planar => {
                Some(planar::to_point(b.shape(j, &mut self.second)?, a_box.min, cutoffs))
            }
            (_, RowKind::POINT) if planar => {
                Some(planar::to_point(a.shape(i, &mut self.first)?, b_box.min, cutoffs))
            }
            _ => Some(metric.between_shapes(
                a.shape(i, &mut self.first)?,
                b.shape(j, &mut self.second)?,
                cutoffs,
            )?),
        })
    }
}
