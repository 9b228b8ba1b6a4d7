//! Brings a correlated plan into its [`Flat`] form, operator by operator.

use std::mem::take;
use std::sync::Arc;

use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_common::{Column, Result, ScalarValue};
use datafusion_expr::utils::split_conjunction_owned;
use datafusion_expr::{Distinct, Expr, LogicalPlan, SortExpr, Union, Unnest};

use super::flat::Flat;
use super::joins::is_plain_inner_join;
use super::outer::Outer;
use super::plans::{columns_of, filtered, project, values_as_projection};
use super::references::{
    Scope, contains_joined_subquery, for_each_part, has_joined_subquery, is_correlated, substitute_part,
};
use super::unsupported;

/// Inlining stops here, since each projection of a stack can multiply the size of an expression.
const MAX_INLINED_NODES: usize = 1000;

impl Outer<'_> {
    pub fn flatten(&mut self, plan: &LogicalPlan) -> Result<Flat> {
        match plan {
            LogicalPlan::Subquery(lateral) => self.flatten(&lateral.subquery),
            LogicalPlan::EmptyRelation(empty)
                if empty.produce_one_row && empty.schema.fields().is_empty() =>
            {
                Ok(Flat { is_single: true, ..Flat::default() })
            }
            // Even uncorrelated tables are kept apart, as only the outer row may link them.
            LogicalPlan::Join(join) if is_plain_inner_join(join) => self.flatten_inner_join(join),
            _ if !is_correlated(plan) => Ok(Flat::of_table(self.context.renamed(plan.clone())?)),
            LogicalPlan::SubqueryAlias(alias) => self.flatten(&alias.input),
            LogicalPlan::Join(join) => self.flatten_join(join),
            LogicalPlan::Union(union) => self.flatten_union(union),
            LogicalPlan::Values(values) => self.flatten(&values_as_projection(values)?),
            LogicalPlan::Unnest(unnest) => self.flatten_unnest(unnest),
            LogicalPlan::Extension(extension) => Err(cannot_be_correlated(extension.node.name())),
            LogicalPlan::RecursiveQuery(_) => Err(cannot_be_correlated("a recursive query")),
            _ => self.flatten_unary(plan),
        }
    }

    /// Also returns what the columns of `input` have become. A nested subquery can only read plain columns.
    pub fn flatten_input(&mut self, input: &LogicalPlan, is_read_by_subquery: bool) -> Result<(Flat, Scope)> {
        let mut flat = self.flatten(input)?;
        if is_read_by_subquery {
            let mut columns = take(&mut flat.columns);
            self.materialize(&mut flat, &mut columns, |value| value.try_as_col().is_none())?;
            flat.columns = columns;
        }
        let scope = Scope::new(input.schema(), flat.columns.clone());
        Ok((flat, scope))
    }

    /// An expression of an operator, in terms of its flattened `inputs` and of the outer row.
    pub fn translate(&self, expr: &Expr, inputs: &[&Scope]) -> Result<Expr> {
        let find = |column: &Column| inputs.iter().find_map(|input| input.find(column));
        let translated = expr.clone().transform_up(|part| {
            Ok(Transformed::yes(match part {
                Expr::Alias(alias) => *alias.expr,
                Expr::OuterReferenceColumn(_, column) => {
                    Expr::Column(Column::from(self.plan.schema().qualified_field_from_column(&column)?))
                }
                other => substitute_part(other, &find)?,
            }))
        });
        Ok(translated?.data)
    }

    fn translate_all(&self, exprs: &[Expr], input: &Scope) -> Result<Vec<Expr>> {
        exprs.iter().map(|expr| self.translate(expr, &[input])).collect()
    }

    fn flatten_unary(&mut self, plan: &LogicalPlan) -> Result<Flat> {
        let [input] = plan.inputs()[..] else { return Err(cannot_be_correlated("this operator")) };
        let (mut flat, scope) = self.flatten_input(input, has_joined_subquery(plan))?;
        match plan {
            LogicalPlan::Filter(filter) => {
                let predicate = self.translate(&filter.predicate, &[&scope])?;
                self.filter(&mut flat, split_conjunction_owned(predicate))?;
            }
            LogicalPlan::Projection(projection) => self.select(&mut flat, &projection.expr, &scope)?,
            LogicalPlan::Sort(sort) => {
                self.sort(&mut flat, &sort.expr, &scope)?;
                if let Some(fetch) = sort.fetch {
                    let fetch = Expr::Literal(ScalarValue::Int64(i64::try_from(fetch).ok()), None);
                    self.limit(&mut flat, Vec::new(), None, Some(fetch))?;
                }
            }
            LogicalPlan::Limit(limit) => {
                let skip = limit.skip.as_deref().map(|skip| self.translate(skip, &[])).transpose()?;
                let fetch = limit.fetch.as_deref().map(|fetch| self.translate(fetch, &[])).transpose()?;
                self.limit(&mut flat, Vec::new(), skip, fetch)?;
            }
            LogicalPlan::Aggregate(aggregate) => {
                if aggregate.group_expr.iter().any(|key| matches!(key, Expr::GroupingSet(_))) {
                    return Err(cannot_be_correlated("ROLLUP, CUBE or GROUPING SETS"));
                }
                let keys = self.translate_all(&aggregate.group_expr, &scope)?;
                let calls = self.translate_all(&aggregate.aggr_expr, &scope)?;
                self.aggregate(&mut flat, keys, calls)?;
            }
            LogicalPlan::Window(window) => {
                let calls = self.translate_all(&window.window_expr, &scope)?;
                let results = self.window(&mut flat, calls)?;
                flat.columns.extend(results);
            }
            LogicalPlan::Distinct(Distinct::All(_)) => {
                if !flat.is_single {
                    let keys = take(&mut flat.columns);
                    self.aggregate(&mut flat, keys, Vec::new())?;
                }
            }
            LogicalPlan::Distinct(Distinct::On(distinct)) => {
                self.sort(&mut flat, distinct.sort_expr.as_deref().unwrap_or_default(), &scope)?;
                let keys = self.translate_all(&distinct.on_expr, &scope)?;
                self.limit(&mut flat, keys, None, Some(Expr::Literal(ScalarValue::Int64(Some(1)), None)))?;
                self.select(&mut flat, &distinct.select_expr, &scope)?;
            }
            _ => return Err(cannot_be_correlated("this operator")),
        }
        Ok(flat)
    }

    pub fn filter(&mut self, flat: &mut Flat, terms: Vec<Expr>) -> Result<()> {
        let (volatile, stable): (Vec<_>, Vec<_>) = terms.into_iter().partition(Expr::is_volatile);
        flat.conditions.extend(stable);
        if !volatile.is_empty() {
            let volatile = self.bring_into(flat, volatile)?;
            flat.tables[0] = filtered(flat.tables[0].clone(), volatile)?;
        }
        Ok(())
    }

    fn select(&mut self, flat: &mut Flat, values: &[Expr], input: &Scope) -> Result<()> {
        let mut columns = self.translate_all(values, input)?;
        self.materialize(flat, &mut columns, cannot_be_inlined)?;
        flat.columns = columns;
        Ok(())
    }

    fn sort(&mut self, flat: &mut Flat, keys: &[SortExpr], input: &Scope) -> Result<()> {
        let mut values =
            keys.iter().map(|key| self.translate(&key.expr, &[input])).collect::<Result<Vec<_>>>()?;
        self.materialize(flat, &mut values, cannot_be_inlined)?;
        flat.order = keys.iter().zip(values).map(|(key, value)| key.with_expr(value)).collect();
        Ok(())
    }

    /// Each part is bound by itself, and gives the number of its outer row as its first column.
    fn flatten_union(&mut self, union: &Union) -> Result<Flat> {
        let number = self.number()?;
        let mut names = vec![self.context.new_name("row")];
        names.extend(union.schema.fields().iter().map(|field| self.context.new_name(field.name())));
        let mut parts = Vec::new();
        for input in &union.inputs {
            let mut part = self.flatten(input)?;
            self.bind(&mut part)?;
            let mut values = take(&mut part.columns);
            values.insert(0, number.clone());
            let named =
                part.localize_all(values)?.into_iter().zip(&names).map(|(value, name)| value.alias(name));
            parts.push(Arc::new(project(part.tables.remove(0), named.collect())?));
        }
        let mut flat = Flat::of_table(LogicalPlan::Union(Union::try_new_with_loose_types(parts)?));
        flat.conditions.push(number.eq(flat.columns.remove(0)));
        Ok(flat)
    }

    fn flatten_unnest(&mut self, unnest: &Unnest) -> Result<Flat> {
        let (mut flat, scope) = self.flatten_input(&unnest.input, false)?;
        let lists: Vec<Expr> = unnest.exec_columns.iter().cloned().map(Expr::Column).collect();
        let lists = self.translate_all(&lists, &scope)?;
        if self.may_unnest_in_place && flat.tables.is_empty() {
            let input = Self::join_all(self.plan.clone(), &mut flat)?;
            self.plan = self.unnest(input, lists, unnest, &mut flat.columns)?;
        } else {
            let lists = self.bring_into(&mut flat, lists)?;
            flat.tables[0] = self.unnest(flat.tables[0].clone(), lists, unnest, &mut flat.columns)?;
        }
        flat.is_single = false;
        Ok(flat)
    }

    /// Unnests `lists` over `input` as `original` does. `columns` change from those of its input to its own.
    fn unnest(
        &self,
        mut input: LogicalPlan,
        lists: Vec<Expr>,
        original: &Unnest,
        columns: &mut Vec<Expr>,
    ) -> Result<LogicalPlan> {
        let width = input.schema().fields().len();
        let mut options = original.options.clone();
        let mut added = Vec::new();
        let mut sources = Vec::new();
        for (list, old) in lists.into_iter().zip(&original.exec_columns) {
            let new = self.context.add_column(&mut input, list, "item")?;
            for recursion in options.recursions.iter_mut().filter(|recursion| recursion.input_column == *old)
            {
                recursion.input_column = new.clone();
                recursion.output_column = Column::from_name(self.context.new_name("item"));
            }
            added.push(new);
            sources.push(original.input.schema().index_of_column(old)?);
        }
        let unnested = Unnest::try_new(Arc::new(input), added, options)?;
        let results = columns_of(&unnested.schema);
        let mut replacements: Vec<Vec<Expr>> = take(columns).into_iter().map(|column| vec![column]).collect();
        for (position, source) in sources.into_iter().enumerate() {
            // A struct gives several columns.
            let own = results
                .iter()
                .zip(&unnested.dependency_indices)
                .filter(|(_, from)| **from == width + position);
            replacements[source] = own.map(|(result, _)| result.clone()).collect();
        }
        *columns = replacements.concat();
        Ok(LogicalPlan::Unnest(unnested))
    }
}

fn cannot_be_inlined(expr: &Expr) -> bool {
    let mut nodes = 0;
    for_each_part(expr, |_| nodes += 1);
    nodes > MAX_INLINED_NODES || expr.is_volatile() || contains_joined_subquery(expr)
}

pub(super) fn cannot_be_correlated(what: &str) -> datafusion_common::DataFusionError {
    unsupported(format!("{what} in a subquery cannot depend on the outer row: write a join"))
}
