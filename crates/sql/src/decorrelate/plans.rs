//! Constructors of plans and expressions. Unlike `LogicalPlanBuilder`, they take names exactly as they are given.

use std::sync::Arc;

use datafusion_common::{DFSchema, DFSchemaRef, NullEquality, Result, Spans};
use datafusion_expr::utils::conjunction;
use datafusion_expr::{
    Case, EmptyRelation, Expr, ExprSchemable, Filter, Join, JoinConstraint, JoinType, LogicalPlan,
    LogicalPlanBuilder, Projection, Subquery, Union, Values, lit,
};

pub(super) fn columns_of(schema: &DFSchema) -> Vec<Expr> {
    schema.columns().into_iter().map(Expr::Column).collect()
}

pub(super) fn project(input: LogicalPlan, columns: Vec<Expr>) -> Result<LogicalPlan> {
    Projection::try_new(columns, Arc::new(input)).map(LogicalPlan::Projection)
}

/// `plan` with only the columns of `schema`, in that order.
pub(super) fn narrowed(plan: LogicalPlan, schema: &DFSchema) -> Result<LogicalPlan> {
    if plan.schema().columns() == schema.columns() { Ok(plan) } else { project(plan, columns_of(schema)) }
}

/// `values` under the names of `schema`.
pub(super) fn named_as(values: Vec<Expr>, schema: &DFSchema) -> Vec<Expr> {
    let pairs = values.into_iter().zip(schema.columns());
    pairs.map(|(value, column)| value.alias_qualified(column.relation, column.name)).collect()
}

pub(super) fn filtered(input: LogicalPlan, terms: Vec<Expr>) -> Result<LogicalPlan> {
    match conjunction(terms) {
        Some(all) => Filter::try_new(all, Arc::new(input)).map(LogicalPlan::Filter),
        None => Ok(input),
    }
}

/// DataFusion's rules find the equality keys among `terms` later.
pub(super) fn joined(
    left: LogicalPlan,
    right: LogicalPlan,
    kind: JoinType,
    terms: Vec<Expr>,
) -> Result<LogicalPlan> {
    // Only an inner join may lack a condition.
    let filter = conjunction(terms).or_else(|| (kind != JoinType::Inner).then(|| lit(true)));
    let join = Join::try_new(
        Arc::new(left),
        Arc::new(right),
        Vec::new(),
        filter,
        kind,
        JoinConstraint::On,
        NullEquality::NullEqualsNothing,
        false,
    );
    join.map(LogicalPlan::Join)
}

pub(super) fn subquery(plan: LogicalPlan) -> Subquery {
    Subquery { subquery: Arc::new(plan), outer_ref_columns: Vec::new(), spans: Spans::new() }
}

/// `plan` with the schema that follows from its new inputs, in which more columns may be nullable.
pub(super) fn with_current_schema(plan: LogicalPlan) -> Result<LogicalPlan> {
    let LogicalPlan::Union(Union { inputs, schema }) = plan else { return plan.recompute_schema() };
    // DataFusion would keep the schema of a union as it is.
    let fields = schema.iter().enumerate().map(|(position, (qualifier, field))| {
        let is_nullable = inputs.iter().any(|input| input.schema().field(position).is_nullable());
        (qualifier.cloned(), Arc::new(field.as_ref().clone().with_nullable(is_nullable)))
    });
    let schema = Arc::new(DFSchema::new_with_metadata(fields.collect(), schema.metadata().clone())?);
    Ok(LogicalPlan::Union(Union { inputs, schema }))
}

/// `VALUES` as a projection that picks each cell by the position of its row, so that the cells have an input.
pub(super) fn values_as_projection(values: &Values) -> Result<LogicalPlan> {
    let no_columns = DFSchemaRef::new(DFSchema::empty());
    if let [row] = values.values.as_slice() {
        let one_row = LogicalPlan::EmptyRelation(EmptyRelation { produce_one_row: true, schema: no_columns });
        return project(one_row, named_as(row.clone(), &values.schema));
    }
    let positions: Vec<Expr> = (0..values.values.len() as i64).map(lit).collect();
    let rows = positions.iter().map(|position| vec![position.clone()]).collect();
    let input = LogicalPlanBuilder::values(rows)?.alias("__values")?.build()?;
    let position = columns_of(input.schema()).swap_remove(0);
    let mut columns = Vec::new();
    for (column, field) in values.schema.fields().iter().enumerate() {
        let mut branches = Vec::new();
        for (row, own_position) in values.values.iter().zip(&positions) {
            let cell = row[column].clone().cast_to(field.data_type(), no_columns.as_ref())?;
            branches.push((Box::new(position.clone().eq(own_position.clone())), Box::new(cell)));
        }
        columns.push(Expr::Case(Case::new(None, branches, None)));
    }
    project(input, named_as(columns, &values.schema))
}

/// `value` where `condition` holds, and NULL elsewhere.
pub(super) fn only_if(condition: Expr, value: Expr) -> Expr {
    Expr::Case(Case::new(None, vec![(Box::new(condition), Box::new(value))], None))
}

/// `coalesce(value, default)`.
pub(super) fn or_else(value: Expr, default: Expr) -> Expr {
    let branch = (Box::new(value.clone().is_null()), Box::new(default));
    Expr::Case(Case::new(None, vec![branch], Some(Box::new(value))))
}
