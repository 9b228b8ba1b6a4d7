//! Cardinality estimates for spatial conditions and operators.

mod calls;
mod extents;
mod region;
mod strata;

use kelir_core::plugin::common::tree_node::TreeNode;
use kelir_core::plugin::common::{DFSchema, ScalarValue};
use kelir_core::plugin::logical::LogicalPlan;
use kelir_core::plugin::logical::utils::conjunction;
use kelir_core::plugin::{ColumnEstimate, Cost, Estimate, Estimator, Planner, Region, Sample};
use kelir_core::{Expr, JoinType, PlatformId};
use kelir_geometry::encoding::wkb;
use kelir_geometry::join::{Condition, selectivity};
use kelir_geometry::{GeometryType, Metric, Predicate};

use self::strata::strata;
use crate::bind::constant_number;
use crate::functions::{Kind, Role, SpatialFunction, bound_call, covering_test, lateral_knn_arguments};
use crate::operators::{
    Dbscan, JoinSide, NearestSearch, SpatialCondition, SpatialFilter, SpatialJoin, SpatialRelation, operator,
};

pub(crate) const METRES_PER_DEGREE: f64 = 111_000.0;

/// Functions whose result lies elsewhere than their argument.
const MOVING: [&str; 7] = [
    "ST_Transform",
    "ST_Transform(same datum)",
    "ST_Translate",
    "ST_Scale",
    "ST_Rotate",
    "ST_Affine",
    "ST_FlipCoordinates",
];

pub(crate) struct SpatialEstimator;

/// The fractions of rows that pass the two stages of a spatial condition.
pub(crate) struct Selectivity {
    /// Those whose bounding boxes pass.
    pub candidates: f64,
    /// Those that also pass the exact test.
    pub matches: f64,
}

/// Runs the condition on samples of both geometries, or without samples compares their extents.
pub(crate) fn condition_selectivity(
    condition: &SpatialCondition,
    schema: &DFSchema,
    input: &Estimate,
    planner: &Planner<'_>,
) -> Selectivity {
    if !condition.is_selective() {
        let meeting = SpatialCondition {
            relation: SpatialRelation::Predicate(Predicate::Intersects),
            ..condition.clone()
        };
        let matches = 1.0 - condition_selectivity(&meeting, schema, input, planner).matches;
        return Selectivity { candidates: 1.0, matches };
    }
    let [a, b] =
        [&condition.a, &condition.b].map(|geometry| planner.estimate_column(geometry, schema, input));
    let reach = match &condition.relation {
        SpatialRelation::WithinDistance { limit, .. } => {
            constant_number(limit).or_else(|| typical(limit, schema, input, planner))
        }
        _ => Some(0.0),
    };
    let by_samples = || {
        let samples = [a.sample.as_ref()?, b.sample.as_ref()?];
        let reach = reach?;
        let key =
            (samples.map(Sample::draw), &condition.a, &condition.b, format!("{:?}", condition.relation));
        planner.remembered(key, || {
            let own = strata(&a)?;
            let others = strata(&b)?;
            let mut pairs = own.iter().flat_map(|a| others.iter().map(move |b| (a, b)));
            pairs.try_fold((0.0, 0.0), |(candidates, matches), (a, b)| {
                // A geometry that cannot be tested is for the query itself to report.
                let found =
                    selectivity(a.sampled(), b.sampled(), condition.relation.condition(), reach).ok()??;
                Some((
                    candidates + found.candidates * a.share * b.share,
                    matches + found.matches * a.share * b.share,
                ))
            })
        })
    };
    let (candidates, matches) = by_samples().unwrap_or_else(|| {
        let per_unit = if condition.metric() == Metric::Planar { 1.0 } else { METRES_PER_DEGREE };
        let share = extents::share_near(&a, &b, reach.map(|reach| reach / per_unit));
        (share, share)
    });
    let matches = if matches!(condition.relation, SpatialRelation::Boxes(_)) { candidates } else { matches };
    // Never estimate zero: equal points match although they have no area, and a sample can miss them.
    let floor = if matches > 0.0 {
        0.0
    } else {
        0.1 / a.distinct.into_iter().chain(b.distinct).fold(100.0, f64::max).max(input.rows.sqrt())
    };
    Selectivity { candidates: candidates.max(floor).min(1.0), matches: matches.max(floor).min(1.0) }
}

/// The usual value of a distance that differs from row to row.
fn typical(limit: &Expr, schema: &DFSchema, input: &Estimate, planner: &Planner<'_>) -> Option<f64> {
    let by_sample = planner.sample(limit, schema, input).and_then(|sample| {
        let ranges = kelir_core::plugin::Range::between(sample.values(), sample.values())?;
        let squares: f64 = ranges.iter().flatten().map(|range| range.min * range.min).sum();
        Some((squares / ranges.len().max(1) as f64).sqrt())
    });
    by_sample
        .or_else(|| input.column(limit, schema)?.ranges.first().map(|range| range.min + range.width() / 2.0))
}

/// The pairs of a join, stage by stage.
pub(crate) struct JoinPairs {
    /// Those whose boxes meet.
    pub candidates: f64,
    /// Those that pass all its terms.
    pub result: f64,
}

