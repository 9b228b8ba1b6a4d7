//! Estimates for the operators of SQL itself.

use datafusion_common::DFSchema;
use datafusion_expr::{Expr, ExprSchemable, FetchType, Join, JoinType, LogicalPlan, SkipType};

use super::{ColumnEstimate, Estimate, Sample};
use crate::optimize::{Planner, is_shared, pin_of};
use crate::source::source_table;

/// Rows for each input row where a list is spread out.
const UNNESTED: f64 = 4.0;

impl Planner<'_> {
    /// The output of a whole plan.
    pub fn estimate(&self, plan: &LogicalPlan) -> Estimate {
        if let Some(scan) = self.stored.get(plan) {
            return self.estimate(scan);
        }
        let inputs: Vec<Estimate> = plan.inputs().into_iter().map(|input| self.estimate(input)).collect();
        self.estimate_operator(&self.as_expected(plan), &inputs.iter().collect::<Vec<_>>())
    }

    /// What is known of the column that `expr` computes from `input`, which has `schema`.
    pub fn estimate_column(&self, expr: &Expr, schema: &DFSchema, input: &Estimate) -> ColumnEstimate {
        let by_plugin =
            || self.registry.estimators.iter().find_map(|plugin| plugin.column(expr, schema, input, self));
        let by_type =
            || expr.get_type(schema).map(|data_type| ColumnEstimate::of_type(&data_type)).unwrap_or_default();
        if let Expr::Alias(alias) = expr {
            return self.estimate_column(&alias.expr, schema, input);
        }
        let known = input.column(expr, schema).cloned().map(|column| match expr {
            // A sample must have the type of its column.
            Expr::Cast(cast) => ColumnEstimate {
                sample: column.sample.as_ref().and_then(|sample| sample.cast(cast.field.data_type())),
                ..column
            },
            _ => column,
        });
        known.or_else(by_plugin).unwrap_or_else(by_type)
    }

    pub(crate) fn estimate_operator(&self, plan: &LogicalPlan, inputs: &[&Estimate]) -> Estimate {
        let by_plugin =
            self.registry.estimators.iter().find_map(|plugin| plugin.operator(plan, inputs, self));
        let mut estimate = by_plugin.unwrap_or_else(|| self.relational(plan, inputs));
        // Columns that the operator adds come last, and are known by their type alone.
        let fields = plan.schema().fields();
        estimate.columns.truncate(fields.len());
        estimate.columns.extend(
            fields[estimate.columns.len()..].iter().map(|field| ColumnEstimate::of_type(field.data_type())),
        );
        estimate
    }

    /// The output of `plan` by its source's own statistics, if it is a scan.
    pub fn estimate_scan(&self, plan: &LogicalPlan) -> Option<Estimate> {
        let (table, columns) = source_table(plan)?;
        let sampled = || self.sampled.get(&table.address()).cloned();
        let whole = self.narrowed_scan(plan).or_else(sampled).unwrap_or_else(|| table.source.estimate());
        Some(Estimate {
            columns: columns.iter().filter_map(|&i| whole.columns.get(i).cloned()).collect(),
            ..whole
        })
    }

    fn relational(&self, plan: &LogicalPlan, inputs: &[&Estimate]) -> Estimate {
        let exactly = |rows: usize| Estimate { exact: true, ..Estimate::new(rows as f64, Vec::new()) };
        let capped = |input: &Estimate, skip: usize, fetch: Option<usize>| Estimate {
            rows: (input.rows - skip as f64).clamp(0.0, fetch.map_or(f64::INFINITY, |fetch| fetch as f64)),
            ..input.clone()
        };
        let computed = |exprs: &[Expr], schema: &DFSchema| -> Vec<ColumnEstimate> {
            exprs.iter().map(|expr| self.estimate_column(expr, schema, inputs[0])).collect()
        };
        if let Some(scanned) = self.estimate_scan(plan) {
            return scanned;
        }
        match (plan, inputs) {
            (LogicalPlan::EmptyRelation(empty), _) => exactly(empty.produce_one_row.into()),
            (LogicalPlan::Values(values), _) => exactly(values.values.len()),
            (LogicalPlan::Projection(project), [input]) => {
                Estimate { columns: computed(&project.expr, project.input.schema()), ..**input }
            }
            (LogicalPlan::Filter(filter), [input]) => {
                self.filtered(&filter.predicate, filter.input.schema(), input)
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
            (LogicalPlan::Join(join), [left, right]) => self.join(join, left, right),
            (LogicalPlan::Union(_), [first, ..]) => {
                let mut all = first.with_rows(inputs.iter().map(|input| input.rows).sum());
                all.columns
                    .iter_mut()
                    .for_each(|column| column.sample = column.sample.as_ref().map(Sample::incomplete));
                Estimate { exact: inputs.iter().all(|input| input.exact), ..all }
            }
            (LogicalPlan::Unnest(_), [input]) => Estimate::new(input.rows * UNNESTED, Vec::new()),
            (LogicalPlan::Extension(_), [input]) if pin_of(plan).is_none() && !is_shared(plan) => {
                input.with_rows(input.rows)
            }
            (_, [input]) => (*input).clone(),
            _ => Estimate::new(inputs.iter().map(|input| input.rows).fold(1.0, f64::max), Vec::new()),
        }
    }

    fn join(&self, join: &Join, left: &Estimate, right: &Estimate) -> Estimate {
        let both = Estimate::joined(JoinType::Inner, left, right, left.rows * right.rows);
        let key_values = join.on.iter().map(|(own, other)| {
            let known = [left.column(own, join.left.schema()), right.column(other, join.right.schema())];
            // With nothing known, take the smaller side for a table of unique keys.
            known
                .into_iter()
                .filter_map(|column| column?.distinct)
                .reduce(f64::max)
                .unwrap_or(left.rows.min(right.rows))
        });
        let by_filter = match (&join.filter, join.left.schema().join(join.right.schema())) {
            (Some(filter), Ok(schema)) => self.selectivity(filter, &schema, &both),
            _ => 1.0,
        };
        Estimate::joined(join.join_type, left, right, both.rows * by_filter / key_values.fold(1.0, f64::max))
    }
}

impl Estimate {
    /// The output of a join of some type whose condition holds for so many `pairs`.
    pub fn joined(join_type: JoinType, left: &Estimate, right: &Estimate, pairs: f64) -> Estimate {
        // Pairs fall on rows at random, so some rows get several and others none.
        let unmatched = |side: &Estimate| side.rows * (-pairs / side.rows.max(1.0)).exp();
        let detached = |column: &ColumnEstimate| ColumnEstimate {
            sample: column.sample.as_ref().map(|sample| sample.detached(left.columns.len())),
            ..column.clone()
        };
        let both = |rows| {
            Estimate::new(
                rows,
                left.columns.iter().cloned().chain(right.columns.iter().map(detached)).collect(),
            )
        };
        match join_type {
            JoinType::Inner => both(pairs),
            JoinType::Left => both(pairs + unmatched(left)),
            JoinType::Right => both(pairs + unmatched(right)),
            JoinType::Full => both(pairs + unmatched(left) + unmatched(right)),
            JoinType::LeftSemi => left.with_rows(left.rows - unmatched(left)),
            JoinType::RightSemi => right.with_rows(right.rows - unmatched(right)),
            JoinType::LeftAnti => left.with_rows(unmatched(left)),
            JoinType::RightAnti => right.with_rows(unmatched(right)),
            JoinType::LeftMark => left.clone(),
            JoinType::RightMark => right.clone(),
        }
    }
}
