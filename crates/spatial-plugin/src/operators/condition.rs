//! The conditions that an index can answer, however they are spelt.

use kelir_core::plugin::common::ScalarValue;
use kelir_core::plugin::logical::{BinaryExpr, Case, Operator};
use kelir_core::{Expr, lit};
use kelir_geometry::encoding::wkb;
use kelir_geometry::join::Condition;
use kelir_geometry::{Covering, Metric, Predicate};

use super::LateralNearest;
use crate::bind::constant_number;
use crate::functions::{Role, bound_call, lateral_knn_arguments};

/// What a [`SpatialCondition`] asks of its geometries `a` and `b`. Only a lateral subquery pairs a row
/// whose geometry is NULL.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum SpatialRelation {
    /// A topological predicate holds from `a` to `b`, in the plane.
    Predicate(Predicate),
    /// A predicate holds between their bounding boxes, rounded outwards to `f32`: `Intersects` for `&&`,
    /// `Covers` for `~`, `CoveredBy` for `@` and `Equals` for `~=`.
    Boxes(Predicate),
    /// The distance between `a` and `b` is at most `limit`.
    #[non_exhaustive]
    WithinDistance {
        /// How the distance is measured: in the units of the CRS in the plane, and otherwise in metres.
        metric: Metric,
        /// Whether the distance must be less than `limit`, as in `ST_Distance(a, b) < limit`.
        strict: bool,
        /// A number, which may differ from row to row. A NULL, NaN or negative limit matches nothing.
        limit: Expr,
    },
    /// `b` is one of the `k` nearest neighbours of `a`. Only a join has this relation.
    #[non_exhaustive]
    Nearest {
        /// How the distance is measured.
        metric: Metric,
        /// The number of neighbours, at least 1.
        k: usize,
        /// The greatest distance of a neighbour, or infinity.
        limit: f64,
    },
    /// `b` is among the rows that a lateral subquery gives for `a`, by its distance. Only a join has this
    /// relation.
    LateralNearest(Box<LateralNearest>),
}

impl SpatialRelation {
    /// The relation for the join kernels, which read a distance limit from each row.
    pub(crate) fn condition(&self) -> Condition {
        match *self {
            SpatialRelation::Predicate(predicate) | SpatialRelation::Boxes(predicate) => {
                Condition::Holds(predicate)
            }
            SpatialRelation::WithinDistance { metric, strict, .. } => Condition::Near { metric, strict },
            SpatialRelation::Nearest { metric, k, limit } => Condition::Nearest { metric, k, limit },
            SpatialRelation::LateralNearest(ref lateral) => Condition::Nearest {
                metric: lateral.metric,
                k: lateral.skip + lateral.k,
                limit: lateral.limit,
            },
        }
    }
}

/// A condition between two geometries that a spatial index can answer, in a normal form.
///
/// Different SQL gives the same condition: `ST_DWithin(a, b, 5)` and `5 >= ST_Distance(a, b)` are both
/// [`SpatialRelation::WithinDistance`], and `NOT ST_Intersects(a, b)` is the predicate `Disjoint`.
#[derive(Debug, Clone)]
pub struct SpatialCondition {
    pub(crate) a: Expr,
    pub(crate) b: Expr,
    pub(crate) relation: SpatialRelation,
}

impl SpatialCondition {
    /// The first geometry.
    pub fn a(&self) -> &Expr {
        &self.a
    }

    /// The second geometry.
    pub fn b(&self) -> &Expr {
        &self.b
    }

    /// What must hold from [`a`](Self::a) to [`b`](Self::b).
    pub fn relation(&self) -> &SpatialRelation {
        &self.relation
    }

