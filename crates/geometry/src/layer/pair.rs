//! One row of a layer against one row of another, by the cheapest exact way.

use crate::distance::{self, planar};
use crate::encoding::wkb;
use crate::layer::Tag;
use crate::prefetch::prefetch_both_ends;
use crate::shape::Form;
use crate::topology::meets_point;
use crate::{Layer, Metric, Predicate, Result, Shape, WkbColumn};

/// Below this an area is related to another shape about as quickly as to its box.
const LARGE_BYTES: usize = 512;

/// A layer and a row of it.
pub type Row<'a> = (&'a Layer, usize);

/// The distance in the plane from each row to the same row of another column, if all are points.
pub fn point_distances(a: &impl WkbColumn, b: &impl WkbColumn) -> Option<Vec<f64>> {
    const AHEAD: usize = 16;
    let (mut distances, mut waiting) = (vec![0.0; a.rows()], [[&[0; wkb::POINT_BYTES]; 2]; AHEAD]);
    for row in 0..a.rows() + AHEAD {
        let pair = &mut waiting[row % AHEAD];
        if let Some(due) = row.checked_sub(AHEAD) {
            distances[due] = wkb::as_point(pair[0])?.distance(wkb::as_point(pair[1])?);
        }
        if row < a.rows() {
            *pair = [a.wkb(row)?.try_into().ok()?, b.wkb(row)?.try_into().ok()?];
            // After a join the values lie all over the indexed side.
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
        let (a_box, b_box) = (&a.bounds[i], &b.bounds[j]);
        let is_box = |tag| tag == Tag::POINT || tag == Tag::RECTANGLE;
        match (a.tags[i], b.tags[j]) {
            (first, second) if is_box(first) && is_box(second) => match predicate {
                Predicate::Disjoint => return Ok(!a_box.intersects(b_box)),
                Predicate::Intersects | Predicate::Covers | Predicate::CoveredBy | Predicate::Equals => {
                    return Ok(predicate.possible(a_box, b_box));
                }
                _ => {}
            },
            (_, Tag::POINT) => return self.holds_for_point(predicate, (a, i), (b, j)),
            (Tag::POINT, _) => return self.holds_for_point(predicate.converse(), (b, j), (a, i)),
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
        let (a_box, b_box) = (&a.bounds[i], &b.bounds[j]);
        let boxes_allow = a_box.intersects(b_box) && predicate.possible(a_box, b_box);
        if !(boxes_allow || a_box.is_empty() || b_box.is_empty()) {
            return Ok(predicate == Predicate::Disjoint);
        }
        // A small shape need not be decoded if one vertex refutes or proves it, or no edge of a large area is near.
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
        self.distance_in(metric, a, b, distance::Range::ANY)
    }

    /// Whether the distance between two rows is at most `limit`.
    #[inline]
    pub fn within(&mut self, metric: Metric, a: Row, b: Row, limit: f64) -> Result<bool> {
        let range = distance::Range { near_enough: limit, too_far: limit };
        Ok(self.distance_in(metric, a, b, range)?.is_some_and(|distance| distance <= limit))
    }

    #[inline(always)]
    pub(crate) fn distance_in(
        &mut self,
        metric: Metric,
        (a, i): Row,
        (b, j): Row,
        range: distance::Range,
    ) -> Result<Option<f64>> {
        if metric == Metric::Planar && a.tags[i] == Tag::POINT && b.tags[j] == Tag::POINT {
            return Ok(Some(a.bounds[i].min.distance(b.bounds[j].min)));
        }
        self.distance_in_general(metric, (a, i), (b, j), range)
    }

    fn distance_in_general(
        &mut self,
        metric: Metric,
        (a, i): Row,
        (b, j): Row,
        range: distance::Range,
    ) -> Result<Option<f64>> {
        let (a_box, b_box) = (&a.bounds[i], &b.bounds[j]);
        let planar = metric == Metric::Planar;
        Ok(match (a.tags[i], b.tags[j]) {
            (Tag::POINT, Tag::POINT) => Some(metric.between_points(a_box.min, b_box.min, range)?),
            _ if a_box.is_empty() || b_box.is_empty() => None,
            (Tag::POINT, _) if planar => {
                Some(planar::to_point(b.shape(j, &mut self.second)?, a_box.min, range))
            }
            (_, Tag::POINT) if planar => {
                Some(planar::to_point(a.shape(i, &mut self.first)?, b_box.min, range))
            }
            _ => Some(metric.between_shapes(
                a.shape(i, &mut self.first)?,
                b.shape(j, &mut self.second)?,
                range,
            )?),
        })
    }
}
