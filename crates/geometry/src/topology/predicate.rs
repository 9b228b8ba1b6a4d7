//! The named predicates, and the cells of the DE-9IM matrix that each requires or forbids.

use super::intersects::intersects;
use super::matrix::{CellMask, Matrix};
use super::{dimension, relate};
use crate::shape::Location::{Boundary, Exterior, Interior};
use crate::shape::{Form, Location};
use crate::{Bounds, Shape};

/// A topological relation from one geometry to another.
///
/// An empty geometry is disjoint from all and equal to any empty one; nothing else holds for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Predicate {
    /// They share a point.
    Intersects,
    /// They share no point.
    Disjoint,
    /// The second lies in the first, and not only on its boundary.
    Contains,
    /// The first lies in the second, and not only on its boundary.
    Within,
    /// No point of the second lies outside the first.
    Covers,
    /// No point of the first lies outside the second.
    CoveredBy,
    /// They share a point, but their interiors do not.
    Touches,
    /// Their interiors share some points, of a lower dimension than the higher of theirs.
    Crosses,
    /// They are of one dimension, share a part of that dimension, and neither covers the other.
    Overlaps,
    /// They are the same set of points.
    Equals,
}

const INTERIORS: CellMask = CellMask::of(Interior, Interior);
const FIRST_OUTSIDE: CellMask = CellMask::of(Interior, Exterior).and(CellMask::of(Boundary, Exterior));
const SECOND_OUTSIDE: CellMask = CellMask::of(Exterior, Interior).and(CellMask::of(Exterior, Boundary));
const SHARED: CellMask = INTERIORS
    .and(CellMask::of(Interior, Boundary))
    .and(CellMask::of(Boundary, Interior))
    .and(CellMask::of(Boundary, Boundary));

impl Predicate {
    /// Every predicate.
    pub const ALL: &[Predicate] = &[
        Self::Intersects,
        Self::Disjoint,
        Self::Contains,
        Self::Within,
        Self::Covers,
        Self::CoveredBy,
        Self::Touches,
        Self::Crosses,
        Self::Overlaps,
        Self::Equals,
    ];

    /// The predicate that gives the same answer for swapped arguments.
    pub fn converse(self) -> Self {
        match self {
            Self::Contains => Self::Within,
            Self::Within => Self::Contains,
            Self::Covers => Self::CoveredBy,
            Self::CoveredBy => Self::Covers,
            symmetric => symmetric,
        }
    }

    /// Whether it holds from `a` to `b`.
    ///
    /// ```
    /// use kelir_geometry::{Geometry, Predicate, Shape};
    ///
    /// let shape = |wkt: &str| Shape::from_wkb(&wkt.parse::<Geometry>()?.to_wkb());
    /// let square = shape("POLYGON((0 0, 2 0, 2 2, 0 2, 0 0))")?;
    /// let on_edge = shape("POINT(2 1)")?;
    /// assert!(Predicate::Covers.holds(&square, &on_edge));
    /// assert!(!Predicate::Contains.holds(&square, &on_edge));
    /// # Ok::<(), kelir_geometry::GeometryError>(())
    /// ```
    #[doc(hidden)]
    pub fn holds(self, a: &Shape, b: &Shape) -> bool {
        if a.is_empty() || b.is_empty() {
            return self == Self::Disjoint || (self == Self::Equals && a.is_empty() && b.is_empty());
        }
        match self {
            _ if !self.possible(&a.bounds, &b.bounds) => false,
            Self::Intersects => intersects(a, b),
            Self::Disjoint => !intersects(a, b),
            _ if (a.form == Form::Mixed || b.form == Form::Mixed) && !intersects(a, b) => false,
            _ => {
                let matrix = relate::relate(a, b, self.forbidden());
                !matrix.any(self.forbidden()) && self.required(&matrix, dimension(a), dimension(b))
            }
        }
    }

    /// Whether `Intersects`, `Covers`, `CoveredBy` or `Equals` holds between the float boxes of `a` and `b`.
    #[inline]
    #[doc(hidden)]
    pub fn holds_for_float_boxes(self, a: &Bounds, b: &Bounds) -> bool {
        if a.is_empty() || b.is_empty() {
            return self == Self::Equals && a.is_empty() && b.is_empty();
        }
        self.possible(&a.float_box(), &b.float_box())
    }

    /// Whether it can hold for geometries that have these boxes.
    #[inline]
    pub(crate) fn possible(self, a: &Bounds, b: &Bounds) -> bool {
        match self {
            Self::Disjoint => true,
            Self::Contains | Self::Covers => a.covers(b),
            Self::Within | Self::CoveredBy => b.covers(a),
            Self::Equals => a == b,
            _ => a.intersects(b),
        }
    }

    /// Evaluates the predicate between lines or an area (first) and a point at `location` in them (second).
    #[inline]
    pub(crate) fn holds_for_point_at(self, location: Location) -> bool {
        match self {
            Self::Intersects | Self::Covers => location != Exterior,
            Self::Disjoint => location == Exterior,
            Self::Contains => location == Interior,
            Self::Touches => location == Boundary,
            _ => false,
        }
    }

    /// Whether one vertex at `location` in an area decides the predicate for the whole shape that it belongs
    /// to.
    #[inline]
    pub(crate) fn is_settled_by_point_at(self, location: Location) -> bool {
        match self {
            Self::Intersects | Self::Disjoint => location != Exterior,
            Self::Contains | Self::Covers => location == Exterior,
            _ => false,
        }
    }

    /// The cells of the matrix that must be empty for the predicate to hold.
    fn forbidden(self) -> CellMask {
        match self {
            Self::Contains | Self::Covers => SECOND_OUTSIDE,
            Self::Within | Self::CoveredBy => FIRST_OUTSIDE,
            Self::Equals => FIRST_OUTSIDE.and(SECOND_OUTSIDE),
            Self::Touches => INTERIORS,
            Self::Disjoint => SHARED,
            _ => CellMask::NONE,
        }
    }

    fn required(self, matrix: &Matrix, a: Form, b: Form) -> bool {
        let interiors = matrix.get(Interior, Interior);
        let a_sticks_out = matrix.get(Interior, Exterior).is_some();
        let b_sticks_out = matrix.get(Exterior, Interior).is_some();
        match self {
            Self::Disjoint => true,
            Self::Intersects | Self::Covers | Self::CoveredBy | Self::Touches => matrix.any(SHARED),
            Self::Contains | Self::Within | Self::Equals => interiors.is_some(),
            Self::Crosses if a == b => a == Form::Lines && interiors == Some(0),
            Self::Crosses => interiors.is_some() && if a < b { a_sticks_out } else { b_sticks_out },
            Self::Overlaps => {
                let share = if a == Form::Lines { interiors == Some(1) } else { interiors.is_some() };
                a == b && share && a_sticks_out && b_sticks_out
            }
        }
    }
}