    /// The condition that a bound expression states, if it is spatial and not volatile.
    pub fn of(expr: &Expr) -> Option<Self> {
        let between = |arguments: &[Expr], relation| {
            Some(Self { a: arguments[0].clone(), b: arguments[1].clone(), relation })
        };
        match expr {
            _ if expr.is_volatile() => None,
            _ if lateral_knn_arguments(expr).is_some() => LateralNearest::condition_in(expr),
            Expr::Not(negated) => {
                match bound_call(negated).map(|(function, arguments)| (function.role, arguments))? {
                    (Role::Predicate(Predicate::Intersects), arguments) => {
                        between(arguments, SpatialRelation::Predicate(Predicate::Disjoint))
                    }
                    (Role::Predicate(Predicate::Disjoint), arguments) => {
                        between(arguments, SpatialRelation::Predicate(Predicate::Intersects))
                    }
                    _ => None,
                }
            }
            Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
                let (distance, limit) = match op {
                    Operator::Lt | Operator::LtEq => (left, right),
                    Operator::Gt | Operator::GtEq => (right, left),
                    _ => return None,
                };
                let (function, arguments) = bound_call(distance)?;
                let Role::Distance(metric) = function.role else {
                    return None;
                };
                between(
                    arguments,
                    SpatialRelation::WithinDistance {
                        metric,
                        strict: matches!(op, Operator::Lt | Operator::Gt),
                        limit: nan_as_infinity(limit),
                    },
                )
            }
            call => match bound_call(call).map(|(function, arguments)| (function.role, arguments))? {
                (Role::Predicate(predicate), arguments) => {
                    between(arguments, SpatialRelation::Predicate(predicate))
                }
                (Role::Boxes(predicate), arguments) => between(arguments, SpatialRelation::Boxes(predicate)),
                (Role::WithinDistance(metric), arguments @ [_, _, limit]) => between(
                    arguments,
                    SpatialRelation::WithinDistance { metric, strict: false, limit: limit.clone() },
                ),
                (Role::Nearest, arguments @ [_, _, k, on_sphere, limit]) => {
                    let metric =
                        if *on_sphere.as_literal()? == true.into() { Metric::Sphere } else { Metric::Planar };
                    between(
                        arguments,
                        SpatialRelation::Nearest {
                            metric,
                            k: constant_number(k)? as usize,
                            limit: constant_number(limit)?,
                        },
                    )
                }
                _ => None,
            },
        }
    }

    /// The same condition from `b` to `a`. Not for nearest neighbours.
    pub(crate) fn swapped(self) -> Self {
        let relation = match self.relation {
            SpatialRelation::Predicate(predicate) => SpatialRelation::Predicate(predicate.converse()),
            SpatialRelation::Boxes(predicate) => SpatialRelation::Boxes(predicate.converse()),
            symmetric => symmetric,
        };
        Self { a: self.b, b: self.a, relation }
    }

    pub(crate) fn is_nearest(&self) -> bool {
        matches!(self.relation, SpatialRelation::Nearest { .. } | SpatialRelation::LateralNearest(_))
    }

    /// How distances are measured. A topological predicate is planar.
    pub fn metric(&self) -> Metric {
        match self.relation {
            SpatialRelation::Predicate(_) | SpatialRelation::Boxes(_) => Metric::Planar,
            SpatialRelation::LateralNearest(ref lateral) => lateral.metric,
            SpatialRelation::WithinDistance { metric, .. } | SpatialRelation::Nearest { metric, .. } => {
                metric
            }
        }
    }

    /// Whether a match implies that the bounding boxes intersect. Two empty geometries are equal, and have no
    /// box.
    pub(crate) fn needs_intersecting_boxes(&self) -> bool {
        !matches!(
            self.relation,
            SpatialRelation::Predicate(Predicate::Disjoint | Predicate::Equals)
                | SpatialRelation::Boxes(Predicate::Equals)
        )
    }

    /// For a constant `b`, a covering that each match meets, in the plane or on the globe by the
    /// [metric](Self::metric).
    pub(crate) fn constant_window(&self) -> Option<Covering> {
        let bounds = wkb::bounds(constant_wkb(&self.b)?).ok()?;
        let mut window = Covering::default();
        match &self.relation {
            _ if !self.is_selective() || (bounds.is_empty() && !self.needs_intersecting_boxes()) => {
                return None;
            }
            SpatialRelation::Predicate(_) => window.add(&bounds, 0.0),
            SpatialRelation::Boxes(_) => window.add(&bounds.float_window(), 0.0),
            SpatialRelation::WithinDistance { metric: Metric::Planar, limit, .. } => {
                window.add(&bounds, constant_number(limit)?)
            }
            SpatialRelation::WithinDistance { limit, .. } => {
                window.add_on_globe(&bounds, constant_number(limit)?)
            }
            _ => return None,
        }
        Some(window)
    }

    /// Whether its geometries are these two, in either order.
    pub(crate) fn is_between(&self, a: &Expr, b: &Expr) -> bool {
        (self.a == *a && self.b == *b) || (self.a == *b && self.b == *a)
    }

    /// Whether boxes can rule pairs out. For `Disjoint` they only rule them in.
    pub(crate) fn is_selective(&self) -> bool {
        !matches!(self.relation, SpatialRelation::Predicate(Predicate::Disjoint))
    }
}

/// The limit for a distance that is compared with `limit`. Every distance is less than NaN, but none is within it.
fn nan_as_infinity(limit: &Expr) -> Expr {
    let is_sum = |expr: &Expr| matches!(expr, Expr::BinaryExpr(BinaryExpr { op: Operator::Plus, .. }));
    match limit {
        _ if constant_number(limit).is_some_and(f64::is_nan) => lit(f64::INFINITY),
        _ if !limit.any_column_refs() => limit.clone(),
        // A sum stays one, so that a join can give each of its sides a share.
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Plus, right }) => {
            nan_as_infinity(left) + nan_as_infinity(right)
        }
        Expr::Cast(cast) if is_sum(&cast.expr) => limit.clone(),
        _ => {
            let arm = (Box::new(limit.clone().gt(lit(f64::MAX))), Box::new(lit(f64::INFINITY)));
            Expr::Case(Case::new(None, vec![arm], Some(Box::new(limit.clone()))))
        }
    }
}

/// The WKB of a geometry constant, with no SRID. `None` for NULL and for anything but a literal.
///
/// Bytes are a literal of the same type, so call this only where a geometry is expected.
pub fn constant_wkb(expr: &Expr) -> Option<&[u8]> {
    match expr.as_literal()? {
        ScalarValue::BinaryView(wkb) => wkb.as_deref(),
        _ => None,
    }
}