pub(crate) fn join_pairs(join: &SpatialJoin, inputs: [&Estimate; 2], planner: &Planner<'_>) -> JoinPairs {
    let all = Estimate::joined(JoinType::Inner, inputs[0], inputs[1], inputs[0].rows * inputs[1].rows);
    let (Ok(schema), Some(condition)) = (join.both_schemas(), SpatialCondition::of(join.predicate())) else {
        return JoinPairs { candidates: all.rows, result: all.rows };
    };
    let residual =
        join.residual().iter().filter(|term| !condition.is_nearest() || join.equality(term).is_none());
    let passing =
        conjunction(residual.cloned()).map_or(1.0, |terms| planner.selectivity(&terms, &schema, &all));
    if let Condition::Nearest { k, .. } = condition.relation.condition() {
        let probes = join.side_of(&condition.a).unwrap_or(JoinSide::Left);
        let found = inputs[probes as usize].rows * inputs[probes.other() as usize].rows.min(k as f64);
        return JoinPairs { candidates: found, result: found * passing };
    }
    let Selectivity { candidates, matches } = condition_selectivity(&condition, &schema, &all, planner);
    JoinPairs { candidates: all.rows * candidates, result: all.rows * matches * passing }
}

impl Estimator for SpatialEstimator {
    fn operator(&self, plan: &LogicalPlan, inputs: &[&Estimate], planner: &Planner<'_>) -> Option<Estimate> {
        if let Some(mut estimate) = planner.estimate_scan(plan) {
            // The count of a whole table's geometries outlives its filters, and says how large each is.
            for (column, field) in estimate.columns.iter_mut().zip(plan.schema().fields()) {
                let is_geometry =
                    GeometryType::from_metadata(field.metadata()).is_some() || field.data_type().is_binary();
                if is_geometry {
                    column.distinct = Some(estimate.rows);
                }
            }
            return Some(estimate);
        }
        if let Some(join) = operator::<SpatialJoin>(plan) {
            let pairs = join_pairs(join, [inputs[0], inputs[1]], planner).result;
            let mut estimate = Estimate::joined(join.join_type, inputs[0], inputs[1], pairs);
            estimate.columns =
                join.output().into_iter().filter_map(|i| estimate.columns.get(i).cloned()).collect();
            return Some(estimate);
        }
        let input = inputs.first()?;
        let filtered =
            |filter: &SpatialFilter| planner.filtered(&filter.predicate, filter.input.schema(), input);
        let nearest = |search: &NearestSearch| input.with_rows(input.rows.min(search.k as f64));
        operator(plan)
            .map(filtered)
            .or_else(|| operator(plan).map(nearest))
            .or_else(|| operator::<Dbscan>(plan).map(|_| (*input).clone()))
    }

    fn selectivity(
        &self,
        predicate: &Expr,
        schema: &DFSchema,
        input: &Estimate,
        planner: &Planner<'_>,
    ) -> Option<f64> {
        if covering_test(predicate).is_some() {
            return region::share_in_covering(predicate, schema, input, planner);
        }
        Some(condition_selectivity(&SpatialCondition::of(predicate)?, schema, input, planner).matches)
    }

    fn column(
        &self,
        expr: &Expr,
        schema: &DFSchema,
        input: &Estimate,
        planner: &Planner<'_>,
    ) -> Option<ColumnEstimate> {
        if let Some(constant @ ScalarValue::BinaryView(Some(value))) = expr.as_literal() {
            let bounds =
                wkb::bounds(value).ok().filter(|bounds| (bounds.width() + bounds.height()).is_finite())?;
            let mut column = ColumnEstimate::of_constant(constant)?;
            column.ranges = region::sides(&bounds);
            return Some(column);
        }
        let (function, arguments) = bound_call(expr).filter(|(function, _)| {
            matches!(function.returns, Kind::Geometry | Kind::Geography | Kind::Bytes)
        })?;
        // Most functions give a geometry about where their argument is, which then stands for it.
        let mut column = planner.estimate_column(arguments.first()?, schema, input);
        match function.parameters[0].kind {
            Kind::Geometry | Kind::Geography | Kind::Bytes if !MOVING.contains(&function.name) => {
                return Some(column);
            }
            Kind::Float => {
                column.ranges.extend(planner.estimate_column(arguments.get(1)?, schema, input).ranges);
                column.width = if function.name == "ST_MakeEnvelope" { 93.0 } else { 21.0 };
            }
            _ => column.ranges.clear(),
        }
        column.sample = planner.sample(expr, schema, input);
        column.distinct = column.distinct.or(Some(input.rows));
        Some(column)
    }

    fn call_cost(
        &self,
        call: &Expr,
        schema: &DFSchema,
        input: &Estimate,
        platform: &PlatformId,
    ) -> Option<Cost> {
        calls::cost(call, schema, input, platform)
    }

    fn outer_input(&self, plan: &LogicalPlan) -> Option<usize> {
        operator::<SpatialJoin>(plan)?.outer_side().map(|side| side as usize)
    }

    fn is_repeatable(&self, plan: &LogicalPlan) -> bool {
        // By its function, since this is also asked before the plan is bound.
        let is_knn = |part: &Expr| match part {
            _ if lateral_knn_arguments(part).is_some() => true,
            Expr::ScalarFunction(call) => {
                SpatialFunction::of(&call.func).is_some_and(|udf| udf.function.role == Role::Nearest)
            }
            _ => false,
        };
        let is_nearest_join =
            plan.expressions().iter().any(|expr| expr.exists(|part| Ok(is_knn(part))).unwrap_or(true));
        !(is_nearest_join || operator::<NearestSearch>(plan).is_some() || operator::<Dbscan>(plan).is_some())
    }

    fn region(&self, predicate: &Expr) -> Option<Region> {
        region::of(predicate)
    }
}
