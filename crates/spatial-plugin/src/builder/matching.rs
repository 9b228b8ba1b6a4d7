use std::sync::Arc;
use std::time::Duration;

use kelir_core::plugin::common::DFSchema;
use kelir_core::{Error, Expr, JoinType, Result, closure, lit};
use kelir_geometry::{Metric, Predicate, geo};

use super::{Geo, Time, call};
use crate::functions::Role;

type DistanceFn = dyn Fn(&geo::Geometry, &geo::Geometry) -> f64 + Send + Sync;

#[derive(Clone)]
pub(super) enum Test {
    Holds(Predicate),
    Within(Expr),
    Nearest(usize),
    Custom(Arc<DistanceFn>, f64),
}

/// What a spatial join or filter looks for. A [`Predicate`] converts into one.
///
/// The first geometry is the frame's own, and the second is the right side's or the constant.
#[derive(Clone)]
pub struct Match {
    pub(super) test: Test,
    pub(super) metric: Metric,
    pub(super) join_type: JoinType,
    pub(super) columns: [Option<Expr>; 2],
    pub(super) bound: Option<f64>,
    pub(super) times: Option<[Time; 2]>,
    gap: Duration,
    pub(super) further: Vec<Expr>,
}

impl From<Predicate> for Match {
    fn from(predicate: Predicate) -> Self {
        Self::of(Test::Holds(predicate))
    }
}

impl Match {
    fn of(test: Test) -> Self {
        let (columns, further) = ([None, None], Vec::new());
        Self {
            test,
            metric: Metric::Planar,
            join_type: JoinType::Inner,
            columns,
            bound: None,
            times: None,
            gap: Duration::ZERO,
            further,
        }
    }

    /// A topological predicate.
    pub fn predicate(predicate: Predicate) -> Self {
        predicate.into()
    }

    /// At most `distance` apart, which may be a constant or come from either row.
    pub fn within(distance: Expr) -> Self {
        Self::of(Test::Within(distance))
    }

    /// In a join, the `k` nearest rows of the right side for each of the left. In a filter, the `k`
    /// rows nearest to the constant, in no order.
    pub fn nearest(k: usize) -> Self {
        Self::of(Test::Nearest(k))
    }

    /// At most `limit` apart by a function of your own. Give a [`Match::max_distance`] beyond which
    /// it never holds, or every pair is tested.
    pub fn within_by(
        distance: impl Fn(&geo::Geometry, &geo::Geometry) -> f64 + Send + Sync + 'static,
        limit: f64,
    ) -> Self {
        Self::of(Test::Custom(Arc::new(distance), limit))
    }

    /// Measures distances in this metric, and not in the plane.
    pub fn metric(self, metric: Metric) -> Self {
        Self { metric, ..self }
    }

    /// Leaves out all that is further apart than this.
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

    /// Adds a further condition. Beside [`Match::nearest`], an equality between the sides gives the
    /// nearest within that group, and any other condition thins those found.
    pub fn and(mut self, condition: Expr) -> Self {
        self.further.push(condition);
        self
    }

    /// All but the further conditions, from `a` to `b`.
    pub(super) fn terms(&self, a: Expr, b: Expr, schema: &DFSchema) -> Result<Vec<Expr>> {
        let within = |limit: Expr| call(Role::WithinDistance(self.metric), vec![a.clone(), b.clone(), limit]);
        let mut terms = vec![match &self.test {
            Test::Holds(predicate) => call(Role::Predicate(*predicate), vec![a.clone(), b.clone()])?,
            Test::Within(limit) => within(limit.clone())?,
            Test::Nearest(_) if self.metric == Metric::Spheroid => {
                return Err(Error::Query(
                    "a join finds nearest neighbours in the plane or on the sphere: use Metric::Sphere"
                        .into(),
                ));
            }
            Test::Nearest(k) => {
                let (k, on_sphere) = (i32::try_from(*k).unwrap_or(i32::MAX), self.metric == Metric::Sphere);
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
            Test::Custom(distance, limit) => {
                let (distance, limit) = (distance.clone(), *limit);
                closure([a.clone(), b.clone()], move |a: Geo, b: Geo| distance(&a.0, &b.0) <= limit)?
            }
        }];
        terms.extend(
            self.bound
                .filter(|_| !matches!(self.test, Test::Nearest(_)))
                .map(|bound| within(lit(bound)))
                .transpose()?,
        );
        if let Some([own, other]) = self.times.clone() {
            let predicate =
                if let Test::Holds(predicate) = self.test { predicate } else { Predicate::Intersects };
            terms.push(own.relate(other, predicate, self.gap, schema)?);
        }
        Ok(terms)
    }
}
