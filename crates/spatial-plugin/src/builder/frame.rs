use std::sync::Arc;

use kelir_core::plugin::logical::expr::WindowFunction;
use kelir_core::plugin::logical::utils::conjunction;
use kelir_core::plugin::logical::{LogicalPlanBuilder, WindowFunctionDefinition};
use kelir_core::{Error, Expr, Frame, Result, lit};
use kelir_geometry::Metric;

use super::matching::Criterion;
use super::{Match, call, st};
use crate::Spatial;
use crate::bind::geometry_columns;
use crate::functions::{ClusterDbscan, Role};
use crate::operators::{NearestSearch, into_plan};

/// The spatial operators of a [`Frame`]. Each finds the frame's geometry column by itself. Only `Frame`
/// implements it.
pub trait SpatialFrame: super::sealed::Sealed + Sized {
    /// Keeps the rows whose geometry matches `constant`: a [`geometry`](super::geometry), or
    /// WKT as text.
    fn spatial_filter(self, matching: impl Into<Match>, constant: Expr) -> Result<Frame>;

    /// Pairs each row with those of `right` that it matches.
    fn spatial_join(self, right: Frame, matching: impl Into<Match>) -> Result<Frame>;

    /// Adds the column `name`: the row's DBSCAN cluster, or NULL for noise. Rows that differ in
    /// `partition_by` are clustered apart.
    fn dbscan(
        self,
        name: &str,
        eps: f64,
        min_points: usize,
        metric: Metric,
        partition_by: impl IntoIterator<Item = Expr>,
    ) -> Result<Frame>;
}

fn geometry_of(frame: &Frame, named: Option<Expr>, user: &str) -> Result<Expr> {
    if frame.context().registry().extensions::<Spatial>().next().is_none() {
        return Err(Error::missing_plugin("spatial", user));
    }
    match (named, &geometry_columns(frame.plan())?[..]) {
        (Some(named), _) => frame.resolve(named),
        (None, [only]) => Ok(Expr::Column(only.clone())),
        (None, []) => Err(Error::Query(format!(
            "{user} needs a geometry column, and these are none: {}",
            frame.plan().schema().field_names().join(", ")
        ))),
        (None, several) => {
            let names: Vec<_> = several.iter().map(ToString::to_string).collect();
            Err(Error::Query(format!(
                "{user} finds several geometry columns ({}): name one in its Match, or select one",
                names.join(", ")
            )))
        }
    }
}

fn filtered(frame: Frame, terms: impl IntoIterator<Item = Expr>) -> Result<Frame> {
    match conjunction(terms) {
        Some(all) => frame.filter(all),
        None => Ok(frame),
    }
}

impl SpatialFrame for Frame {
    fn spatial_filter(self, matching: impl Into<Match>, constant: Expr) -> Result<Frame> {
        let mut matching = matching.into();
        let own = geometry_of(&self, matching.columns[0].take(), "spatial_filter")?;
        if let Some([own, other]) = matching.times.take() {
            matching.times = Some([own.map(|end| self.resolve(end))?, other.map(|end| self.resolve(end))?]);
        }
        let Criterion::Nearest(k) = matching.criterion else {
            let terms = matching.terms(own, constant, self.plan().schema())?;
            return filtered(self, terms.into_iter().chain(matching.residual));
        };
        if k == 0 {
            return Err(Error::Query("k must be at least 1, but is 0".into()));
        }
        // Only rows at some distance are candidates, and the rest of the match narrows those.
        matching.criterion = Criterion::Within(lit(matching.bound.unwrap_or(0.0)));
        let is_unbounded = matching.bound.take().is_none();
        let narrowing = matching
            .terms(own.clone(), constant.clone(), self.plan().schema())?
            .into_iter()
            .skip(is_unbounded.into());
        let not_empty = [!st("ST_IsEmpty", [own.clone()])?, !st("ST_IsEmpty", [constant.clone()])?];
        let candidates = filtered(self, narrowing.chain(not_empty).chain(matching.residual))?;
        let distance = call(Role::Distance(matching.metric), vec![own, constant])?;
        Ok(Frame::new(
            candidates.context(),
            into_plan(NearestSearch { input: candidates.plan().clone(), distance, k }),
        ))
    }

    fn spatial_join(self, right: Frame, matching: impl Into<Match>) -> Result<Frame> {
        let mut matching = matching.into();
        let right = right.beside(&self)?;
        let own = geometry_of(&self, matching.columns[0].take(), "spatial_join")?;
        let other = geometry_of(&right, matching.columns[1].take(), "spatial_join")?;
        if let Some([own, other]) = matching.times.take() {
            matching.times = Some([own.map(|end| self.resolve(end))?, other.map(|end| right.resolve(end))?]);
        }
        let terms = matching.terms(own, other, &self.plan().schema().join(right.plan().schema())?)?;
        self.join(
            right,
            matching.join_type,
            conjunction(terms.into_iter().chain(matching.residual)).unwrap_or(lit(true)),
        )
    }

    fn dbscan(
        self,
        name: &str,
        eps: f64,
        min_points: usize,
        metric: Metric,
        partition_by: impl IntoIterator<Item = Expr>,
    ) -> Result<Frame> {
        let arguments = vec![geometry_of(&self, None, "dbscan")?, lit(eps), lit(min_points as u64)];
        let function = WindowFunctionDefinition::WindowUDF(Arc::new(ClusterDbscan::in_metric(metric).into()));
        let mut window = WindowFunction::new(function, arguments);
        window.params.partition_by =
            partition_by.into_iter().map(|key| self.resolve(key)).collect::<Result<_>>()?;
        let plan = LogicalPlanBuilder::from(self.plan().clone())
            .window([Expr::from(window).alias(name)])?
            .build()?;
        Ok(Frame::new(self.context(), plan))
    }
}
