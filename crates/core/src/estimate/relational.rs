//! Estimates for the operators of SQL itself.

use datafusion_common::DFSchema;
use datafusion_expr::{Expr, ExprSchemable, FetchType, Join, JoinType, LogicalPlan, SkipType};

use super::context::EstimateContext;
use super::scan::estimate_scan;
use super::selectivity::{filtered, selectivity};
use crate::logical::{Recursion, is_shared, operator, pin_of};
use crate::statistics::{ColumnEstimate, Estimate, Sample};

/// The assumed length of a list that is unnested.
const LIST_LENGTH: f64 = 4.0;

/// The assumed rows of a recursive query, for each row of its first term.
const RECURSION_GROWTH: f64 = 100.0;

/// The output of a whole plan.
pub(crate) fn estimate_plan(context: &EstimateContext<'_>, plan: &LogicalPlan) -> Estimate {
    if let Some(scan) = context.statistics.materialized.get(plan) {
        return estimate_plan(context, scan);
    }
    let inputs: Vec<Estimate> =
        plan.inputs().into_iter().map(|input| estimate_plan(context, input)).collect();
    let estimate = estimate_operator(
        context,
        &context.statistics.with_expected_values(plan),
        &inputs.iter().collect::<Vec<_>>(),
    );
    context.statistics.observations.corrected(plan, estimate)
}

/// What is known of the column that `expr` computes from `input`, which has `schema`.
pub(crate) fn estimate_column(
    context: &EstimateContext<'_>,
    expr: &Expr,
    schema: &DFSchema,
    input: &Estimate,
) -> ColumnEstimate {
    let by_plugin = || context.plugins.computed_column(expr, schema, input);
    let by_type =
        || expr.get_type(schema).map(|data_type| ColumnEstimate::of_type(&data_type)).unwrap_or_default();
    if let Expr::Alias(alias) = expr {
        return estimate_column(context, &alias.expr, schema, input);
    }
    let known = input.column(expr, schema).cloned().map(|column| match expr {
        // A sample must have the type of its column.
        Expr::Cast(_) | Expr::ScalarFunction(_) => ColumnEstimate {
            sample: column.sample.as_ref().and_then(|sample| sample.cast(&expr.get_type(schema).ok()?)),
            ..column
        },
        _ => column,
    });
    known.or_else(by_plugin).unwrap_or_else(by_type)
}

/// The output of the topmost operator of `plan`, given those of its inputs.
pub(crate) fn estimate_operator(
    context: &EstimateContext<'_>,
    plan: &LogicalPlan,
    inputs: &[&Estimate],
) -> Estimate {
    let by_plugin = context.plugins.operator_output(plan, inputs);
    let mut estimate = by_plugin.unwrap_or_else(|| relational(context, plan, inputs));
    // Columns that the operator adds come last, and are known by their type alone.
    let fields = plan.schema().fields();
    estimate.columns.truncate(fields.len());
    estimate.columns.extend(
        fields[estimate.columns.len()..].iter().map(|field| ColumnEstimate::of_type(field.data_type())),
    );
    estimate
}

fn relational(context: &EstimateContext<'_>, plan: &LogicalPlan, inputs: &[&Estimate]) -> Estimate {
    let exactly = |rows: usize| Estimate { exact: true, ..Estimate::new(rows as f64, Vec::new()) };
    let capped = |input: &Estimate, skip: usize, fetch: Option<usize>| Estimate {
        rows: (input.rows - skip as f64).clamp(0.0, fetch.map_or(f64::INFINITY, |fetch| fetch as f64)),
        ..input.clone()
    };
    let computed = |exprs: &[Expr], schema: &DFSchema| -> Vec<ColumnEstimate> {
        exprs.iter().map(|expr| estimate_column(context, expr, schema, inputs[0])).collect()
    };
    if let Some(scanned) = estimate_scan(context, plan) {
        return scanned;
    }
    match (plan, inputs) {
        (LogicalPlan::EmptyRelation(empty), _) => exactly(empty.produce_one_row.into()),
        (LogicalPlan::Values(values), _) => exactly(values.values.len()),
        (LogicalPlan::Projection(project), [input]) => {
            Estimate { columns: computed(&project.expr, project.input.schema()), ..**input }
        }
        (LogicalPlan::Filter(filter), [input]) => {
            filtered(context, &filter.predicate, filter.input.schema(), input)
        }
        (LogicalPlan::Sort(sort), [input]) => capped(input, 0, sort.fetch),
        (LogicalPlan::Limit(limit), [input]) => match (limit.get_skip_type(), limit.get_fetch_type()) {
            (Ok(SkipType::Literal(skip)), Ok(FetchType::Literal(fetch))) => capped(input, skip, fetch),
            _ => input.with_rows(input.rows),
        },
        (LogicalPlan::Aggregate(aggregate), _) if aggregate.group_expr.is_empty() => exactly(1),
        (LogicalPlan::Aggregate(aggregate), [input]) => {
            let keys = computed(&aggregate.group_expr, aggregate.input.schema());
            let groups: f64 = keys.iter().map(|key| key.distinct.unwrap_or(input.rows.sqrt())).product();
            Estimate::new(groups.min(input.rows), keys)
        }
        (LogicalPlan::Join(join), [left, right]) => estimate_join(context, join, left, right),
        (LogicalPlan::Union(_), [first, ..]) => {
            let mut all = first.with_rows(inputs.iter().map(|input| input.rows).sum());
            all.columns
                .iter_mut()
                .for_each(|column| column.sample = column.sample.as_ref().map(Sample::incomplete));
            Estimate { exact: inputs.iter().all(|input| input.exact), ..all }
        }
        (LogicalPlan::Unnest(_), [input]) => Estimate::new(input.rows * LIST_LENGTH, Vec::new()),
        (_, [first, ..]) if operator::<Recursion>(plan).is_some() => {
            // Later steps give other values than the first term, of about the same width.
            let width =
                |column: &ColumnEstimate| ColumnEstimate { width: column.width, ..Default::default() };
            Estimate::new(first.rows.max(1.0) * RECURSION_GROWTH, first.columns.iter().map(width).collect())
        }
        (LogicalPlan::Extension(_), [input]) if pin_of(plan).is_none() && !is_shared(plan) => {
            input.with_rows(input.rows)
        }
        (_, [input]) => (*input).clone(),
        _ => Estimate::new(inputs.iter().map(|input| input.rows).fold(1.0, f64::max), Vec::new()),
    }
}

fn estimate_join(context: &EstimateContext<'_>, join: &Join, left: &Estimate, right: &Estimate) -> Estimate {
    let both = Estimate::joined(JoinType::Inner, left, right, left.rows * right.rows);
    let distinct_keys = join.on.iter().map(|(own, other)| {
        let known = [left.column(own, join.left.schema()), right.column(other, join.right.schema())];
        // Without statistics, assume that the key is unique on the smaller side.
        known
            .into_iter()
            .filter_map(|column| column?.distinct)
            .reduce(f64::max)
            .unwrap_or(left.rows.min(right.rows))
    });
    let by_filter = match (&join.filter, join.left.schema().join(join.right.schema())) {
        (Some(filter), Ok(schema)) => selectivity(context, filter, &schema, &both),
        _ => 1.0,
    };
    Estimate::joined(join.join_type, left, right, both.rows * by_filter / distinct_keys.fold(1.0, f64::max))
}
