//! The condition of a kNN join that stands for a lateral subquery.

use kelir_core::plugin::common::ScalarValue;
use kelir_core::{Expr, SortExpr, lit};
use kelir_geometry::Metric;

use super::{SpatialCondition, SpatialRelation};
use crate::bind::constant_number;
use crate::functions::{lateral_knn, lateral_knn_arguments};

const METRICS: [Metric; 3] = [Metric::Planar, Metric::Sphere, Metric::Spheroid];

/// The rows that `WHERE filter ORDER BY distance, then_by OFFSET skip LIMIT k` gives for each row of the other
/// side. Unlike in `ST_KNN`, a pair with a NULL or empty geometry counts, and sorts last.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct LateralNearest {
    /// How the distance is measured.
    pub metric: Metric,
    /// The number of nearest rows that are left out.
    pub skip: usize,
    /// The number of rows after those, at least 1.
    pub k: usize,
    /// A distance that no pair which passes the filter exceeds, or infinity.
    pub limit: f64,
    /// A condition over both inputs, which applies before the rows are counted.
    pub filter: Option<Expr>,
    /// Keys over both inputs, which order equally near rows.
    pub then_by: Vec<SortExpr>,
}

impl LateralNearest {
    /// The condition from `a` to `b` as an expression, so that rewrites see the columns that it reads.
    pub(crate) fn into_term(self, a: Expr, b: Expr) -> Expr {
        let mut arguments = vec![
            a,
            b,
            metric_name(self.metric),
            lit(self.skip as u64),
            lit(self.k as u64),
            lit(self.limit),
            self.filter.unwrap_or_else(|| lit(true)),
        ];
        for key in self.then_by {
            arguments.extend([key.expr, lit(key.asc), lit(key.nulls_first)]);
        }
        lateral_knn().call(arguments)
    }

    /// The inverse of [`Self::into_term`].
    pub(super) fn condition_in(term: &Expr) -> Option<SpatialCondition> {
        let [a, b, metric, skip, k, limit, filter, keys @ ..] = lateral_knn_arguments(term)? else {
            return None;
        };
        let (keys, _) = keys.as_chunks::<3>();
        let then_by = keys
            .iter()
            .map(|[key, asc, nulls_first]| SortExpr::new(key.clone(), is_true(asc), is_true(nulls_first)));
        let lateral = Self {
            metric: METRICS.into_iter().find(|known| metric_name(*known) == *metric)?,
            skip: constant_number(skip)? as usize,
            k: constant_number(k)? as usize,
            limit: constant_number(limit)?,
            filter: (!is_true(filter)).then(|| filter.clone()),
            then_by: then_by.collect(),
        };
        let relation = SpatialRelation::LateralNearest(Box::new(lateral));
        Some(SpatialCondition { a: a.clone(), b: b.clone(), relation })
    }
}

fn metric_name(metric: Metric) -> Expr {
    lit(format!("{metric:?}"))
}

fn is_true(expr: &Expr) -> bool {
    matches!(expr, Expr::Literal(ScalarValue::Boolean(Some(true)), _))
}
