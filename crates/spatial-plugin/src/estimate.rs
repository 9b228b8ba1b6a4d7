//! Row estimates for spatial tests and operators, from extents alone.
//!
//! Each column is taken to spread evenly over its extent. Points have no size, and any other
//! geometries are taken to tile that extent, as counties or parcels do.

use kelir_core::Expr;
use kelir_core::plugin::common::{DFSchema, ScalarValue};
use kelir_core::plugin::logical::LogicalPlan;
use kelir_core::plugin::logical::utils::conjunction;
use kelir_core::plugin::{ColumnEstimate, Estimate, Estimator, Planner, Range, scanned_source};
use kelir_geometry::encoding::wkb;
use kelir_geometry::{GeometryType, Metric, Predicate};

use crate::bind::number;
use crate::functions::{Kind, bound_call};
use crate::operators::{
    Cluster, Hand, NearestSearch, Relation, SpatialFilter, SpatialJoin, SpatialTest, operator,
};

/// No other geometry is this short, as WKB or as a row of PostGIS.
const POINT_BYTES: f64 = 40.0;
const METRES_PER_DEGREE: f64 = 111_000.0;
/// Where neither extent is known.
const WORLD: [Range; 2] = [Range { min: -180.0, max: 180.0 }, Range { min: -90.0, max: 90.0 }];
/// The share of an extent's side that is assumed for a size or a distance that is not known.
const UNKNOWN_SHARE: f64 = 0.01;

pub(crate) struct SpatialEstimator;

impl SpatialEstimator {
    fn geometry(&self, expr: &Expr, schema: &DFSchema, input: &Estimate) -> ColumnEstimate {
        input.column(expr, schema).cloned().or_else(|| self.column(expr, schema, input)).unwrap_or_default()
    }

    /// The share of pairs whose boxes meet once they are widened by the test's distance.
    fn share_near(&self, test: &SpatialTest, schema: &DFSchema, input: &Estimate) -> f64 {
        let (a, b) = (self.geometry(&test.a, schema, input), self.geometry(&test.b, schema, input));
        // One geometry's box says nothing of where the rows of the other side lie.
        let extent = |own: &ColumnEstimate, other: &ColumnEstimate| {
            let borrowed =
                || <[Range; 2]>::try_from(&other.ranges[..]).ok().filter(|_| other.distinct != Some(1.0));
            <[Range; 2]>::try_from(&own.ranges[..]).ok().or_else(borrowed).unwrap_or(WORLD)
        };
        let size_share = |column: &ColumnEstimate| match column.distinct {
            _ if column.width > 0.0 && column.width <= POINT_BYTES => 0.0,
            Some(count) => count.max(1.0).sqrt().recip(),
            None => UNKNOWN_SHARE,
        };
        let along = |(own, other): (Range, Range)| {
            let reach = match &test.relation {
                Relation::Near { metric, limit, .. } => {
                    let typical = number(limit).or_else(|| {
                        input
                            .column(limit, schema)?
                            .ranges
                            .first()
                            .map(|range| range.min + range.width() / 2.0)
                    });
                    let per_unit = if *metric == Metric::Planar { 1.0 } else { METRES_PER_DEGREE };
                    typical.map_or(UNKNOWN_SHARE * own.union(other).width(), |distance| distance / per_unit)
                }
                _ => 0.0,
            };
            let window = own.width() * size_share(&a) + other.width() * size_share(&b) + 2.0 * reach;
            let overlap = own.max.min(other.max) - own.min.max(other.min) + 2.0 * reach;
            let (narrow, wide) = (own.width().min(other.width()), own.width().max(other.width()));
            let inside =
                if narrow > 0.0 { (overlap / narrow).clamp(0.0, 1.0) } else { f64::from(overlap >= 0.0) };
            inside * if wide > 0.0 { (window / wide).min(1.0) } else { 1.0 }
        };
        let share: f64 = extent(&a, &b).into_iter().zip(extent(&b, &a)).map(along).product();
        // Equal points match although they have no size.
        share.max(
            1.0 / a.distinct.into_iter().chain(b.distinct).fold(100.0, f64::max).max(input.rows.sqrt())
                / 10.0,
        )
    }
}

