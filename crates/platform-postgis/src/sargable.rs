//! Which conditions a B-tree can answer, as the generator writes them. Such a condition is called *sargable*.

use kelir_core::Expr;
use kelir_core::arrow::datatypes::{DataType, TimeUnit};
use kelir_core::plugin::common::DFSchema;
use kelir_core::plugin::common::tree_node::TreeNode;
use kelir_core::plugin::functions::comparison::ComparisonFunction;
use kelir_core::plugin::functions::{BoundFunction, CastFunction};
use kelir_core::plugin::logical::{BinaryExpr, ExprSchemable, Operator};

/// Whether a B-tree on the type `from` compares its values with those of the type `to`, as their casts would.
pub(crate) fn is_widening(from: &DataType, to: &DataType) -> bool {
    use DataType::*;
    matches!(
        (from, to),
        (Int16, Int32 | Int64)
            | (Int32, Int64)
            | (Float32, Float64)
            | (Date32 | Timestamp(TimeUnit::Microsecond, _), Timestamp(TimeUnit::Microsecond, _))
    )
}

/// `expr` without the casts and keys that the server does not see where it is compared.
pub(crate) fn as_compared<'a>(expr: &'a Expr, schema: &DFSchema) -> &'a Expr {
    let operand = match expr {
        Expr::Alias(alias) => return as_compared(&alias.expr, schema),
        Expr::ScalarFunction(call)
            if ComparisonFunction::of(&call.func).is_some() && call.args.len() == 1 =>
        {
            return as_compared(&call.args[0], schema);
        }
        Expr::ScalarFunction(call) if CastFunction::of(&call.func).is_some() => &call.args[0],
        Expr::Cast(cast) => &*cast.expr,
        _ => return expr,
    };
    let is_unseen = match (operand.get_type(schema), expr.get_type(schema)) {
        // DataFusion's cast to a wider decimal is no more than a relabelling there.
        (Ok(from), Ok(to)) if from.is_decimal() && to.is_decimal() => matches!(expr, Expr::Cast(_)),
        (Ok(from), Ok(to)) => is_widening(&from, &to),
        _ => false,
    };
    if is_unseen { operand } else { expr }
}

/// Whether `term` compares by order anywhere, and not only by equality.
pub(crate) fn compares_order(term: &Expr) -> bool {
    use Operator::*;
    term.exists(|part| Ok(matches!(part, Expr::BinaryExpr(BinaryExpr { op: Lt | LtEq | Gt | GtEq, .. }))))
        .unwrap_or(false)
}

/// What `term` compares with constants, in a way that a B-tree can answer.
pub(crate) fn searched_operand<'a>(term: &'a Expr, schema: &DFSchema) -> Option<&'a Expr> {
    use Operator::*;
    let operand = match term {
        Expr::ScalarFunction(call)
            if BoundFunction::of(&call.func).is_some_and(|it| it.function.name == "= any") =>
        {
            let [operand, items] = &call.args[..] else { return None };
            (!items.any_column_refs()).then_some(operand)?
        }
        Expr::InList(list) if !list.negated => &*list.expr,
        Expr::BinaryExpr(BinaryExpr { left, op: Eq | Lt | LtEq | Gt | GtEq, right }) => {
            match (left.any_column_refs(), right.any_column_refs()) {
                (_, false) => &**left,
                (false, true) => &**right,
                (true, true) => return None,
            }
        }
        // A short `IN` list is a chain of `OR`, and so is a list of days. The server searches once for each.
        Expr::BinaryExpr(BinaryExpr { left, op: And | Or, right }) => {
            let operand = searched_operand(left, schema)?;
            return (searched_operand(right, schema)? == operand).then_some(operand);
        }
        _ => return None,
    };
    Some(as_compared(operand, schema))
}
