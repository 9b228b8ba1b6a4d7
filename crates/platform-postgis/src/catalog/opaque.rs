//! Columns of a type that Kelir lacks, such as `money`, `timetz` or a range, which are read as their text.
//!
//! That text does not sort as the values do, and a constant may spell an equal value in another way. So sorting
//! such a column, or comparing it with a constant, is refused. So is an expression that may mean something else for
//! the type than for its text. Equality between columns is allowed where equal values have one text.

use std::collections::HashMap;

use kelir_core::plugin::common::tree_node::{TreeNode, TreeNodeRecursion};
use kelir_core::plugin::logical::{BinaryExpr, Distinct, LogicalPlan, Operator};
use kelir_core::plugin::{Binder, Planner};
use kelir_core::{Error, Expr, Result};

/// The key of a field's metadata that holds the name of such a type.
const KEY: &str = "kelir.postgis.type";

/// The first words of the types whose equal values have one text. `[1.0,2)` and `[1,2)` are the same `numrange`.
const ONE_TEXT: &str = "
    bit cidr daterange datemultirange hstore int4range int4multirange int8range int8multirange ltree macaddr macaddr8
    money oid time tsrange tsmultirange tstzrange tstzmultirange tsvector";

/// What an operation needs of its operand's text.
#[derive(Clone, Copy)]
enum Need {
    /// That it stands for the value in every way, which it never does.
    Value,
    Equality,
    /// That the value's JSON is this string.
    Json,
}

impl Need {
    fn is_met_by(self, type_name: &str) -> bool {
        let unqualified = type_name.rsplit('.').next().unwrap_or(type_name);
        let word = unqualified.split([' ', '(']).next().unwrap_or(unqualified);
        let has_one_text = ONE_TEXT.split_whitespace().any(|listed| listed == word);
        match self {
            Need::Value => false,
            Need::Equality => has_one_text,
            Need::Json => has_one_text && word != "hstore",
        }
    }
}

pub(super) fn metadata(type_name: &str) -> HashMap<String, String> {
    HashMap::from([(KEY.to_owned(), type_name.to_owned())])
}

pub(crate) struct OpaqueTypeCheck;

impl Binder for OpaqueTypeCheck {
    fn bind(
        &self,
        plan: LogicalPlan,
        output: &mut [HashMap<String, String>],
        _: &Planner<'_>,
    ) -> Result<LogicalPlan> {
        plan.apply_with_subqueries(|operator| {
            let (need, keys) = keys_of(operator);
            keys.iter().try_for_each(|key| refuse(key, need, operator))?;
            operator.apply_expressions(|whole| {
                whole.apply(|expr| {
                    for (need, operands) in needs_of(expr) {
                        operands.into_iter().try_for_each(|operand| refuse(operand, need, operator))?;
                    }
                    Ok(TreeNodeRecursion::Continue)
                })
            })
        })?;
        for metadata in output {
            metadata.remove(KEY);
        }
        Ok(plan)
    }
}

/// What `operator` sorts or groups by.
fn keys_of(operator: &LogicalPlan) -> (Need, Vec<Expr>) {
    match operator {
        LogicalPlan::Sort(sort) => (Need::Value, sort.expr.iter().map(|key| key.expr.clone()).collect()),
        LogicalPlan::Aggregate(aggregate) => (Need::Equality, aggregate.group_expr.clone()),
        LogicalPlan::Distinct(Distinct::On(distinct)) => (Need::Equality, distinct.on_expr.clone()),
        LogicalPlan::Distinct(Distinct::All(input)) => {
            (Need::Equality, input.schema().columns().into_iter().map(Expr::Column).collect())
        }
        _ => (Need::Value, Vec::new()),
    }
}

/// The operands of `expr`, by what it needs of them. One that passes a value on needs it whole, since its result no
/// longer says which type it has.
fn needs_of(expr: &Expr) -> Vec<(Need, Vec<&Expr>)> {
    use Operator::*;
    let is_extreme = |name: &str| matches!(name, "min" | "max");
    let is_empty = |text: &Expr| text.as_literal().is_some_and(|text| text.try_as_str() == Some(Some("")));
    match expr {
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
            let are_columns = left.any_column_refs() && right.any_column_refs();
            let need = match op {
                StringConcat if is_empty(right) => return Vec::new(),
                Eq | NotEq | IsDistinctFrom | IsNotDistinctFrom if are_columns => Need::Equality,
                _ => Need::Value,
            };
            vec![(need, vec![&**left, &**right])]
        }
        Expr::Between(between) => vec![(Need::Value, vec![&*between.expr])],
        Expr::InList(list) => vec![(Need::Value, vec![&*list.expr])],
        Expr::InSubquery(test) => vec![(Need::Equality, vec![&*test.expr])],
        Expr::SetComparison(test) => vec![(Need::Value, vec![&*test.expr])],
        Expr::Case(case) => {
            let results = case.when_then_expr.iter().map(|(_, result)| result).chain(&case.else_expr);
            vec![(Need::Value, results.chain(&case.expr).map(|operand| &**operand).collect())]
        }
        Expr::ScalarFunction(call) => {
            let need = match call.name() {
                "concat" | "concat_ws" | "format" | "quote_literal" | "quote_nullable" => return Vec::new(),
                "named_struct" | "to_json" | "to_jsonb" | "aggregated pair" => Need::Json,
                name if name.starts_with("json_build_") || name.starts_with("jsonb_build_") => Need::Json,
                _ => Need::Value,
            };
            vec![(need, call.args.iter().collect())]
        }
        Expr::AggregateFunction(call) => {
            let mut needs = vec![(Need::Value, call.params.order_by.iter().map(|key| &key.expr).collect())];
            if is_extreme(call.func.name()) {
                needs.push((Need::Value, call.params.args.iter().collect()));
            } else if call.params.distinct {
                needs.push((Need::Equality, call.params.args.iter().collect()));
            }
            needs
        }
        Expr::WindowFunction(call) => {
            let mut needs = vec![
                (Need::Value, call.params.order_by.iter().map(|key| &key.expr).collect()),
                (Need::Equality, call.params.partition_by.iter().collect()),
            ];
            if is_extreme(call.fun.name()) {
                needs.push((Need::Value, call.params.args.iter().collect()));
            }
            needs
        }
        _ => Vec::new(),
    }
}

fn refuse(operand: &Expr, need: Need, operator: &LogicalPlan) -> Result<()> {
    let Expr::Column(column) = operand else {
        return Ok(());
    };
    for input in operator.inputs() {
        if let Ok((_, field)) = input.schema().qualified_field_from_column(column)
            && let Some(type_name) = field.metadata().get(KEY)
            && !need.is_met_by(type_name)
        {
            let name = field.name();
            return Err(Error::Query(format!(
                "the column {name} has the type {type_name}, which Kelir reads as text and cannot compare or \
                 compute with: do that in a view or in a source pg:(SELECT …), or use its text as {name} || ''"
            )));
        }
    }
    Ok(())
}