/// The pairs that pass a join's spatial test, and those that pass all its terms.
pub(crate) fn join_pairs(join: &SpatialJoin, inputs: [&Estimate; 2], planner: &Planner<'_>) -> (f64, f64) {
    let all =
        Estimate::joined(kelir_core::JoinType::Inner, inputs[0], inputs[1], inputs[0].rows * inputs[1].rows);
    let Ok(schema) = join.both_schemas() else {
        return (all.rows, all.rows);
    };
    let share = |terms: &[Expr]| {
        conjunction(terms.to_vec()).map_or(1.0, |terms| planner.selectivity(&terms, &schema, &all))
    };
    if let Some(SpatialTest { relation: Relation::Nearest { k, .. }, a, .. }) =
        SpatialTest::of(&join.terms[0])
    {
        let probes = join.side_of(&a).unwrap_or(Hand::Left);
        let found = inputs[probes as usize].rows * inputs[probes.other() as usize].rows.min(k as f64);
        let thinning: Vec<_> =
            join.terms[1..].iter().filter(|term| join.equality(term).is_none()).cloned().collect();
        return (found, found * share(&thinning));
    }
    (all.rows * share(&join.terms[..1]), all.rows * share(&join.terms))
}

impl Estimator for SpatialEstimator {
    fn operator(&self, plan: &LogicalPlan, inputs: &[&Estimate], planner: &Planner<'_>) -> Option<Estimate> {
        if let Some((source, columns)) = scanned_source(plan) {
            // The count of a whole table's geometries outlives its filters, and says how large each is.
            let mut estimate = source.estimate();
            estimate.columns = columns.iter().filter_map(|&i| estimate.columns.get(i).cloned()).collect();
            for (column, field) in estimate.columns.iter_mut().zip(plan.schema().fields()) {
                column.distinct =
                    GeometryType::from_metadata(field.metadata()).map(|_| estimate.rows).or(column.distinct);
            }
            return Some(estimate);
        }
        if let Some(join) = operator::<SpatialJoin>(plan) {
            let (_, pairs) = join_pairs(join, [inputs[0], inputs[1]], planner);
            let mut estimate = Estimate::joined(join.join_type, inputs[0], inputs[1], pairs);
            estimate.columns =
                join.output().into_iter().filter_map(|i| estimate.columns.get(i).cloned()).collect();
            return Some(estimate);
        }
        let input = inputs.first()?;
        let filtered = |filter: &SpatialFilter| {
            input.rows * planner.selectivity(&filter.condition, filter.input.schema(), input)
        };
        let rows = operator(plan)
            .map(filtered)
            .or_else(|| operator(plan).map(|search: &NearestSearch| input.rows.min(search.k as f64)));
        rows.map(|rows| input.with_rows(rows)).or_else(|| operator::<Cluster>(plan).map(|_| (*input).clone()))
    }

    fn selectivity(&self, predicate: &Expr, schema: &DFSchema, input: &Estimate) -> Option<f64> {
        let test = SpatialTest::of(predicate)?;
        let near = self.share_near(&test, schema, input);
        Some(if matches!(test.relation, Relation::Holds(Predicate::Disjoint)) { 1.0 - near } else { near })
    }

    fn column(&self, expr: &Expr, schema: &DFSchema, input: &Estimate) -> Option<ColumnEstimate> {
        if let Some(ScalarValue::BinaryView(Some(value))) = expr.as_literal() {
            let bounds =
                wkb::bounds(value).ok().filter(|bounds| (bounds.width() + bounds.height()).is_finite())?;
            let mut column = ColumnEstimate::default();
            (column.width, column.distinct) = (value.len() as f64, Some(1.0));
            column.ranges = vec![
                Range { min: bounds.min.x, max: bounds.max.x },
                Range { min: bounds.min.y, max: bounds.max.y },
            ];
            return Some(column);
        }
        let (function, arguments) = bound_call(expr)
            .filter(|(function, _)| matches!(function.returns, Kind::Geometry | Kind::Bytes))?;
        let mut column = self.geometry(&arguments[0], schema, input);
        if function.parameters[0].kind == Kind::Float {
            column.ranges.extend(self.geometry(&arguments[1], schema, input).ranges);
            column.width = if function.name == "ST_MakeEnvelope" { 93.0 } else { 21.0 };
        } else if function.name == "ST_Transform" {
            column.ranges.clear();
        }
        Some(column)
    }
}
