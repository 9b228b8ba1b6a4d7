//! The columns of a statement's result, and the way back when that result is read as a view.
//!
//! Inside a query, a `numeric` whose values differ in scale is text. A result must be a number for whatever reads it,
//! so a last projection casts it to an Arrow decimal. A query over such a result leaves that cast out again:
//!
//! ```text
//! Projection cast<numeric(76,38)>(mean) AS mean    =>    Projection mean
//! ```

use std::sync::Arc;

use datafusion_common::{DFSchema, TableReference};
use datafusion_expr::{Expr, LogicalPlan, Projection, SubqueryAlias};
use kelir_functions::{CastFunction, MAX_DECIMAL_DIGITS, Type};

use super::Relation;
use crate::Result;

/// The decimal for a `numeric` of any scale. It holds every 128-bit decimal exactly.
const ANY_SCALE: Type = Type::Decimal(MAX_DECIMAL_DIGITS + 1, 38);

/// A 128-bit decimal of this scale has as many digits before the point as any `bigint`.
const MAX_NARROW_SCALE: u8 = 18;

fn exported(sql_type: &Type) -> Type {
    match sql_type {
        Type::Numeric { max_scale: Some(scale @ ..=MAX_NARROW_SCALE) } => Type::Decimal(38, *scale as i8),
        Type::Numeric { .. } => ANY_SCALE,
        Type::Array(item) => exported(item).array(),
        Type::Record(fields) => {
            Type::Record(fields.iter().map(|(name, field)| (name.clone(), exported(field))).collect())
        }
        other => other.clone(),
    }
}

/// The plan of `relation` with SQL's names for its columns, and their types in their metadata.
pub(super) fn export(relation: Relation) -> Result<LogicalPlan> {
    named(relation, exported)
}

/// `plan` with each `numeric` as the text that its query computed, and marked as that. A table that stores those
/// keeps each value's scale, and NaN.
pub fn with_exact_numerics(plan: LogicalPlan) -> Result<LogicalPlan> {
    named(import(plan)?, |own| if own.is_numeric() { own.clone() } else { exported(own) })
}

fn named(relation: Relation, exported: fn(&Type) -> Type) -> Result<LogicalPlan> {
    let columns = relation.values();
    let mut exprs = Vec::with_capacity(columns.len());
    for (position, column) in columns.iter().enumerate() {
        let mut expr = column.value.expr.clone();
        let public = exported(&column.value.sql_type);
        if public != column.value.sql_type {
            expr = CastFunction::new(column.value.sql_type.clone(), public, false).call(expr);
        }
        // Columns of one name must all have qualifiers, and different ones.
        let is_repeated = columns.iter().filter(|other| other.name == column.name).count() > 1;
        exprs.push(match expr.try_as_col() {
            Some(own) if own.name == column.name && (own.relation.is_some() || !is_repeated) => expr,
            _ if is_repeated => {
                expr.alias_qualified(Some(TableReference::bare(format!("#{}", position + 1))), &column.name)
            }
            _ => expr.alias(&column.name),
        });
    }
    let input = Arc::new(relation.plan);
    let plain = Projection::try_new(exprs, input.clone())?;
    let fields = plain.schema.iter().zip(&columns).map(|((qualifier, field), column)| {
        let mut metadata = field.metadata().clone();
        Type::remove_from(&mut metadata);
        metadata.extend(exported(&column.value.sql_type).metadata());
        (qualifier.cloned(), Arc::new(field.as_ref().clone().with_metadata(metadata)))
    });
    let schema = DFSchema::new_with_metadata(fields.collect(), plain.schema.metadata().clone())?;
    if plain.expr.iter().all(|expr| expr.try_as_col().is_some()) && schema.fields() == input.schema().fields()
    {
        return Ok(input.as_ref().clone());
    }
    Ok(LogicalPlan::Projection(Projection::try_new_with_schema(plain.expr, input, Arc::new(schema))?))
}

/// The rows of a table or a view, with each `numeric` as it was before it was exported.
pub(super) fn import(plan: LogicalPlan) -> Result<Relation> {
    let fields = plan.schema().fields().iter();
    let mut columns: Vec<_> = fields.map(|field| (field.name().clone(), Type::of_field(field))).collect();
    let plan = without_exports(&plan, &mut columns)?.unwrap_or(plan);
    Ok(Relation { plan, columns })
}

fn without_exports(plan: &LogicalPlan, columns: &mut [(String, Type)]) -> Result<Option<LogicalPlan>> {
    match plan {
        LogicalPlan::SubqueryAlias(alias) => {
            let Some(input) = without_exports(&alias.input, columns)? else { return Ok(None) };
            Ok(Some(LogicalPlan::SubqueryAlias(SubqueryAlias::try_new(
                Arc::new(input),
                alias.alias.clone(),
            )?)))
        }
        LogicalPlan::Projection(projection) => {
            let mut exprs = projection.expr.clone();
            for (expr, (_, sql_type)) in exprs.iter_mut().zip(columns) {
                if let Expr::Alias(alias) = expr
                    && let Expr::ScalarFunction(call) = &*alias.expr
                    && let Some(cast) = CastFunction::of(&call.func)
                    && is_export(cast)
                {
                    *sql_type = cast.from.clone();
                    *alias.expr = call.args[0].clone();
                }
            }
            if exprs == projection.expr {
                return Ok(None);
            }
            Ok(Some(LogicalPlan::Projection(Projection::try_new(exprs, projection.input.clone())?)))
        }
        _ => Ok(None),
    }
}

/// A source may export with another scale.
fn is_export(cast: &CastFunction) -> bool {
    let has_any_scale = matches!(cast.to, Type::Decimal(precision, _) if precision > MAX_DECIMAL_DIGITS);
    cast.to == exported(&cast.from) || (cast.from == Type::NUMERIC && has_any_scale)
}
