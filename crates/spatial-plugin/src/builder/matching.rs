use std::sync::Arc;
use std::time::Duration;

use kelir_core::plugin::common::DFSchema;
use kelir_core::{Error, Expr, JoinType, Result, closure, lit};
use kelir_geometry::{Metric, Predicate, geo};

use super::{Geo, Time, call};
use crate::functions::Role;

type DistanceFn = dyn Fn(&geo::Geometry, &geo::Geometry) -> f64 + Send + Sync;

#[derive(Clone)]
pub(super) enum Criterion {
    Holds(Predicate),
    Within(Expr),
    Nearest(usize),
    Custom(Arc<DistanceFn>, f64),
}

/// What a spatial join or filter looks for. A [`Predicate`] converts into one.
///
/// The first geometry is the frame's own, and the second is the right side's or the constant.
///
/// ```
/// use kelir_core::{JoinType, col};
/// use kelir_spatial_plugin::{Match, Metric, Time};
///
/// // Every row, with the rows of the right side that were within 500 m while it was open.
/// let nearby = Match::within(kelir_core::lit(500.0))
///     .metric(Metric::Sphere)
///     .in_time(Time::during(col("opened"), col("closed")), Time::at(col("seen")))
///     .join_type(JoinType::Left);
/// ```
#[derive(Clone)]
pub struct Match {
    pub(super) criterion: Criterion,
    pub(super) metric: Metric,
    pub(super) join_type: JoinType,
    pub(super) columns: [Option<Expr>; 2],
    pub(super) bound: Option<f64>,
    pub(super) times: Option<[Time; 2]>,
    gap: Duration,
    pub(super) residual: Vec<Expr>,
}

impl From<Predicate> for Match {
    fn from(predicate: Predicate) -> Self {
        Self::of(Criterion::Holds(predicate))
    }
}

impl Match {
    fn of(criterion: Criterion) -> Self {
        Self {
            criterion,
            metric: Metric::Planar,
            join_type: JoinType::Inner,
            columns: [None, None],
            bound: None,
            times: None,
            gap: Duration::ZERO,
            residual: Vec::new(),
        }
    }

    /// A topological predicate.
    pub fn predicate(predicate: Predicate) -> Self {
        predicate.into()
    }

    /// At most `distance` apart, which may be a constant or come from either row.
    pub fn within(distance: Expr) -> Self {
        Self::of(Criterion::Within(distance))
    }

    /// In a join, the `k` nearest rows of the right side for each of the left. In a filter, the `k`
    /// rows nearest to the constant, in no order.
    pub fn nearest(k: usize) -> Self {
        Self::of(Criterion::Nearest(k))
    }

    /// At most `limit` apart by a function of your own. Give a [`Match::max_distance`] beyond which
    /// it never holds, or every pair is tested.
    pub fn within_by(
        distance: impl Fn(&geo::Geometry, &geo::Geometry) -> f64 + Send + Sync + 'static,
        limit: f64,
    ) -> Self {
        Self::of(Criterion::Custom(Arc::new(distance), limit))
    }

    /// Measures distances in this metric, and not in the plane.
    pub fn metric(self, metric: Metric) -> Self {
        Self { metric, ..self }
    }

    /// Leaves out all that is farther apart than this.
    pub fn max_distance(self, distance: f64) -> Self {
        Self { bound: Some(distance), ..self }
    }

    /// Makes a join an outer, semi or anti join.
    pub fn join_type(self, join_type: JoinType) -> Self {
        Self { join_type, ..self }
    }

    /// Names the frame's own geometry, where it has several.
    pub fn from_column(mut self, geometry: Expr) -> Self {
        self.columns[0] = Some(geometry);
        self
    }

    /// Names the right side's geometry, where it has several.
    pub fn to_column(mut self, geometry: Expr) -> Self {
        self.columns[1] = Some(geometry);
        self
    }

    /// Applies the same predicate to the times of the two as well; for a distance, they must overlap.
    pub fn in_time(self, own: Time, other: Time) -> Self {
        Self { times: Some([own, other]), ..self }
    }

    /// Lets times that must overlap be up to `gap` apart.
    pub fn time_gap(self, gap: Duration) -> Self {
        Self { gap, ..self }
    }

    /// Adds another condition. Beside [`Match::nearest`], an equality between the sides gives the
    /// nearest within that group, and any other condition filters the `k` that were found.
    pub fn and(mut self, condition: Expr) -> Self {
        self.residual.push(condition);
        self
    }

    /// All but the residual terms, from `a` to `b`.
    pub(super) fn terms(&self, a: Expr, b: Expr, schema: &DFSchema) -> Result<Vec<Expr>> {
        let within = |limit: Expr| call(Role::WithinDistance(self.metric), vec![a.clone(), b.clone(), limit]);
        let mut terms = vec![match &self.criterion {
            Criterion::Holds(predicate) => call(Role::Predicate(*predicate), vec![a.clone(), b.clone()])?,
            Criterion::Within(limit) => within(limit.clone())?,
            Criterion::Nearest(_) if self.metric == Metric::Spheroid => {
                return Err(Error::Query(
                    "a join finds nearest neighbours in the plane or on the sphere: use Metric::Sphere"
                        .into(),
                ));
            }
            Criterion::Nearest(k) => {
                let k = i32::try_from(*k).unwrap_or(i32::MAX);
                let on_sphere = self.metric == Metric::Sphere;
                call(
                    Role::Nearest,
                    vec![
                        a.clone(),
                        b.clone(),
                        lit(k),
                        lit(on_sphere),
                        lit(self.bound.unwrap_or(f64::INFINITY)),
                    ],
                )?
            }
            Criterion::Custom(distance, limit) => {
                let distance = distance.clone();
                let limit = *limit;
                closure([a.clone(), b.clone()], move |a: Geo, b: Geo| distance(&a.0, &b.0) <= limit)?
            }
        }];
        if let Some(bound) = self.bound
            && !matches!(self.criterion, Criterion::Nearest(_))
        {
            terms.push(within(lit(bound))?);
        }
        if let Some([own, other]) = self.times.clone() {
            let predicate = if let Criterion::Holds(predicate) = self.criterion {
                predicate
            } else {
                Predicate::Intersects
            };
            terms.push(own.relate(other, predicate, self.gap, schema)?);
        }
        Ok(terms)
    }
}
